import type { Clock } from '../base/clock.js';
import { LIMITS } from '../base/limits.js';
import { EMPTY_HISTORY } from '../conversation/fingerprint.js';
import type { ThreadMemory } from '../conversation/thread-memory.js';
import type { Route, Thread } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import type { WhyNew } from '../turns/books.js';
import { SETTLED_AFTER_MS } from '../turns/usage-readings.js';
import { KEEP_MS } from './retry-policy.js';

/** How many histories of deleted threads are remembered, so that the books can say why one was sent again. */
const LOST_HISTORIES = 2000;

/** The threads from which a retry may still have to read its answer. */
const AWAITED = `SELECT thread_id FROM requests WHERE thread_id IS NOT NULL AND state != 'failed'`;

/** The worker of a busy thread that no request follows any more. The thread is kept for as long as a retry's answer. */
export const NO_WORKER = 'none';

export interface ProviderThread {
  thread: Thread;
  tag: string;
  /** A thread is busy in one request, idle until its conversation goes on, or retired until its deletion succeeds. */
  state: 'busy' | 'idle' | 'retired';
  worker: string;
  usedAt: number;
  /** Undefined until its first message is booked. */
  memory?: ThreadMemory;
  /** Our last message to it: its digest, and its row in the books. */
  lastDigest?: string;
  lastTurnId?: number;
}

export type ThreadToSave = Omit<ProviderThread, 'state' | 'worker' | 'usedAt'>;

interface Row extends Pick<ThreadMemory, 'fingerprint' | 'base' | 'note'> {
  id: string;
  route: Route;
  session_id: string | null;
  account: string | null;
  tag: string;
  state: ProviderThread['state'];
  worker: string;
  used_at: number;
  memory: string | null;
  last_message: string | null;
  last_turn: number | null;
  may_be_running: number;
  tries: number;
}

function entryOf(row: Row): ProviderThread {
  const { id, route, tag, state, worker, fingerprint, base, note } = row;
  return {
    thread: { id, route, sessionId: row.session_id ?? undefined, account: row.account ?? undefined },
    tag,
    state,
    worker,
    usedAt: row.used_at,
    memory: row.memory ? { ...JSON.parse(row.memory), fingerprint, base, note } : undefined,
    lastDigest: row.last_message ?? undefined,
    lastTurnId: row.last_turn ?? undefined,
  };
}

/** The threads that the provider made, the only ones that are ever deleted. Call what changes them inside `store.write`. */
export class ProviderThreads {
  constructor(
    private readonly store: Store,
    private readonly workers: Workers,
    private readonly clock: Clock,
  ) {}

  get(id: string): ProviderThread | undefined {
    const row = this.store.get<Row>('SELECT * FROM provider_threads WHERE id = ?', id);
    return row && entryOf(row);
  }

  /** Writes a thread that this process has just used. */
  save(entry: ThreadToSave, state: 'busy' | 'idle', worker: string = this.workers.self): void {
    const { thread, memory } = entry;
    const { fingerprint, base, note, ...rest } = memory ?? {};
    const row = {
      id: thread.id,
      route: thread.route,
      session_id: thread.sessionId,
      account: thread.account,
      tag: entry.tag,
      state,
      worker,
      used_at: this.clock.now(),
      fingerprint,
      base,
      note,
      memory: memory && JSON.stringify(rest),
      last_message: entry.lastDigest,
      last_turn: entry.lastTurnId,
    };
    this.store.insert('provider_threads', row, 'REPLACE');
  }

  /**
   * The threads that have seen one of these histories, newest first. All conversations share the empty history, so
   * that matches only a thread whose first reply was not delivered, unless the client says that it `wasInterrupted`.
   */
  candidates(histories: string[], wasInterrupted: boolean): ProviderThread[] {
    const isAmong = (column: string): string => histories.map((_, at) => `${column} = ?${at + 3}`).join(' OR ');
    // The inner query reads the index alone, which makes it several times faster.
    const sql = `SELECT * FROM provider_threads WHERE id IN (
      SELECT id FROM provider_threads INDEXED BY live_threads WHERE state != 'retired'
      AND (${isAmong('fingerprint')} OR ((${isAmong('base')}) AND (base != ?1 OR note IS NOT NULL OR ?2)))
    ) ORDER BY used_at DESC`;
    return this.store.all<Row>(sql, EMPTY_HISTORY, wasInterrupted, ...histories).map(entryOf);
  }

  markDelivered(id: string, turnId: number): void {
    this.store.run(
      `UPDATE provider_threads SET note = NULL WHERE id = ? AND last_turn = ? AND note = 'cut'`,
      id,
      turnId,
    );
  }

