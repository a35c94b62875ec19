import { LIMITS } from '../base/limits.js';
import type { Prefix } from '../conversation/fingerprint.js';
import type { Route, Thread } from '../hyperagent/upstream.js';
import type { Store, Value } from '../store/store.js';
import type { Workers } from '../store/workers.js';

export interface ThreadRow {
  id: string;
  route: Route;
  session_id: string | null;
}

export interface RetiredRow extends ThreadRow {
  may_be_running: number;
  tries: number;
}

export interface Claimed extends Prefix {
  thread: Thread;
  tag: string;
}

export function threadOf({ id, route, session_id }: ThreadRow): Thread {
  return { id, route, sessionId: session_id ?? undefined };
}

/**
 * The threads that the provider made, the only ones that are ever deleted. It holds ids and hashes, never text.
 * A thread is busy in one turn, idle under the fingerprint of its history, or retired until its deletion succeeds.
 */
export class Ledger {
  constructor(
    private readonly store: Store,
    private readonly workers: Workers,
  ) {}

  has(id: string): boolean {
    return this.store.get('SELECT 1 FROM provider_threads WHERE id = ?', id) !== undefined;
  }

  addBusy({ id, route }: Thread, tag: string): void {
    this.#write(
      `INSERT OR REPLACE INTO provider_threads (id, route, tag, state, worker, used_at) VALUES (?, ?, ?, 'busy', ?, ?)`,
      id,
      route ?? null,
      tag,
      this.workers.self,
      Date.now(),
    );
  }

  /** Takes the idle thread that has seen the longest of these prefixes. One statement, so no two callers share it. */
  claim(prefixes: Prefix[], usedSince: number): Claimed | undefined {
    for (const prefix of prefixes) {
      const [row] = this.#write<ThreadRow & { tag: string }>(
        `UPDATE provider_threads SET state = 'busy', worker = ? WHERE id = (
           SELECT id FROM provider_threads WHERE state = 'idle' AND fingerprint = ? AND used_at > ?
           ORDER BY used_at DESC LIMIT 1
         ) RETURNING id, route, session_id, tag`,
        this.workers.self,
        prefix.fingerprint,
        usedSince,
      );
      if (row) return { ...prefix, thread: threadOf(row), tag: row.tag };
    }
    return undefined;
  }

  makeIdle({ id, sessionId }: Thread, fingerprint: string): void {
    this.#write(
      `UPDATE provider_threads SET state = 'idle', session_id = ?, fingerprint = ?, used_at = ?
       WHERE id = ? AND state = 'busy'`,
      sessionId ?? null,
      fingerprint,
      Date.now(),
      id,
    );
  }

  retire({ id }: Thread, mayBeRunning: boolean): void {
    this.#write(`UPDATE provider_threads SET state = 'retired', may_be_running = ? WHERE id = ?`, +mayBeRunning, id);
  }

  /** The idle threads that this process used last. */
  ownIdle(): Thread[] {
    const sql = `SELECT * FROM provider_threads WHERE state = 'idle' AND worker = ?`;
    return this.store.all<ThreadRow>(sql, this.workers.self).map(threadOf);
  }

  /** Retires idle threads that are overdue or too many, and busy ones whose process has died. */
  retireStale(usedUntil: number): void {
    const idle = this.store.all<{ id: string; used_at: number }>(
      `SELECT id, used_at FROM provider_threads WHERE state = 'idle' ORDER BY used_at DESC`,
    );
    for (const { id, used_at } of idle.filter((row, rank) => row.used_at <= usedUntil || rank >= LIMITS.idleThreads)) {
      this.#write(
        `UPDATE provider_threads SET state = 'retired' WHERE id = ? AND state = 'idle' AND used_at = ?`,
        id,
        used_at,
      );
    }
    for (const { worker } of this.store.all<{ worker: string }>(
      `SELECT DISTINCT worker FROM provider_threads WHERE state = 'busy'`,
    )) {
      if (this.workers.isAlive(worker)) continue;
      this.#write(
        `UPDATE provider_threads SET state = 'retired', may_be_running = 1 WHERE state = 'busy' AND worker = ?`,
        worker,
      );
    }
  }

  /** Turns that may still run come first, since they cost money. */
  dueForDeletion(): RetiredRow[] {
    return this.store.all(
      `SELECT * FROM provider_threads WHERE state = 'retired' AND next_try_at <= ?
       ORDER BY may_be_running DESC LIMIT 200`,
      Date.now(),
    );
  }

  postpone(id: string, until: number): void {
    this.#write('UPDATE provider_threads SET tries = tries + 1, next_try_at = ? WHERE id = ?', until, id);
  }

  /** Makes postponed deletions due at once. */
  hurry(): void {
    this.#write('UPDATE provider_threads SET next_try_at = 0 WHERE next_try_at > 0');
  }

  forget(id: string): void {
    this.#write('DELETE FROM thread_costs WHERE id = ?', id);
    this.#write('DELETE FROM provider_threads WHERE id = ?', id);
  }

  count(): number {
    return this.store.get<{ count: number }>('SELECT count(*) AS count FROM provider_threads')?.count ?? 0;
  }

  /** These lie on every request's path, so the disk catches up while the message is on its way. */
  #write<Row>(sql: string, ...values: Value[]): Row[] {
    return this.store.withoutWaitingForDisk(() => this.store.all<Row>(sql, ...values));
  }
}
