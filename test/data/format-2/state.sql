-- The database of release 0.2.0 (f8c8b0e) after three completions, a finished run, and a kill in the middle of a run and a completion.
BEGIN TRANSACTION;
CREATE TABLE deliveries (
    endpoint TEXT NOT NULL REFERENCES endpoints (name) ON DELETE CASCADE,
    event_seq INTEGER NOT NULL REFERENCES events (seq) ON DELETE CASCADE,
    tries INTEGER NOT NULL DEFAULT 0, first_try_at INTEGER, next_try_at INTEGER NOT NULL, is_posting INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (endpoint, event_seq)
  );
CREATE TABLE endpoints (
    name TEXT PRIMARY KEY, config TEXT NOT NULL, paused_until INTEGER NOT NULL DEFAULT 0,
    last_error TEXT, last_success_at INTEGER, given_up INTEGER NOT NULL DEFAULT 0
  , is_gone INTEGER NOT NULL DEFAULT 0);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, topic TEXT NOT NULL,
    run_id TEXT REFERENCES runs (id) ON DELETE CASCADE, created_at INTEGER NOT NULL,
    claimable_at INTEGER NOT NULL, lease_id TEXT, acknowledged INTEGER NOT NULL DEFAULT 0
  , detail TEXT);
INSERT INTO "events" VALUES(1,'evt_15fa421bb63b7c26d0709664','run.completed','run_046c4825b6154100fa6ab025',1798787546282,1798787546282,NULL,0,NULL);
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('budget','{"usd":20}');
INSERT INTO "facts" VALUES('written at','1798787547828.107');
CREATE TABLE leases (id TEXT PRIMARY KEY, event_ids TEXT NOT NULL, created_at INTEGER NOT NULL);
CREATE TABLE open_requests (
    id TEXT PRIMARY KEY, request TEXT NOT NULL, idempotency_key TEXT, worker TEXT NOT NULL, thread_id TEXT,
    sent TEXT NOT NULL, delivered INTEGER NOT NULL DEFAULT 0, expires_at INTEGER
  ) WITHOUT ROWID;
INSERT INTO "open_requests" VALUES('20154438b29445dde294cc82','MJGI2wIiffdahMV9ZVhN--tKvLeLncoOLaNsH3ZMVBw','efB2q90Zp1Lbcme__y-QIhYdEg3qkZ_ayi_9_CTKjJY','e5914056-63dd-4989-8595-5dbdae8fa3d9','t5ac3623fc5994ad4b796291d820f57fb','{"turnId":2,"trace":{"digests":["kMKWKam4eoiNB1U9sczTj1yDip7FPtp47-TnG4HOfHI"],"mark":[]},"label":"hyperagent-svc 20154438b29445dde294cc82","seen":0,"missing":[]}',1,1798788146092);
INSERT INTO "open_requests" VALUES('d9df4921a6247e5c12b54b46','K2sGMg3fJluFE3S6ot10-ByChXIlgWilzjpe-xFE6Ac',NULL,'e5914056-63dd-4989-8595-5dbdae8fa3d9','td90a81fe471445eeb2b3a6dd90650ac3','{"turnId":6,"trace":{"digests":["zFv77fLcO9K6hGQC0uWyEuOFFkgFx_Q2g50AkSJgKaA"],"mark":[]},"label":"hyperagent-svc d9df4921a6247e5c12b54b46","seen":0,"missing":[]}',0,NULL);
INSERT INTO "open_requests" VALUES('fb96422d9d472769273e1b3e','mCApHoV2UOSpKFvf2SbTWbJq1eMqPkp-e62Drb23hmU','XSipD0SYqBRh77r29iihnZd4OQu1yBo5Pdk2GBzD2CY','e5914056-63dd-4989-8595-5dbdae8fa3d9',NULL,'{"turnId":3,"trace":{"digests":["6NB9fKp61LDtZxgpVwSpmC5nGskOUtsUou0NSszbtHk"],"mark":[]},"label":"hyperagent-svc fb96422d9d472769273e1b3e","seen":0,"missing":[],"hasFailed":true}',0,1798788146111);
CREATE TABLE provider_threads (
    id TEXT PRIMARY KEY, route TEXT NOT NULL, session_id TEXT, tag TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('busy', 'idle', 'retired')),
    worker TEXT, fingerprint TEXT, used_at INTEGER NOT NULL,
    may_be_running INTEGER NOT NULL DEFAULT 0, tries INTEGER NOT NULL DEFAULT 0, next_try_at INTEGER NOT NULL DEFAULT 0
  , account TEXT, reminders TEXT, last_message TEXT, last_turn INTEGER) WITHOUT ROWID;
