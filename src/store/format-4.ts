// The migration from format 3. It has its own copy of each rule, since the rest of the code moves on.
import { createHash } from 'node:crypto';
import type { DatabaseSyncInstance } from '@photostructure/sqlite';

/**
 * A process of version 0.3 may still be open. Its first query for any work is on `requests` or `runs`, and would fail
 * with a puzzling error, or be retried for ever. These views make SQLite's error say what to do.
 */
const SIGNPOSTS = ['requests', 'runs'].map(
  (table) => `CREATE VIEW ${table} AS
    SELECT "hyperagent-svc was upgraded, and this process is the old version. Restart this MCP host, or run hyperagent-svc install"();`,
);

const TABLES = `
  DROP VIEW day_totals;
  INSERT INTO turn_totals (day, model, effort, client, turns, repairs, estimated_turns, input_tokens, output_tokens,
      saved_tokens, cost_usd, priced_turns)
    SELECT day, model, 'max', 'unknown', turns, repairs, estimated_turns, input_tokens, output_tokens, saved_tokens,
      coalesce(cost_usd, 0), iif(cost_usd IS NULL, 0, turns) FROM usage WHERE true
    ON CONFLICT DO UPDATE SET turns = turns + excluded.turns, repairs = repairs + excluded.repairs,
      estimated_turns = estimated_turns + excluded.estimated_turns, input_tokens = input_tokens + excluded.input_tokens,
      output_tokens = output_tokens + excluded.output_tokens, saved_tokens = saved_tokens + excluded.saved_tokens,
      cost_usd = cost_usd + excluded.cost_usd, priced_turns = priced_turns + excluded.priced_turns;
  DROP TABLE usage;
  DROP TABLE open_requests;

  ALTER TABLE user_threads ADD COLUMN effort TEXT;
  UPDATE user_threads SET effort = (SELECT effort FROM user_thread_efforts WHERE id = user_threads.id);
  DROP TABLE user_thread_efforts;

  ALTER TABLE workers RENAME COLUMN account TO credential_set;
  INSERT INTO facts SELECT 'credentials ' || substr(key, 9), '{"hasExpired": true}' FROM facts
    WHERE key GLOB 'expired *' AND value = 'true';
  DELETE FROM facts WHERE key GLOB 'expired *' OR key IN ('fault session', 'fault official');

  ALTER TABLE turns ADD COLUMN owner TEXT;
  ALTER TABLE turns ADD COLUMN locator TEXT;
  CREATE INDEX turns_of_owner ON turns (owner) WHERE owner IS NOT NULL;

  UPDATE turns SET owner = runs.id, locator = run_locator(request, mark)
    FROM runs JOIN run_requests ON run_id = runs.id WHERE runs.turn_id = turns.id AND sent;
  ALTER TABLE runs RENAME TO run_records;
  ALTER TABLE run_records RENAME COLUMN carrier TO worker;
  ALTER TABLE run_records RENAME COLUMN account TO credential_set;
  ALTER TABLE run_records RENAME COLUMN user_id TO account;
  ALTER TABLE run_records DROP COLUMN sent;
  ALTER TABLE run_records DROP COLUMN turn_id;
  ALTER TABLE run_records DROP COLUMN mark;
  -- An old worker can no longer end its runs, so they are left to be taken over.
  UPDATE run_records SET worker = 'none' WHERE worker IS NOT NULL;

  -- No request can be matched with a hash of format 2.
  DELETE FROM requests WHERE fingerprint GLOB 'format 2 *';
  UPDATE turns SET locator = json_object('digests', json_array(last_message), 'watermark', NULL)
    FROM provider_threads WHERE last_turn = turns.id AND last_message IS NOT NULL;
  UPDATE turns SET owner = requests.id, thread_id = coalesce(requests.thread_id, turns.thread_id),
      locator = json_object('digests', turn -> '$.trace.digests',
        'watermark', json(iif(turn ->> '$.trace.mark' = 'newest', '{"after": ""}', turn -> '$.trace.mark')))
    FROM requests WHERE turn ->> 'id' = turns.id;
  CREATE TABLE request_records (
    id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, keys TEXT NOT NULL, worker TEXT NOT NULL, state TEXT NOT NULL,
    details TEXT NOT NULL, failure TEXT, ended_at INTEGER
  ) WITHOUT ROWID;
  INSERT INTO request_records SELECT id, fingerprint, keys, worker, state,
    json_object('notice', turn ->> 'notice', 'hadQuestion', turn -> 'hadQuestion', 'repair',
      json(iif(turn ->> 'repairing' IS NULL, NULL, json_object('kind', turn ->> 'repairing', 'shownChars', 0)))),
    failure, ended_at FROM requests;
  DROP TABLE requests;
  CREATE INDEX equal_requests ON request_records (fingerprint);

  -- A thread of format 2 has no memory that can be read, and one that ends in an aside may hold more than it says.
  UPDATE provider_threads SET state = 'retired' WHERE state = 'idle' AND (memory IS NULL OR note = 'aside');
  UPDATE provider_threads SET memory = iif(note = 'aside', NULL, thread_memory(memory)), note = coalesce(note, 'live');
  ALTER TABLE provider_threads RENAME COLUMN fingerprint TO reply;
  ALTER TABLE provider_threads RENAME COLUMN note TO reply_state;
  ALTER TABLE provider_threads ADD COLUMN request_id TEXT;
  UPDATE provider_threads SET request_id = (SELECT owner FROM turns WHERE id = last_turn);
  ALTER TABLE provider_threads DROP COLUMN reminders;
  ALTER TABLE provider_threads DROP COLUMN last_message;
  ALTER TABLE provider_threads DROP COLUMN last_turn;

  ALTER TABLE turns ADD COLUMN free_steps INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE turn_totals ADD COLUMN free_steps INTEGER NOT NULL DEFAULT 0;
  CREATE TRIGGER count_free_step AFTER UPDATE OF free_steps ON turns BEGIN
    UPDATE turn_totals SET free_steps = free_steps + new.free_steps - old.free_steps
    WHERE (day, model, effort, client) = (new.day, new.model, new.effort, new.client);
  END;

  CREATE TRIGGER uncount_unsent AFTER UPDATE OF outcome ON turns WHEN new.outcome = 'not_sent' BEGIN
    UPDATE turn_totals SET turns = turns - 1, repairs = repairs - (old.kind = 'repair'),
      estimated_turns = estimated_turns - old.estimated, input_tokens = input_tokens - old.input_tokens,
      saved_tokens = saved_tokens - new.saved_tokens,
      reused_turns = reused_turns - (old.why_new IS NULL AND old.kind = 'completion')
    WHERE (day, model, effort, client) = (old.day, old.model, old.effort, old.client);
  END;
  DELETE FROM facts WHERE key GLOB 'no price *';

  CREATE TABLE left_threads (id TEXT PRIMARY KEY) WITHOUT ROWID;

  ALTER TABLE turns ADD COLUMN purpose TEXT;
  ALTER TABLE turns ADD COLUMN failure TEXT;
  ALTER TABLE turns ADD COLUMN launch_id TEXT;
  CREATE TABLE launches (id TEXT PRIMARY KEY, project TEXT NOT NULL, started_at INTEGER NOT NULL) WITHOUT ROWID;

  -- The turns whose cache counts are known.
  ALTER TABLE turn_totals ADD COLUMN cache_turns INTEGER NOT NULL DEFAULT 0;
  UPDATE turn_totals SET cache_turns = known FROM (
    SELECT day, model, effort, client, count(cache_read_tokens) AS known FROM turns GROUP BY 1, 2, 3, 4
  ) AS counted WHERE (turn_totals.day, turn_totals.model, turn_totals.effort, turn_totals.client)
    = (counted.day, counted.model, counted.effort, counted.client);
  CREATE TRIGGER count_cache_turn AFTER UPDATE OF cache_read_tokens ON turns BEGIN
    UPDATE turn_totals SET cache_turns = cache_turns + (new.cache_read_tokens IS NOT NULL) - (old.cache_read_tokens IS NOT NULL)
    WHERE (day, model, effort, client) = (new.day, new.model, new.effort, new.client);
  END;

  CREATE VIEW day_totals AS SELECT * FROM turn_totals WHERE turns > 0;
`;

