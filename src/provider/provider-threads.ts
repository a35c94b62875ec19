import type { Clock } from '../base/clock.js';
import { LIMITS } from '../base/limits.js';
import { EMPTY_HISTORY } from '../conversation/fingerprint.js';
import { type Entry, lastReplyOf, type ThreadMemory } from '../conversation/thread-memory.js';
import type { Route, Thread } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import type { WhyNew } from '../turns/books.js';
import { SETTLED_AFTER_MS } from '../turns/usage-readings.js';
import type { Lease, ProviderThread } from './lease.js';
import { KEEP_MS } from './retry-policy.js';
import type { ThreadFate } from './settle.js';

/** How many histories of deleted threads are remembered, so that the books can say why one was sent again. */
const LOST_HISTORIES = 2000;

/** The threads from which a retry may still have to read its answer. */
const AWAITED = `SELECT thread_id FROM request_records AS request CROSS JOIN turns ON owner = request.id
  WHERE thread_id IS NOT NULL AND state != 'failed'`;

/** The worker of a busy thread that no request follows any more. The thread is kept for as long as a retry's answer. */
const NO_WORKER = 'none';

type ThreadToSave = Omit<ProviderThread, 'state' | 'worker' | 'usedAt'>;

interface Row {
  id: string;
  route: Route;
  session_id: string | null;
  account: string | null;
  tag: string;
  state: ProviderThread['state'];
  worker: string;
  used_at: number;
  request_id: string | null;
  /** The memory's first and last entries have columns of their own, by which a thread is found. */
  base: string | null;
  reply: string | null;
  reply_state: Entry['state'];
  memory: string | null;
  may_be_running: number;
  tries: number;
}

function threadOf({ id, route, session_id, account }: Row): Thread {
  return { id, route, sessionId: session_id ?? undefined, account: account ?? undefined };
}