INSERT INTO "provider_threads" VALUES('t5ac3623fc5994ad4b796291d820f57fb','session','s90ee2b31f79e438b9e3680d4316c0874','sywwc4eo26pt','idle','e5914056-63dd-4989-8595-5dbdae8fa3d9','Ac6lvRBvn6KIKD20qmA_RuQoyXc7CI0IomS_didLGPU',1798787546092,0,0,0,'user','','kMKWKam4eoiNB1U9sczTj1yDip7FPtp47-TnG4HOfHI',2);
INSERT INTO "provider_threads" VALUES('td90a81fe471445eeb2b3a6dd90650ac3','session','s3f70cad3613040bc8267fcc3cd453272','0i1rq31azhyk','busy','e5914056-63dd-4989-8595-5dbdae8fa3d9',NULL,1798787546301,0,0,0,'user',NULL,'zFv77fLcO9K6hGQC0uWyEuOFFkgFx_Q2g50AkSJgKaA',6);
INSERT INTO "provider_threads" VALUES('tf17d45397e7c445cb82562059fdd4e7f','session','sf2e0d1bf61994f65a4338f54f21ac4b1','3x2d2m1i4f3e','idle','e5914056-63dd-4989-8595-5dbdae8fa3d9','3UkMvVvgs6SwXiFa-wMRgCRJnzI9dS9FkIRI0cXxl0Y',1798787546062,0,0,0,'user','','TxaozvktyPE505UEAPu59U7510GvitzWjCkNNyzyMF8',1);
CREATE TABLE run_requests (run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE, request TEXT NOT NULL);
INSERT INTO "run_requests" VALUES('run_046c4825b6154100fa6ab025','{"model":"fable-5","prompt":"A finished run"}');
INSERT INTO "run_requests" VALUES('run_39cb4f11b2bf8e2f65bd4349','{"model":"fable-5","prompt":"A slow run"}');
CREATE TABLE run_text (
    seq INTEGER PRIMARY KEY, run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE, piece TEXT NOT NULL
  );
INSERT INTO "run_text" VALUES(1,'run_046c4825b6154100fa6ab025','"First answer"');
INSERT INTO "run_text" VALUES(2,'run_39cb4f11b2bf8e2f65bd4349','"Its "');
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, request_key TEXT UNIQUE,
    kind TEXT NOT NULL CHECK (kind IN ('chat', 'run')), account TEXT NOT NULL, model TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('running', 'completed', 'failed', 'cancelled')),
    carrier TEXT, thread_id TEXT, created_thread INTEGER NOT NULL, sent INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL, deadline INTEGER NOT NULL, finished_at INTEGER, recovered INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT 'null', mark TEXT NOT NULL DEFAULT 'null'
  , effort TEXT NOT NULL DEFAULT 'max', client TEXT NOT NULL DEFAULT 'unknown', user_id TEXT, turn_id INTEGER, started_at INTEGER);