/** Format 3 worked out a run's digests from its prompt, in both forms in which that may have gone. */
function runLocator(request: string, watermark: string): string {
  const { prompt, systemPrompt } = JSON.parse(request);
  const withSystemPrompt = `Instructions for this conversation:\n\n${systemPrompt}\n\nThe message:\n\n${prompt}`;
  const digests = [prompt, ...(systemPrompt ? [withSystemPrompt] : [])].map((text) =>
    createHash('sha256')
      .update(text.trim().replace(/\s{2,}|[^\S ]/g, ' '))
      .digest('base64url'),
  );
  return JSON.stringify({ digests, watermark: JSON.parse(watermark) });
}

/** Format 3 did not say whether a thread held a cut reply or an aside, so each is kept to its own session. */
function threadMemory(memory: string | null): string | null {
  if (!memory) return null;
  const { tail, ...rest } = JSON.parse(memory);
  const pending = tail.map((digest: string) => ({
    kind: digest.startsWith('s') ? 'system' : 'message',
    state: 'live',
    hash: digest.slice(1),
  }));
  return JSON.stringify({ ...rest, entries: [{ kind: 'disowned', state: 'cut', hash: null }, ...pending] });
}

export function migrateToFormat4(database: DatabaseSyncInstance): void {
  database.function('run_locator', runLocator);
  database.function('thread_memory', threadMemory);
  database.exec(TABLES + SIGNPOSTS.join(''));
}
