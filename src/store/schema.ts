/**
 * Entry N takes a database from format N to N + 1. Add entries; never edit one that was released.
 * Times are milliseconds since 1970. Users' text is stored as JSON, because the driver cuts TEXT at a NUL.
 */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE workers (id TEXT PRIMARY KEY, pid INTEGER NOT NULL, role TEXT NOT NULL, account TEXT NOT NULL);
  CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);

  CREATE TABLE provider_threads (
    id TEXT PRIMARY KEY, route TEXT NOT NULL, session_id TEXT, tag TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('busy', 'idle', 'retired')),
    worker TEXT, fingerprint TEXT, used_at INTEGER NOT NULL,
    may_be_running INTEGER NOT NULL DEFAULT 0, tries INTEGER NOT NULL DEFAULT 0, next_try_at INTEGER NOT NULL DEFAULT 0
  ) WITHOUT ROWID;
  CREATE TABLE user_threads (id TEXT PRIMARY KEY, route TEXT NOT NULL, session_id TEXT, model TEXT);

  CREATE TABLE thread_costs (id TEXT PRIMARY KEY, total_usd REAL NOT NULL) WITHOUT ROWID;
  CREATE TABLE usage (
    day TEXT NOT NULL, model TEXT NOT NULL, turns INTEGER NOT NULL, repairs INTEGER NOT NULL,
    estimated_turns INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
    saved_tokens INTEGER NOT NULL, cost_usd REAL, PRIMARY KEY (day, model)
  ) WITHOUT ROWID;

  CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, request_key TEXT UNIQUE,
    kind TEXT NOT NULL CHECK (kind IN ('chat', 'run')), account TEXT NOT NULL, model TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('running', 'completed', 'failed', 'cancelled')),
    carrier TEXT, thread_id TEXT, created_thread INTEGER NOT NULL, sent INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL, deadline INTEGER NOT NULL, finished_at INTEGER, recovered INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT 'null', mark TEXT NOT NULL DEFAULT 'null'
  );
  CREATE INDEX open_runs ON runs (seq) WHERE state = 'running' OR carrier IS NOT NULL;
  CREATE TABLE run_requests (run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE, request TEXT NOT NULL);
  CREATE TABLE run_text (
    seq INTEGER PRIMARY KEY, run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE, piece TEXT NOT NULL
  );
  CREATE INDEX text_of_run ON run_text (run_id);

  CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, topic TEXT NOT NULL,
    run_id TEXT REFERENCES runs (id) ON DELETE CASCADE, created_at INTEGER NOT NULL,
    claimable_at INTEGER NOT NULL, lease_id TEXT, acknowledged INTEGER NOT NULL DEFAULT 0
  );
  CREATE INDEX open_events ON events (seq) WHERE acknowledged = 0;
  CREATE INDEX events_of_run ON events (run_id);
  CREATE TABLE leases (id TEXT PRIMARY KEY, event_ids TEXT NOT NULL, created_at INTEGER NOT NULL);

  CREATE TABLE endpoints (
    name TEXT PRIMARY KEY, config TEXT NOT NULL, paused_until INTEGER NOT NULL DEFAULT 0,
    last_error TEXT, last_success_at INTEGER, given_up INTEGER NOT NULL DEFAULT 0
  );
  CREATE TABLE deliveries (
    endpoint TEXT NOT NULL REFERENCES endpoints (name) ON DELETE CASCADE,
    event_seq INTEGER NOT NULL REFERENCES events (seq) ON DELETE CASCADE,
    tries INTEGER NOT NULL DEFAULT 0, first_try_at INTEGER, next_try_at INTEGER NOT NULL,
    PRIMARY KEY (endpoint, event_seq)
  );
  CREATE INDEX deliveries_of_event ON deliveries (event_seq);
  `,
];