  /** The deletion waits until Hyperagent's figures for the last turn have settled, but an interrupt does not. */
  retire(id: string, mayBeRunning = false): void {
    const sql = `UPDATE provider_threads SET state = 'retired', may_be_running = ?1,
      next_try_at = iif(?1 OR last_turn IS NULL, 0, used_at + ?2) WHERE id = ?3`;
    this.store.run(sql, mayBeRunning, SETTLED_AFTER_MS, id);
  }

  /** Notes why no thread has this history any more. */
  noteLost(history: string | null, why: WhyNew): void {
    if (!history || history === EMPTY_HISTORY) return;
    this.store.insert('lost_histories', { fingerprint: history, why }, 'REPLACE');
    this.store.run('DELETE FROM lost_histories WHERE rowid <= last_insert_rowid() - ?', LOST_HISTORIES);
  }

  whyLost(history: string): WhyNew | undefined {
    return this.store.get<{ why: WhyNew }>('SELECT why FROM lost_histories WHERE fingerprint = ?', history)?.why;
  }

  /** The idle threads that this process used last. */
  ownIdle(): Thread[] {
    const sql = `SELECT * FROM provider_threads WHERE state = 'idle' AND worker = ?`;
    return this.store.all<Row>(sql, this.workers.self).map((row) => entryOf(row).thread);
  }

  /** Retires idle threads that are overdue or too many, and busy ones that no live process or retry needs. */
  retireStale(usedUntil: number): void {
    const stale = this.store.all<Row>(
      `SELECT id, fingerprint, base FROM provider_threads WHERE state = 'idle' AND (used_at <= ? OR id IN (
         SELECT id FROM provider_threads WHERE state = 'idle' ORDER BY used_at DESC LIMIT -1 OFFSET ${LIMITS.idleThreads}
       ))`,
      usedUntil,
    );
    for (const { id, fingerprint, base } of stale) {
      this.retire(id);
      for (const history of [fingerprint, base]) this.noteLost(history, 'thread_expired');
    }
    const unclaimed = this.store.all<Row>(
      `SELECT id, worker, base FROM provider_threads WHERE state = 'busy' AND worker != ? AND id NOT IN (${AWAITED})
       AND (worker != '${NO_WORKER}' OR used_at <= ?)`,
      this.workers.self,
      Math.max(usedUntil, this.clock.now() - KEEP_MS),
    );
    for (const { id, base } of unclaimed.filter(({ worker }) => !this.workers.isAlive(worker))) {
      this.retire(id, true);
      this.noteLost(base, 'turn_failed');
    }
  }

  /** Turns that may still run come first, since they cost money. */
  dueForDeletion(): { thread: Thread; mayBeRunning: boolean; tries: number }[] {
    const sql = `SELECT id, route, account, may_be_running, tries FROM provider_threads
      WHERE state = 'retired' AND next_try_at <= ? AND (may_be_running OR id NOT IN (${AWAITED}))
      ORDER BY may_be_running DESC LIMIT 200`;
    return this.store
      .all<Row>(sql, this.clock.now())
      .map((row) => ({ thread: entryOf(row).thread, mayBeRunning: row.may_be_running > 0, tries: row.tries }));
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

  /** After an interrupt, or a deletion that failed. */
  postpone(id: string, until: number, change: { hasFailed: boolean; mayBeRunning: boolean }): void {
    const sql = 'UPDATE provider_threads SET tries = tries + ?, may_be_running = ?, next_try_at = ? WHERE id = ?';
    this.store.run(sql, change.hasFailed, change.mayBeRunning, until, id);
  }

  /** Makes every postponed deletion due. Threads of the cookie route that have no account are assigned to `userId`. */
  retryDeletionsNow(userId?: string): void {
    this.store.run('UPDATE provider_threads SET next_try_at = 0 WHERE next_try_at > 0');
    if (userId)
      this.store.run(`UPDATE provider_threads SET account = ? WHERE account IS NULL AND route = 'session'`, userId);
  }

  /** The ids of the threads whose deletion has been failing for some seconds at least. */
  undeletable(): string[] {
    const sql = `SELECT id FROM provider_threads WHERE state = 'retired' AND route = 'session' AND tries >= 3`;
    return this.store.all<Row>(sql).map(({ id }) => id);
  }

  forget(id: string): void {
    this.store.run('DELETE FROM provider_threads WHERE id = ?', id);
  }

  count(route: Route): number {
    const sql = 'SELECT count(*) AS count FROM provider_threads WHERE route = ?';
    return this.store.get<{ count: number }>(sql, route)?.count ?? 0;
  }
}
