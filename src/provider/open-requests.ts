import type { Clock } from '../base/clock.js';
import { BridgeError } from '../base/errors.js';
import { MINUTE, SECOND } from '../base/time.js';
import type { Fault } from '../conversation/judge.js';
import type { Trace } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';

/** How long an answer waits for its retry, and how long an idempotency key holds. */
export const KEEP_MS = 10 * MINUTE;

/** How long a billed failure answers its own retries. */
export const FAILURE_MS = 15 * SECOND;

/** Both are hashes. */
export interface RequestIdentity {
  request: string;
  idempotencyKey: string | undefined;
}

/** All that another process needs, beside the request itself, to finish its last turn. */
export interface SentMessage {
  turnId: number;
  trace: Trace;
  label: string;
  /** How many messages the thread had seen, and the files that could not be uploaded. */
  seen: number;
  missing: string[];
  repairing?: Fault['kind'];
  hasFailed?: true;
}

export interface LeftRequest {
  id: string;
  worker: string;
  threadId: string | null;
  sent: SentMessage;
}

interface Row {
  id: string;
  request: string;
  idempotency_key: string | null;
  worker: string;
  thread_id: string | null;
  sent: string;
  delivered: number;
}

export function keyOfAnotherRequest(): BridgeError {
  const reason = 'This Idempotency-Key came with another request in the last 10 minutes.';
  return new BridgeError('bad_request', reason, 'Use a new key for each request; nothing was sent.');
}

function failedBeforeRestart(): BridgeError {
  const reason = 'This request failed just before the service restarted. It was billed, so it was not sent again.';
  return new BridgeError('turn_failed', reason, 'It may be sent anew in 15 s, or under another Idempotency-Key.');
}

/** The requests that have been billed and not yet answered, so that a retry finds its turn after a restart. */
export class OpenRequests {
  constructor(
    private readonly store: Store,
    private readonly workers: Workers,
    private readonly clock: Clock,
  ) {}

  save(
    id: string,
    { request, idempotencyKey }: RequestIdentity,
    threadId: string | undefined,
    sent: SentMessage,
  ): void {
    this.store.run(
      'INSERT OR REPLACE INTO open_requests (id, request, idempotency_key, worker, thread_id, sent) VALUES (?, ?, ?, ?, ?, ?)',
      ...[id, request, idempotencyKey ?? null, this.workers.self, threadId ?? null, JSON.stringify(sent)],
    );
  }

  setThread(id: string, threadId: string): void {
    this.store.run('UPDATE open_requests SET thread_id = ? WHERE id = ?', threadId, id);
  }

  /** One that an earlier process left. Under its key, a request is found even after its answer was delivered. */
  findLeft({ request, idempotencyKey }: RequestIdentity): LeftRequest | undefined {
    const rows = this.store.all<Row>(
      `SELECT * FROM open_requests WHERE worker != ?1 AND coalesce(expires_at > ?2, 1)
       AND ((request = ?3 AND delivered = 0) OR idempotency_key = ?4) ORDER BY idempotency_key IS ?4 DESC`,
      ...[this.workers.self, this.clock.now(), request, idempotencyKey ?? null],
    );
    const row = rows.find(({ worker }) => !this.workers.isAlive(worker));
    if (row && row.request !== request) throw keyOfAnotherRequest();
    const left = row && { id: row.id, worker: row.worker, threadId: row.thread_id, sent: JSON.parse(row.sent) };
    if (left?.sent.hasFailed) throw failedBeforeRestart();
    return left;
  }

  takeOver(id: string): void {
    this.store.run(
      'UPDATE open_requests SET worker = ?, delivered = 0, expires_at = NULL WHERE id = ?',
      this.workers.self,
      id,
    );
  }

  /** A delivered one stays only for its key. */
  close(id: string, delivered: boolean): void {
    this.store.run('DELETE FROM open_requests WHERE id = ? AND (idempotency_key IS NULL OR NOT ?)', id, +delivered);
    this.store.run(
      'UPDATE open_requests SET delivered = 1, expires_at = ? WHERE id = ?',
      this.clock.now() + KEEP_MS,
      id,
    );
  }

  /** It stays, without its thread, so that a retry which meets the next process is not billed again. */
  noteFailure(id: string): void {
    this.store.run(
      `UPDATE open_requests SET thread_id = NULL, sent = json_set(sent, '$.hasFailed', json('true')),
       expires_at = ? + iif(idempotency_key IS NULL, ?, ?) WHERE id = ?`,
      ...[this.clock.now(), FAILURE_MS, KEEP_MS, id],
    );
  }

  /** Starts the wait for those whose process has died, and drops those whose wait is over. Gives when the next is. */
  expire(keepMs: number = KEEP_MS): number {
    const now = this.clock.now();
    for (const { worker } of this.store.all<Row>(
      'SELECT DISTINCT worker FROM open_requests WHERE expires_at IS NULL',
    )) {
      if (this.workers.isAlive(worker)) continue;
      this.store.run(
        'UPDATE open_requests SET expires_at = ? WHERE worker = ? AND expires_at IS NULL',
        now + KEEP_MS,
        worker,
      );
    }
    this.store.run('DELETE FROM open_requests WHERE expires_at <= ?', now + KEEP_MS - keepMs);
    return (
      this.store.get<{ at: number | null }>('SELECT min(expires_at) AS at FROM open_requests')?.at ??
      Number.POSITIVE_INFINITY
    );
  }
}
