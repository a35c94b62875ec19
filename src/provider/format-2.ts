// Database formats 1 and 2 hashed the model, the tools and the history as one. A hash can't be converted, so their rows
// are brought up to date when the request that they match comes again. They last for minutes to hours after an upgrade.
import { createHash } from 'node:crypto';
import { canonicalJson } from '../base/json.js';
import type { ModelAtEffort } from '../base/models.js';
import { field } from '../conversation/fingerprint.js';
import { planUpdate, type ThreadQuery } from '../conversation/thread-memory.js';
import type { Store } from '../store/store.js';
import type { ProviderThreads } from './provider-threads.js';
import { FAILURE_MS, KEEP_MS } from './retry-policy.js';

const PREFIX = 'format 2 ';

const MOVE_REQUESTS = `
  INSERT OR IGNORE INTO requests SELECT
    id, '${PREFIX}' || request, iif(idempotency_key IS NULL, '[]', json_array(idempotency_key)), worker, thread_id,
    iif(sent ->> 'hasFailed', 'failed', iif(delivered, 'delivered', 'running')),
    json_insert(json_remove(sent, '$.turnId', '$.label', '$.seen', '$.missing', '$.hasFailed'),
      '$.id', sent ->> 'turnId',
      '$.route', coalesce((SELECT route FROM turns WHERE id = sent ->> 'turnId'), 'session'),
      '$.notice', iif(json_array_length(sent, '$.missing'), '[A file is missing, and the model has not seen it: an upload to Hyperagent failed.]', '')
    ),
    '{"code": "turn_failed", "reason": "This request failed just before the service was upgraded."}',
    expires_at - iif(sent ->> 'hasFailed' AND idempotency_key IS NULL, ${FAILURE_MS}, ${KEEP_MS})
  FROM open_requests`;

const OLD_ROWS = `SELECT 1 FROM requests WHERE fingerprint GLOB '${PREFIX}*'
  UNION ALL SELECT 1 FROM provider_threads WHERE state = 'idle' AND memory IS NULL LIMIT 1`;

export class Format2Rows {
  mayExist = true;

  /** The earlier release's service may have written requests after the database was migrated, so they are moved now. */
  constructor(private readonly deps: { store: Store; providerThreads: ProviderThreads }) {
    const { store } = deps;
    void store.writeEventually(() => {
      store.run(MOVE_REQUESTS);
      store.run('DELETE FROM open_requests');
      this.mayExist = store.get(OLD_ROWS) !== undefined;
    });
  }

  /** Replaces the hashes in the old rows that match this request. */
  async rehash(
    { alias, effort }: ModelAtEffort,
    query: ThreadQuery,
    sessionId: string,
    requestFingerprint: string,
  ): Promise<void> {
    const { store, providerThreads } = this.deps;
    const { fingerprints } = query;
    const { messages, tools, choice, parallelCalls, stopSequences, format } = fingerprints.conversation;
    const byName = tools.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    const hash = createHash('sha256').update(
      field('setup', canonicalJson([effort === 'max' ? alias : `${alias}:${effort}`, byName])),
    );
    const prefixes = messages.flatMap((message, at) => {
      hash.update(fingerprints.meaningOf(message));
      const prefix = fingerprints.prefixes.find(({ messageCount }) => messageCount === at + 1);
      return prefix ? { ...prefix, old: hash.copy().digest('base64url') } : [];
    });
    const demands = canonicalJson([choice, parallelCalls, stopSequences, format]);
    const oldRequest = hash
      .update(field('request', JSON.stringify([demands, fingerprints.reminders, sessionId])))
      .digest('base64url');

    await store.write(() => {
      store.run('UPDATE requests SET fingerprint = ? WHERE fingerprint = ?', requestFingerprint, PREFIX + oldRequest);
      for (const { old, fingerprint } of prefixes) {
        const sql = `SELECT id, reminders FROM provider_threads WHERE state = 'idle' AND memory IS NULL AND fingerprint = ?`;
        const row = store.get<{ id: string; reminders: string | null }>(sql, old);
        const entry = row && providerThreads.get(row.id);
        const seen = { fingerprint, base: null, tail: [], note: null, reminders: row?.reminders ?? '' };
        if (entry) providerThreads.save({ ...entry, memory: { ...planUpdate(query).memory, ...seen } }, 'idle');
      }
      this.mayExist = store.get(OLD_ROWS) !== undefined;
    });
  }
}
