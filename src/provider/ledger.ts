import type { Clock } from '../base/clock.js';
import { LIMITS } from '../base/limits.js';
import type { Prefix } from '../conversation/fingerprint.js';
import type { Route, Thread } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';

export interface LedgerRow {
  id: string;
  route: Route;
  session_id: string | null;
  account: string | null;
  tag: string;
  /** The digest of the last message that we sent to it. */
  last_message: string | null;
  may_be_running: number;
  tries: number;
}

export function threadOf({ id, route, session_id, account }: LedgerRow): Thread {
  return { id, route, sessionId: session_id ?? undefined, account: account ?? undefined };
}

/**
 * The threads that the provider made, the only ones that are ever deleted. It holds ids and hashes, never text.
 * A thread is busy in one request, idle under the fingerprint of its history, or retired until its deletion succeeds.
 * Changes go inside a write.
 */
export class Ledger {
  constructor(
    private readonly store: Store,
    private readonly workers: Workers,
    private readonly clock: Clock,
  ) {}

  has(id: string): boolean {
    return this.store.get('SELECT 1 FROM provider_threads WHERE id = ?', id) !== undefined;
  }

  /** Adds a new thread as busy, or notes what more is known of it. */
  record({ id, route, sessionId, account }: Thread, tag: string): void {
    this.store.run(
      `INSERT INTO provider_threads (id, route, session_id, account, tag, state, worker, used_at)
       VALUES (?, ?, ?, ?, ?, 'busy', ?, ?) ON CONFLICT DO UPDATE SET session_id = excluded.session_id`,
      ...[id, route ?? null, sessionId ?? null, account ?? null, tag, this.workers.self, this.clock.now()],
    );
  }

  noteMessage(id: string, digest: string | null, turnId: number): void {
    this.store.run('UPDATE provider_threads SET last_message = ?, last_turn = ? WHERE id = ?', digest, turnId, id);
  }

  /**
   * Takes the idle thread that has seen the longest of these prefixes. A reminder that the client has withdrawn
   * since does not matter, but one that the thread has never seen does.
   */
  claim(prefixes: Prefix[], usedSince: number): { row: LedgerRow; prefix: Prefix } | undefined {
    for (const prefix of prefixes) {
      const row = this.store.get<LedgerRow>(
        `UPDATE provider_threads SET state = 'busy', worker = ?1 WHERE id = (
           SELECT id FROM provider_threads
           WHERE state = 'idle' AND fingerprint = ?2 AND used_at > ?3 AND (?4 = '' OR reminders = ?4)
           ORDER BY used_at DESC LIMIT 1
         ) RETURNING *`,
        ...[this.workers.self, prefix.fingerprint, usedSince, prefix.reminders],
      );
      if (row) return { row, prefix };
    }
    return undefined;
  }

  /** Takes the thread of an earlier process's turn, unless it has moved on or is in use. */
  reclaim(id: string, turnId: number, from: string): LedgerRow | undefined {
    return this.store.get<LedgerRow>(
      `UPDATE provider_threads SET state = 'busy', worker = ?
       WHERE id = ? AND last_turn = ? AND (state = 'idle' OR (state = 'busy' AND worker = ?)) RETURNING *`,
      ...[this.workers.self, id, turnId, from],
    );
  }

  /** With no `history`, the thread is as it was before it was claimed. */
  makeIdle(id: string, history?: Omit<Prefix, 'messageCount'>): void {
    this.store.run(
      `UPDATE provider_threads SET state = 'idle', fingerprint = coalesce(?, fingerprint),
       reminders = coalesce(?, reminders), used_at = ? WHERE id = ? AND state = 'busy'`,
      ...[history?.fingerprint ?? null, history?.reminders ?? null, this.clock.now(), id],
    );
  }

  retire(id: string, mayBeRunning: boolean): void {
    this.store.run(`UPDATE provider_threads SET state = 'retired', may_be_running = ? WHERE id = ?`, +mayBeRunning, id);
  }

  /** The idle threads that this process used last. */
  ownIdle(): Thread[] {
    const sql = `SELECT * FROM provider_threads WHERE state = 'idle' AND worker = ?`;
    return this.store.all<LedgerRow>(sql, this.workers.self).map(threadOf);
  }

  /** Retires idle threads that are overdue or too many, and busy ones that no live process or retry needs. */
  retireStale(usedUntil: number): void {
    this.store.run(
      `UPDATE provider_threads SET state = 'retired' WHERE state = 'idle' AND (used_at <= ? OR id IN (
         SELECT id FROM provider_threads WHERE state = 'idle' ORDER BY used_at DESC LIMIT -1 OFFSET ${LIMITS.idleThreads}
       ))`,
      usedUntil,
    );
    const holders = this.store.all<{ worker: string }>(
      `SELECT DISTINCT worker FROM provider_threads WHERE state = 'busy'`,
    );
    for (const { worker } of holders.filter(({ worker }) => !this.workers.isAlive(worker))) {
      this.store.run(
        `UPDATE provider_threads SET state = 'retired', may_be_running = 1 WHERE state = 'busy' AND worker = ?
         AND id NOT IN (SELECT thread_id FROM open_requests WHERE thread_id IS NOT NULL AND delivered = 0)`,
        worker,
      );
    }
  }

  /** Turns that may still run come first, since they cost money. */
  dueForDeletion(): LedgerRow[] {
    return this.store.all(
      `SELECT * FROM provider_threads WHERE state = 'retired' AND next_try_at <= ? ORDER BY may_be_running DESC LIMIT 200`,
      this.clock.now(),
    );
  }

  /** When an idle thread is next overdue, or a deletion is next tried. */
  nextDueAt(idleMs: number): number {
    const row = this.store.get<{ at: number | null }>(
      `SELECT min(iif(state = 'idle', used_at + ?, next_try_at)) AS at FROM provider_threads
       WHERE state = 'idle' OR (state = 'retired' AND next_try_at > ?)`,
      idleMs,
      this.clock.now(),
    );
    return row?.at ?? Number.POSITIVE_INFINITY;
  }

  postpone(id: string, until: number): void {
    this.store.run('UPDATE provider_threads SET tries = tries + 1, next_try_at = ? WHERE id = ?', until, id);
  }

  /** Makes postponed deletions due at once. Threads of no known account are taken to be those of `userId`. */
  hurry(userId?: string): void {
    this.store.run('UPDATE provider_threads SET next_try_at = 0 WHERE next_try_at > 0');
    if (userId)
      this.store.run(`UPDATE provider_threads SET account = ? WHERE account IS NULL AND route = 'session'`, userId);
  }

  forget(id: string): void {
    this.store.run('DELETE FROM provider_threads WHERE id = ?', id);
  }

  count(route: Route): number {
    return (
      this.store.get<{ count: number }>('SELECT count(*) AS count FROM provider_threads WHERE route = ?', route)
        ?.count ?? 0
    );
  }
}