function providerThreadOf(row: Row): ProviderThread {
  const { tag, state, worker, base, reply, reply_state } = row;
  const memory: ThreadMemory | undefined = row.memory ? JSON.parse(row.memory) : undefined;
  memory?.entries.unshift({ kind: 'history', state: 'live', hash: base });
  memory?.entries.push({ kind: 'reply', state: reply_state, hash: reply });
  return {
    thread: threadOf(row),
    tag,
    state,
    worker,
    usedAt: row.used_at,
    memory,
    requestId: row.request_id ?? undefined,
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
    return row && providerThreadOf(row);
  }

  /** Writes a thread that this process has just used. */
  save({ thread, tag, memory, requestId }: ThreadToSave, state: 'busy' | 'idle'): void {
    const reply = memory && lastReplyOf(memory);
    const row = {
      id: thread.id,
      route: thread.route,
      session_id: thread.sessionId,
      account: thread.account,
      tag,
      state,
      worker: this.workers.self,
      used_at: this.clock.now(),
      request_id: requestId,
      base: memory?.entries[0]?.hash,
      reply: reply?.hash,
      reply_state: reply?.state,
      memory: memory && JSON.stringify({ ...memory, entries: memory.entries.slice(1, -1) }),
    };
    this.store.insert('provider_threads', row, 'REPLACE');
  }

  occupy(id: string, worker: string = this.workers.self): void {
    const sql = `UPDATE provider_threads SET state = 'busy', worker = ?, used_at = ? WHERE id = ?`;
    this.store.run(sql, worker, this.clock.now(), id);
  }

  setSession({ id, sessionId }: Thread): void {
    this.store.run('UPDATE provider_threads SET session_id = ? WHERE id = ?', sessionId, id);
  }

  /** Ends a request's use of its thread. `why` is what the books will say if its history has to be sent again. */
  leave(lease: Lease, requestId: string | undefined, fate: ThreadFate, why?: WhyNew): void {
    const { thread, tag, memory, claimed } = lease;
    if (!thread || fate === 'untouched') return;
    if (fate === 'idle') this.save({ thread, tag, memory, requestId }, 'idle');
    else if (fate === 'restored' && claimed) this.save(claimed, 'idle');
    else if (fate === 'orphaned') this.occupy(thread.id, NO_WORKER);
    else {
      this.occupy(thread.id);
      this.retire(thread.id, fate === 'stopping');
      if (why) this.noteLost(memory.entries[0]?.hash ?? null, why);
    }
  }

  /**
   * The threads that have seen one of these histories, newest first. All conversations share the empty history, so
   * that matches only a thread whose last reply is not live, unless the client says that it `wasInterrupted`.
   */
  candidates(histories: string[], wasInterrupted: boolean): ProviderThread[] {
    // The inner query reads the index alone, which makes it several times faster.
    const sql = `WITH known AS (SELECT value FROM json_each(?3)) SELECT * FROM provider_threads WHERE id IN (
      SELECT id FROM provider_threads INDEXED BY live_threads WHERE state != 'retired'
      AND (reply IN known OR (base IN known AND (base != ?1 OR reply_state != 'live' OR ?2)))
    ) ORDER BY used_at DESC`;
    return this.store.all<Row>(sql, EMPTY_HISTORY, wasInterrupted, JSON.stringify(histories)).map(providerThreadOf);
  }

  markDelivered(id: string, requestId: string): void {
    const sql = `UPDATE provider_threads SET reply_state = 'live' WHERE id = ? AND request_id = ? AND reply_state = 'cut'`;
    this.store.run(sql, id, requestId);
  }

  /** The deletion waits until Hyperagent's figures for the last turn have settled, but an interrupt does not. */
  retire(id: string, mayBeRunning = false): void {
    const sql = `UPDATE provider_threads SET state = 'retired', may_be_running = ?1,
      next_try_at = iif(?1 OR memory IS NULL, 0, used_at + ?2) WHERE id = ?3`;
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
    return this.store.all<Row>(sql, this.workers.self).map(threadOf);
  }

  /** Retires idle threads that are overdue or too many, and busy ones that no live process or retry needs. */
  retireStale(usedUntil: number): void {
    const stale = this.store.all<Row>(
      `SELECT id, reply, base FROM provider_threads WHERE state = 'idle' AND (used_at <= ? OR id IN (
         SELECT id FROM provider_threads WHERE state = 'idle' ORDER BY used_at DESC LIMIT -1 OFFSET ${LIMITS.idleThreads}
       ))`,
      usedUntil,
    );
    for (const { id, reply, base } of stale) {
      this.retire(id);
      for (const history of [reply, base]) this.noteLost(history, 'thread_expired');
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
      .map((row) => ({ thread: threadOf(row), mayBeRunning: row.may_be_running > 0, tries: row.tries }));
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

  count(): number {
    return this.store.get<{ count: number }>('SELECT count(*) AS count FROM provider_threads')?.count ?? 0;
  }

  /** The sign-in route can't delete a thread. Only its id is kept, until cookies can. */
  leaveForCookies(id: string): void {
    this.store.insert('left_threads', { id }, 'REPLACE');
    this.forget(id);
  }

  /** Makes some of those due for deletion with the cookies. */
  takeUpLeft(): void {
    const left = this.store.all<Row>(
      'DELETE FROM left_threads WHERE id IN (SELECT id FROM left_threads LIMIT 100) RETURNING id',
    );
    // Once its turns have left the books, we could not tell whether the user has gone on in it.
    const isKnown = ({ id }: Row): unknown =>
      this.store.get('SELECT 1 FROM turns WHERE thread_id = ? AND locator IS NOT NULL', id);
    for (const { id } of left.filter(isKnown)) {
      this.save({ thread: { id, route: 'session' }, tag: '' }, 'busy');
      this.retire(id);
    }
  }

  countLeft(): number {
    return this.store.get<{ count: number }>('SELECT count(*) AS count FROM left_threads')?.count ?? 0;
  }
}