INSERT INTO "runs" VALUES(1,'run_046c4825b6154100fa6ab025','"done"','run','@ACCOUNT@/auto','fable-5','completed',NULL,'tcbce515e471941cb9f29caeb5bac6eab',1,1,1798787546255,1798788146255,1798787546282,0,'null','[]','max','node','user',4,1798787546255);
INSERT INTO "runs" VALUES(2,'run_39cb4f11b2bf8e2f65bd4349',NULL,'run','@ACCOUNT@/auto','fable-5','running','e5914056-63dd-4989-8595-5dbdae8fa3d9','t6e1ba7688a764698918559cc1b321531',1,1,1798787546291,1798788146291,NULL,0,'null','[]','max','node','user',5,1798787546291);
CREATE TABLE thread_costs (id TEXT PRIMARY KEY, total_usd REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "thread_costs" VALUES('t5ac3623fc5994ad4b796291d820f57fb',0.5);
INSERT INTO "thread_costs" VALUES('tcbce515e471941cb9f29caeb5bac6eab',0.5);
INSERT INTO "thread_costs" VALUES('tf17d45397e7c445cb82562059fdd4e7f',0.5);
CREATE TABLE turn_totals (
    day TEXT NOT NULL, model TEXT NOT NULL, effort TEXT NOT NULL, client TEXT NOT NULL,
    turns INTEGER NOT NULL DEFAULT 0, repairs INTEGER NOT NULL DEFAULT 0, estimated_turns INTEGER NOT NULL DEFAULT 0,
    input_tokens INTEGER NOT NULL DEFAULT 0, output_tokens INTEGER NOT NULL DEFAULT 0,
    saved_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0, priced_turns INTEGER NOT NULL DEFAULT 0,
    reused_turns INTEGER NOT NULL DEFAULT 0, joins INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (day, model, effort, client)
  ) WITHOUT ROWID;
INSERT INTO "turn_totals" VALUES('@DAY@','fable-5','max','OpenAI',4,0,2,1808,140,0,1.5,3,0,0);
INSERT INTO "turn_totals" VALUES('@DAY@','fable-5','max','node',2,0,1,903,70,0,0.5,1,0,0);
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT, started_at INTEGER NOT NULL, day TEXT NOT NULL, worker TEXT NOT NULL,
    model TEXT NOT NULL, effort TEXT NOT NULL, client TEXT NOT NULL, kind TEXT NOT NULL, route TEXT NOT NULL,
    thread_id TEXT, account TEXT, why_new TEXT, outcome TEXT NOT NULL, ended_at INTEGER,
    input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL DEFAULT 0, estimated INTEGER NOT NULL DEFAULT 1,
    saved_tokens INTEGER NOT NULL DEFAULT 0, joins INTEGER NOT NULL DEFAULT 0,
    cost_usd REAL, cost_included INTEGER NOT NULL DEFAULT 0, awaits_cost INTEGER NOT NULL DEFAULT 0
  );
INSERT INTO "turns" VALUES(1,1798787545976,'@DAY@','e5914056-63dd-4989-8595-5dbdae8fa3d9','fable-5','max','OpenAI','completion','session','tf17d45397e7c445cb82562059fdd4e7f','user','first_message','completed',1798787545984,900,70,0,0,0,0.5,0,0);
INSERT INTO "turns" VALUES(2,1798787546082,'@DAY@','e5914056-63dd-4989-8595-5dbdae8fa3d9','fable-5','max','OpenAI','completion','session','t5ac3623fc5994ad4b796291d820f57fb','user','first_message','completed',1798787546087,900,70,0,0,0,0.5,0,0);
INSERT INTO "turns" VALUES(3,1798787546106,'@DAY@','e5914056-63dd-4989-8595-5dbdae8fa3d9','fable-5','max','OpenAI','completion','session','t08bbefce8e734a10948e3e658ad75990','user','first_message','failed',1798787546110,4,0,1,0,0,0.5,0,0);
INSERT INTO "turns" VALUES(4,1798787546276,'@DAY@','e5914056-63dd-4989-8595-5dbdae8fa3d9','fable-5','max','node','run','session','tcbce515e471941cb9f29caeb5bac6eab','user','first_message','completed',1798787546281,900,70,0,0,0,0.5,0,0);
INSERT INTO "turns" VALUES(5,1798787546301,'@DAY@','e5914056-63dd-4989-8595-5dbdae8fa3d9','fable-5','max','node','run','session','t6e1ba7688a764698918559cc1b321531','user','first_message','running',NULL,3,0,1,0,0,NULL,0,0);
INSERT INTO "turns" VALUES(6,1798787546303,'@DAY@','e5914056-63dd-4989-8595-5dbdae8fa3d9','fable-5','max','OpenAI','completion','session','td90a81fe471445eeb2b3a6dd90650ac3','user','first_message','running',NULL,4,0,1,0,0,NULL,0,0);
CREATE TABLE usage (
    day TEXT NOT NULL, model TEXT NOT NULL, turns INTEGER NOT NULL, repairs INTEGER NOT NULL,
    estimated_turns INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
    saved_tokens INTEGER NOT NULL, cost_usd REAL, PRIMARY KEY (day, model)
  ) WITHOUT ROWID;
