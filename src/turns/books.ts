import type { Clock } from '../base/clock.js';
import { DAY } from '../base/time.js';
import type { ReportedUsage, Route, Thread } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';

const KEEP_ROWS_MS = 90 * DAY;

export type TurnKind = 'completion' | 'repair' | 'chat' | 'run' | 'catalog';

/** `unsure`: the message may or may not have arrived. `cut_off`: it did, and its process died before the answer. */
export type Outcome = 'completed' | 'recovered' | 'failed' | 'interrupted' | 'unsure' | 'cut_off';

export type WhyNew =
  'first_message' | 'reuse_off' | 'no_matching_thread' | 'tag_in_message' | 'thread_gone' | 'credentials_changed';

/** What is known of a turn before it is sent. */
export interface Entry {
  model: string;
  effort: string;
  client: string;
  kind: TurnKind;
  route: Route;
  thread: Thread | undefined;
  /** Left out if the thread has had a turn before. */
  whyNew: WhyNew | undefined;
  inputTokens: number;
}

/** One row for each billed turn, with no text. Triggers keep the day's totals in step. Changes go inside a write. */
export class Books {
  constructor(
    private readonly store: Store,
    private readonly workers: Workers,
    private readonly clock: Clock,
  ) {}

  open({ model, effort, client, kind, route, thread, whyNew, inputTokens }: Entry): number {
    const now = this.clock.now();
    const row = this.store.get<{ id: number }>(
      `INSERT INTO turns
       (started_at, day, worker, model, effort, client, kind, route, thread_id, account, why_new, input_tokens, outcome)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'sending') RETURNING id`,
      ...[now, localDay(now), this.workers.self, model, route === 'official' ? 'agent' : effort, client, kind, route],
      ...[thread?.id ?? null, thread?.account ?? null, whyNew ?? null, inputTokens],
    );
    return (row as { id: number }).id;
  }

  /** For a message that is known not to have been taken. */
  withdraw(id: number): void {
    this.store.run(`DELETE FROM turns WHERE id = ? AND outcome = 'sending'`, id);
  }

  markTaken(id: number, thread: Thread | undefined): void {
    const sql = `UPDATE turns SET outcome = 'running', thread_id = ? WHERE id = ? AND ended_at IS NULL`;
    this.store.run(sql, thread?.id ?? null, id);
  }

  /** Takes over a turn that another process left unfinished. Gives whether its message is known to have arrived. */
  reopen(id: number): boolean {
    this.store.run(
      `UPDATE turns SET worker = ?, ended_at = NULL, outcome = iif(outcome IN ('sending', 'unsure'), 'sending', 'running')
       WHERE id = ? AND (ended_at IS NULL OR outcome IN ('unsure', 'cut_off'))`,
      this.workers.self,
      id,
    );
    return !this.store.get(`SELECT 1 FROM turns WHERE id = ? AND outcome = 'sending'`, id);
  }

  close(id: number, end: { outcome: Outcome; at: number; outputTokens: number; savedTokens: number }): void {
    this.store.run(
      `UPDATE turns SET outcome = ?, ended_at = ?, output_tokens = ?, saved_tokens = ?, awaits_cost = (route = 'session')
       WHERE id = ? AND ended_at IS NULL`,
      ...[end.outcome, end.at, end.outputTokens, end.savedTokens, id],
    );
  }

  /** A retry got this turn's answer, where it would have paid for another. */
  countJoin(id: number): void {
    this.store.run('UPDATE turns SET joins = joins + 1 WHERE id = ?', id);
  }

  /** Ends the rows of processes that have died, and drops those that are old. */
  tidy(): void {
    const now = this.clock.now();
    for (const { worker } of this.store.all<{ worker: string }>(
      'SELECT DISTINCT worker FROM turns WHERE ended_at IS NULL',
    )) {
      if (this.workers.isAlive(worker)) continue;
      this.store.run(
        `UPDATE turns SET outcome = iif(outcome = 'sending', 'unsure', 'cut_off'), ended_at = ?,
         awaits_cost = (route = 'session') WHERE ended_at IS NULL AND worker = ?`,
        now,
        worker,
      );
    }
    // Ids rise with time, so this reads only the rows that go.
    const firstKept = 'SELECT id FROM turns WHERE started_at >= ? ORDER BY id LIMIT 1';
    this.store.run(`DELETE FROM turns WHERE id < coalesce((${firstKept}), 1e18)`, now - KEEP_ROWS_MS);
  }

