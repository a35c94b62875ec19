-- The database of release 0.1.0 (6cafaa5) after a completion, a finished run, and a kill in the middle of a second run.
BEGIN TRANSACTION;
CREATE TABLE deliveries (
    endpoint TEXT NOT NULL REFERENCES endpoints (name) ON DELETE CASCADE,
    event_seq INTEGER NOT NULL REFERENCES events (seq) ON DELETE CASCADE,
    tries INTEGER NOT NULL DEFAULT 0, first_try_at INTEGER, next_try_at INTEGER NOT NULL,
    PRIMARY KEY (endpoint, event_seq)
  );
INSERT INTO "deliveries" VALUES('hook',1,2,1798768848199,1798768851433);
CREATE TABLE endpoints (
    name TEXT PRIMARY KEY, config TEXT NOT NULL, paused_until INTEGER NOT NULL DEFAULT 0,
    last_error TEXT, last_success_at INTEGER, given_up INTEGER NOT NULL DEFAULT 0
  );
INSERT INTO "endpoints" VALUES('hook','{"topics":["run.completed","run.failed","session.expired","session.restored","delivery.test"],"name":"hook","kind":"webhook","url":"http://127.0.0.1:9/hook","secret":"whsec_c2hvcnQtb2xkLXNlY3JldA=="}',1798768851433,'no answer (ECONNREFUSED)',NULL,0);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, topic TEXT NOT NULL,
    run_id TEXT REFERENCES runs (id) ON DELETE CASCADE, created_at INTEGER NOT NULL,
    claimable_at INTEGER NOT NULL, lease_id TEXT, acknowledged INTEGER NOT NULL DEFAULT 0
  );
INSERT INTO "events" VALUES(1,'evt_74a08bb6b7b035b3b399cb68','run.completed','run_80b86760bfc4e7a84b162ad9',1798768847952,1798768847952,NULL,0);
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE leases (id TEXT PRIMARY KEY, event_ids TEXT NOT NULL, created_at INTEGER NOT NULL);
CREATE TABLE provider_threads (
    id TEXT PRIMARY KEY, route TEXT NOT NULL, session_id TEXT, tag TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('busy', 'idle', 'retired')),
    worker TEXT, fingerprint TEXT, used_at INTEGER NOT NULL,
    may_be_running INTEGER NOT NULL DEFAULT 0, tries INTEGER NOT NULL DEFAULT 0, next_try_at INTEGER NOT NULL DEFAULT 0
  ) WITHOUT ROWID;
INSERT INTO "provider_threads" VALUES('t48007fdffa1040afbfb0d8fe8ae899f3','session','sde6b763478784372bd35d7987009a6f6','65ldfkdvjvq7','idle','fcb18e27-7566-4d31-bea0-2a2d9b0f77fd','PSxsxfAvyjdPU_CCePaPOJQ8c6Ppd5VMi5hYGzTTz3Y',1798768846965,0,0,0);
CREATE TABLE run_requests (run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE, request TEXT NOT NULL);
INSERT INTO "run_requests" VALUES('run_80b86760bfc4e7a84b162ad9','{"model":"fable-5","prompt":"A finished run"}');
INSERT INTO "run_requests" VALUES('run_9b449ab97896e82ac1880f18','{"model":"fable-5","prompt":"A slow run"}');
CREATE TABLE run_text (
    seq INTEGER PRIMARY KEY, run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE, piece TEXT NOT NULL
  );
INSERT INTO "run_text" VALUES(1,'run_80b86760bfc4e7a84b162ad9','"First answer"');
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, request_key TEXT UNIQUE,
    kind TEXT NOT NULL CHECK (kind IN ('chat', 'run')), account TEXT NOT NULL, model TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('running', 'completed', 'failed', 'cancelled')),
    carrier TEXT, thread_id TEXT, created_thread INTEGER NOT NULL, sent INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL, deadline INTEGER NOT NULL, finished_at INTEGER, recovered INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT 'null', mark TEXT NOT NULL DEFAULT 'null'
  );
INSERT INTO "runs" VALUES(1,'run_80b86760bfc4e7a84b162ad9','"done"','run','@ACCOUNT@/auto','fable-5','completed',NULL,'tf11b40ad6bd04756814bab9d14631a3a',1,1,1798768847784,1798769447784,1798768847952,0,'null','[]');
INSERT INTO "runs" VALUES(2,'run_9b449ab97896e82ac1880f18','"slow"','run','@ACCOUNT@/auto','fable-5','running','fcb18e27-7566-4d31-bea0-2a2d9b0f77fd','t3556aa3509a54678a4697868fdad3f89',1,1,1798768848021,1798769448021,NULL,0,'null','[]');
CREATE TABLE thread_costs (id TEXT PRIMARY KEY, total_usd REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "thread_costs" VALUES('t48007fdffa1040afbfb0d8fe8ae899f3',0.5);
INSERT INTO "thread_costs" VALUES('tf11b40ad6bd04756814bab9d14631a3a',0.5);
CREATE TABLE usage (
    day TEXT NOT NULL, model TEXT NOT NULL, turns INTEGER NOT NULL, repairs INTEGER NOT NULL,
    estimated_turns INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
    saved_tokens INTEGER NOT NULL, cost_usd REAL, PRIMARY KEY (day, model)
  ) WITHOUT ROWID;
INSERT INTO "usage" VALUES('@DAY@','fable-5',2,0,0,1800,140,0,1.0);
CREATE TABLE user_threads (id TEXT PRIMARY KEY, route TEXT NOT NULL, session_id TEXT, model TEXT);
INSERT INTO "user_threads" VALUES('tf11b40ad6bd04756814bab9d14631a3a','session','s6324f1115fc1467b8ce62723e2597520','fable-5');
INSERT INTO "user_threads" VALUES('t3556aa3509a54678a4697868fdad3f89','session','s2b99a70272074def925409baf727312a','fable-5');
CREATE TABLE workers (id TEXT PRIMARY KEY, pid INTEGER NOT NULL, role TEXT NOT NULL, account TEXT NOT NULL);
INSERT INTO "workers" VALUES('fcb18e27-7566-4d31-bea0-2a2d9b0f77fd',17938,'service','@ACCOUNT@/auto');
INSERT INTO "workers" VALUES('e225abec-ef3b-427a-853d-7065fdab34cf',18151,'host','@ACCOUNT@/auto');
CREATE INDEX open_runs ON runs (seq) WHERE state = 'running' OR carrier IS NOT NULL;
CREATE INDEX text_of_run ON run_text (run_id);
CREATE INDEX open_events ON events (seq) WHERE acknowledged = 0;
CREATE INDEX events_of_run ON events (run_id);
CREATE INDEX deliveries_of_event ON deliveries (event_seq);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',2);
INSERT INTO "sqlite_sequence" VALUES('events',1);
COMMIT;
PRAGMA user_version = 1;