CREATE TABLE user_thread_efforts (id TEXT PRIMARY KEY, effort TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "user_thread_efforts" VALUES('t6e1ba7688a764698918559cc1b321531','max');
INSERT INTO "user_thread_efforts" VALUES('tcbce515e471941cb9f29caeb5bac6eab','max');
CREATE TABLE user_threads (id TEXT PRIMARY KEY, route TEXT NOT NULL, session_id TEXT, model TEXT);
INSERT INTO "user_threads" VALUES('tcbce515e471941cb9f29caeb5bac6eab','session','s2a353b7e45054bbfa70e462c25d70658','fable-5');
INSERT INTO "user_threads" VALUES('t6e1ba7688a764698918559cc1b321531','session','s0f83f141232740dc8164238024da6d17','fable-5');
CREATE TABLE workers (id TEXT PRIMARY KEY, pid INTEGER NOT NULL, role TEXT NOT NULL, account TEXT NOT NULL);
INSERT INTO "workers" VALUES('e5914056-63dd-4989-8595-5dbdae8fa3d9',25830,'service','@ACCOUNT@/auto');
CREATE INDEX open_runs ON runs (seq) WHERE state = 'running' OR carrier IS NOT NULL;
CREATE INDEX text_of_run ON run_text (run_id);
CREATE INDEX open_events ON events (seq) WHERE acknowledged = 0;
CREATE INDEX events_of_run ON events (run_id);
CREATE INDEX deliveries_of_event ON deliveries (event_seq);
CREATE INDEX turns_of_thread ON turns (thread_id);
CREATE INDEX open_turns ON turns (id) WHERE ended_at IS NULL;
CREATE INDEX unpriced_turns ON turns (ended_at) WHERE awaits_cost = 1 AND cost_usd IS NULL;
CREATE TRIGGER count_turn AFTER INSERT ON turns BEGIN
    INSERT OR IGNORE INTO turn_totals (day, model, effort, client) VALUES (new.day, new.model, new.effort, new.client);
    UPDATE turn_totals SET turns = turns + 1, repairs = repairs + (new.kind = 'repair'),
      estimated_turns = estimated_turns + 1, input_tokens = input_tokens + new.input_tokens,
      reused_turns = reused_turns + (new.why_new IS NULL AND new.kind = 'completion')
    WHERE (day, model, effort, client) = (new.day, new.model, new.effort, new.client);
  END;
CREATE TRIGGER recount_turn AFTER UPDATE OF input_tokens, output_tokens, saved_tokens, joins, cost_usd ON turns BEGIN
    UPDATE turn_totals SET estimated_turns = estimated_turns + new.estimated - old.estimated,
      input_tokens = input_tokens + new.input_tokens - old.input_tokens,
      output_tokens = output_tokens + new.output_tokens - old.output_tokens,
      saved_tokens = saved_tokens + new.saved_tokens - old.saved_tokens, joins = joins + new.joins - old.joins,
      cost_usd = cost_usd + coalesce(new.cost_usd, 0) - coalesce(old.cost_usd, 0),
      priced_turns = priced_turns + (new.cost_usd IS NOT NULL) - (old.cost_usd IS NOT NULL)
    WHERE (day, model, effort, client) = (new.day, new.model, new.effort, new.client);
  END;
CREATE TRIGGER uncount_turn AFTER DELETE ON turns WHEN old.outcome = 'sending' BEGIN
    UPDATE turn_totals SET turns = turns - 1, repairs = repairs - (old.kind = 'repair'),
      estimated_turns = estimated_turns - 1, input_tokens = input_tokens - old.input_tokens, joins = joins - old.joins,
      reused_turns = reused_turns - (old.why_new IS NULL AND old.kind = 'completion')
    WHERE (day, model, effort, client) = (old.day, old.model, old.effort, old.client);
  END;
CREATE VIEW day_totals AS
    SELECT * FROM turn_totals WHERE turns > 0
    UNION ALL
    SELECT day, model, 'max', 'unknown', turns, repairs, estimated_turns, input_tokens, output_tokens, saved_tokens,
      coalesce(cost_usd, 0), iif(cost_usd IS NULL, 0, turns), 0, 0 FROM usage;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',6);
INSERT INTO "sqlite_sequence" VALUES('runs',2);
INSERT INTO "sqlite_sequence" VALUES('events',1);
COMMIT;
PRAGMA user_version = 2;