  /** The threads of turns that ended since `time` and still have no cost. */
  threadsOwingCost(time: number): Thread[] {
    const sql = `SELECT DISTINCT thread_id, account FROM turns
      WHERE awaits_cost = 1 AND cost_usd IS NULL AND ended_at > ? AND thread_id IS NOT NULL LIMIT 100`;
    const rows = this.store.all<{ thread_id: string; account: string | null }>(sql, time);
    return rows.map(({ thread_id, account }) => ({ id: thread_id, route: 'session', account: account ?? undefined }));
  }

  /** Hyperagent's counts are those of a thread's latest turn, so they replace the estimate of no other. */
  bookTokens(threadId: string, { input, output }: NonNullable<ReportedUsage['tokens']>, askedAt: number): void {
    this.store.run(
      `UPDATE turns SET input_tokens = ?, output_tokens = ?, estimated = 0
       WHERE id = (SELECT max(id) FROM turns WHERE thread_id = ?)
       AND ended_at <= ? AND estimated = 1 AND outcome IN ('completed', 'recovered')`,
      ...[input, output, threadId, askedAt],
    );
  }

  /**
   * Hyperagent tells a thread's running total. Its rise goes on the last of the turns that wait for a cost, and the
   * others count as included. With none waiting, it is ours only in a thread that nobody else uses.
   * Gives whether a turn still waits, as the total has not risen yet.
   */
  bookTotal(threadId: string, totalUsd: number, askedAt: number, isOursAlone: boolean): boolean {
    const { store } = this;
    const known = store.get<{ total_usd: number }>('SELECT total_usd FROM thread_costs WHERE id = ?', threadId);
    const rise = totalUsd - (known?.total_usd ?? 0);
    const noteTotal = (): unknown => store.run('INSERT OR REPLACE INTO thread_costs VALUES (?, ?)', threadId, totalUsd);
    const waiting = 'thread_id = ? AND awaits_cost = 1 AND ended_at <= ?';
    const lastOf = (condition: string): number | undefined =>
      store.get<{ id: number }>(`SELECT id FROM turns WHERE ${condition} ORDER BY id DESC LIMIT 1`, threadId, askedAt)
        ?.id;

    const beganHere = (): boolean =>
      !!store.get('SELECT 1 FROM turns WHERE thread_id = ? AND why_new IS NOT NULL', threadId);
    if (!known && !isOursAlone && !beganHere()) {
      // The total has a past in it that can't be told from our turns.
      noteTotal();
      store.run(`UPDATE turns SET awaits_cost = 0 WHERE ${waiting}`, threadId, askedAt);
      return false;
    }
    if (rise <= 0) {
      if (!known) noteTotal();
      store.run(
        `UPDATE turns SET cost_usd = 0 WHERE ${waiting} AND cost_included AND cost_usd IS NULL`,
        threadId,
        askedAt,
      );
      return lastOf(waiting) !== undefined;
    }
    const last = lastOf(waiting) ?? (isOursAlone ? lastOf('thread_id = ? AND ended_at <= ?') : undefined);
    // A rise that belongs to a turn still under way is left for the look after that turn.
    const underWay = 'thread_id = ? AND coalesce(ended_at > ?, 1)';
    if (last === undefined && lastOf(underWay) !== undefined) return false;
    noteTotal();
    if (last === undefined) return false;
    const booked = 'cost_usd = coalesce(cost_usd, 0) + ?, cost_included = 0, awaits_cost = 0';
    store.run(`UPDATE turns SET ${booked} WHERE id = ?`, rise, last);
    // The rise may hold the cost of the next turn too, which then counts as included if no other rise follows.
    store.run(`UPDATE turns SET cost_included = 1 WHERE ${underWay} AND cost_usd IS NULL`, threadId, askedAt);
    // A turn that was taken up again after a crash may have part of its cost already.
    const included = 'cost_included = (coalesce(cost_usd, 0) = 0), cost_usd = coalesce(cost_usd, 0), awaits_cost = 0';
    store.run(`UPDATE turns SET ${included} WHERE ${waiting}`, threadId, askedAt);
    return false;
  }

  /** Once a thread is deleted, no cost of its turns can be learned any more. */
  forgetThread(threadId: string): void {
    this.store.run('DELETE FROM thread_costs WHERE id = ?', threadId);
    this.store.run('UPDATE turns SET awaits_cost = 0 WHERE thread_id = ? AND awaits_cost = 1', threadId);
  }
}

/** As YYYY-MM-DD, in this computer's time zone. */
export function localDay(time: number, daysBefore = 0): string {
  const date = new Date(time);
  return new Date(Date.UTC(date.getFullYear(), date.getMonth(), date.getDate() - daysBefore))
    .toISOString()
    .slice(0, 10);
}
