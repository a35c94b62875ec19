import type { DatabaseSyncInstance } from '@photostructure/sqlite';
import { migrateToFormat4 } from './format-4.js';

/**
 * Entry N takes a database from format N to N + 1. Add entries; never edit one that was released.
 * Times are milliseconds since 1970. Users' text is stored as JSON, because the driver cuts TEXT at a NUL.
 */
export const MIGRATIONS: readonly (string | ((database: DatabaseSyncInstance) => void))[] = [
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
  `
  ALTER TABLE provider_threads ADD COLUMN account TEXT;
  ALTER TABLE provider_threads ADD COLUMN reminders TEXT;
  ALTER TABLE provider_threads ADD COLUMN last_message TEXT;
  ALTER TABLE provider_threads ADD COLUMN last_turn INTEGER;
  CREATE TABLE open_requests (
    id TEXT PRIMARY KEY, request TEXT NOT NULL, idempotency_key TEXT, worker TEXT NOT NULL, thread_id TEXT,
    sent TEXT NOT NULL, delivered INTEGER NOT NULL DEFAULT 0, expires_at INTEGER
  ) WITHOUT ROWID;

  CREATE TABLE user_thread_efforts (id TEXT PRIMARY KEY, effort TEXT NOT NULL) WITHOUT ROWID;
  ALTER TABLE runs ADD COLUMN effort TEXT NOT NULL DEFAULT 'max';
  ALTER TABLE runs ADD COLUMN client TEXT NOT NULL DEFAULT 'unknown';
  ALTER TABLE runs ADD COLUMN user_id TEXT;
  ALTER TABLE runs ADD COLUMN turn_id INTEGER;
  ALTER TABLE runs ADD COLUMN started_at INTEGER;
  UPDATE runs SET started_at = created_at;

  ALTER TABLE events ADD COLUMN detail TEXT;
  ALTER TABLE endpoints ADD COLUMN is_gone INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE deliveries ADD COLUMN is_posting INTEGER NOT NULL DEFAULT 0;
  UPDATE endpoints
    SET config = json_insert(config, '$.topics[#]', 'budget.warning', '$.topics[#]', 'budget.reached')
    WHERE (SELECT count(DISTINCT value) FROM json_each(config, '$.topics')) = 5;

  CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT, started_at INTEGER NOT NULL, day TEXT NOT NULL, worker TEXT NOT NULL,
    model TEXT NOT NULL, effort TEXT NOT NULL, client TEXT NOT NULL, kind TEXT NOT NULL, route TEXT NOT NULL,
    thread_id TEXT, account TEXT, why_new TEXT, outcome TEXT NOT NULL, ended_at INTEGER,
    input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL DEFAULT 0, estimated INTEGER NOT NULL DEFAULT 1,
    saved_tokens INTEGER NOT NULL DEFAULT 0, joins INTEGER NOT NULL DEFAULT 0,
    cost_usd REAL, cost_included INTEGER NOT NULL DEFAULT 0, awaits_cost INTEGER NOT NULL DEFAULT 0
  );
  CREATE INDEX turns_of_thread ON turns (thread_id);
  CREATE INDEX open_turns ON turns (id) WHERE ended_at IS NULL;
  CREATE INDEX unpriced_turns ON turns (ended_at) WHERE awaits_cost = 1 AND cost_usd IS NULL;

  CREATE TABLE turn_totals (
    day TEXT NOT NULL, model TEXT NOT NULL, effort TEXT NOT NULL, client TEXT NOT NULL,
    turns INTEGER NOT NULL DEFAULT 0, repairs INTEGER NOT NULL DEFAULT 0, estimated_turns INTEGER NOT NULL DEFAULT 0,
    input_tokens INTEGER NOT NULL DEFAULT 0, output_tokens INTEGER NOT NULL DEFAULT 0,
    saved_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0, priced_turns INTEGER NOT NULL DEFAULT 0,
    reused_turns INTEGER NOT NULL DEFAULT 0, joins INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (day, model, effort, client)
  ) WITHOUT ROWID;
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
  -- A row that goes while it is still being sent was never billed. One that goes for its age stays in the totals.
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
  `,
  `
  CREATE TABLE requests (
    id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, keys TEXT NOT NULL, worker TEXT NOT NULL, thread_id TEXT,
    state TEXT NOT NULL, turn TEXT NOT NULL, failure TEXT, ended_at INTEGER
  ) WITHOUT ROWID;
  CREATE INDEX equal_requests ON requests (fingerprint);
  ALTER TABLE provider_threads ADD COLUMN base TEXT;
  ALTER TABLE provider_threads ADD COLUMN note TEXT;
  ALTER TABLE provider_threads ADD COLUMN memory TEXT;
  CREATE INDEX live_threads ON provider_threads (used_at, state, fingerprint, base, note) WHERE state != 'retired';
  CREATE TABLE lost_histories (fingerprint TEXT NOT NULL UNIQUE, why TEXT NOT NULL);
  CREATE TABLE thread_contexts (
    id TEXT PRIMARY KEY, tokens INTEGER NOT NULL, compactions INTEGER NOT NULL DEFAULT 0, booked TEXT
  ) WITHOUT ROWID;

  ALTER TABLE runs ADD COLUMN unconfirmed INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX runs_of_thread ON runs (thread_id);
  -- Format 1 booked a run only at its end, so one that it left under way has no row yet.
  INSERT INTO turns (started_at, day, worker, model, effort, client, kind, route, thread_id, why_new, input_tokens, outcome)
    SELECT created_at, date(created_at / 1000, 'unixepoch', 'localtime'), runs.id, runs.model, effort, client, kind,
      coalesce(route, 'session'), thread_id, iif(created_thread, 'first_message', NULL), length(request) / 4, 'sending'
    FROM runs JOIN run_requests ON run_id = runs.id LEFT JOIN user_threads ON user_threads.id = thread_id
    WHERE sent AND turn_id IS NULL AND (state = 'running' OR carrier IS NOT NULL);
  UPDATE runs SET turn_id = (SELECT id FROM turns WHERE ended_at IS NULL AND worker = runs.id)
    WHERE sent AND turn_id IS NULL;
  INSERT OR IGNORE INTO user_thread_efforts SELECT id, 'max' FROM user_threads WHERE model IS NOT NULL;

  ALTER TABLE turns ADD COLUMN model_id TEXT;
  ALTER TABLE turns ADD COLUMN cache_read_tokens INTEGER;
  ALTER TABLE turns ADD COLUMN cache_write_tokens INTEGER;
  ALTER TABLE turn_totals ADD COLUMN cache_read_tokens INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE turn_totals ADD COLUMN cache_write_tokens INTEGER NOT NULL DEFAULT 0;
  -- The input of those turns whose cache counts are known.
  ALTER TABLE turn_totals ADD COLUMN cacheable_tokens INTEGER NOT NULL DEFAULT 0;
  CREATE TRIGGER recount_cache AFTER UPDATE OF cache_read_tokens ON turns BEGIN
    UPDATE turn_totals SET
      cache_read_tokens = cache_read_tokens + coalesce(new.cache_read_tokens, 0) - coalesce(old.cache_read_tokens, 0),
      cache_write_tokens = cache_write_tokens + coalesce(new.cache_write_tokens, 0) - coalesce(old.cache_write_tokens, 0),
      cacheable_tokens = cacheable_tokens + iif(new.cache_read_tokens IS NULL, 0, new.input_tokens)
        - iif(old.cache_read_tokens IS NULL, 0, old.input_tokens)
    WHERE (day, model, effort, client) = (new.day, new.model, new.effort, new.client);
  END;
  CREATE TRIGGER uncount_reservation AFTER DELETE ON turns WHEN old.outcome = 'reserved' BEGIN
    UPDATE turn_totals SET turns = turns - 1, repairs = repairs - (old.kind = 'repair'),
      estimated_turns = estimated_turns - 1, input_tokens = input_tokens - old.input_tokens,
      reused_turns = reused_turns - (old.why_new IS NULL AND old.kind = 'completion')
    WHERE (day, model, effort, client) = (old.day, old.model, old.effort, old.client);
  END;
  DROP VIEW day_totals;
  CREATE VIEW day_totals AS
    SELECT * FROM turn_totals WHERE turns > 0
    UNION ALL
    SELECT day, model, 'max', 'unknown', turns, repairs, estimated_turns, input_tokens, output_tokens, saved_tokens,
      coalesce(cost_usd, 0), iif(cost_usd IS NULL, 0, turns), 0, 0, 0, 0, 0 FROM usage;

  -- The turns that sent a history again, by cause. The index holds all that the report reads.
  CREATE INDEX resent_turns ON turns (day, why_new, input_tokens, cost_usd) WHERE why_new != 'first_message';
  `,
  migrateToFormat4,
];
