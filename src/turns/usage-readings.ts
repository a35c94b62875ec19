import { SECOND } from '../base/time.js';
import type { TokenCounts } from '../conversation/conversation.js';
import type { Store } from '../store/store.js';

/** How long after a turn Hyperagent's figures for its thread may still lag or rise. */
export const SETTLED_AFTER_MS = 6 * SECOND;

interface TurnRow {
  id: number;
  ended_at: number | null;
  estimated: number;
}

/** Hyperagent reports usage by thread. This shares each reading out among the thread's turns, inside a write. */
export class UsageReadings {
  constructor(private readonly store: Store) {}

  /**
   * How often the thread's context has shrunk by half or more, which shows that Hyperagent has compacted it. Undefined
   * while its size is not known.
   */
  compactionsOf(threadId: string): number | undefined {
    const sql = 'SELECT compactions FROM thread_contexts WHERE id = ?';
    return this.store.get<{ compactions: number }>(sql, threadId)?.compactions;
  }

  /** Whether the latest reading is of the thread's last turn. Hyperagent may still show an earlier one. */
  isCurrent(threadId: string): boolean {
    const sql = 'SELECT estimated FROM turns WHERE thread_id = ? ORDER BY id DESC LIMIT 1';
    return this.store.get<{ estimated: number }>(sql, threadId)?.estimated === 0;
  }

  /** The size of the thread's context at its last reading. */
  contextOf(threadId: string): number | undefined {
    return this.store.get<{ tokens: number }>('SELECT tokens FROM thread_contexts WHERE id = ?', threadId)?.tokens;
  }

  /**
   * Hyperagent's counts are those of the thread's latest model call. They are booked only if that surely belongs to
   * our turn.
   */
  bookTokens(threadId: string, counts: TokenCounts, askedAt: number, isBaseline: boolean): void {
    const { store } = this;
    const reading = JSON.stringify(counts);
    const upsert = `INSERT INTO thread_contexts (id, tokens) VALUES (?1, ?2)
      ON CONFLICT DO UPDATE SET compactions = compactions + (2 * ?2 <= tokens), tokens = ?2 RETURNING booked`;
    const known = store.get<{ booked: string | null }>(upsert, threadId, counts.input);
    if (known?.booked === reading) return;
    const turn = isBaseline ? undefined : this.#turnOfNewCounts(threadId, askedAt);
    if (turn || isBaseline) store.run('UPDATE thread_contexts SET booked = ? WHERE id = ?', reading, threadId);
    if (!turn) return;
    const hasCache = counts.cacheRead !== undefined || counts.cacheWrite !== undefined;
    const cache = [counts.cacheRead, counts.cacheWrite].map((tokens) => (hasCache ? (tokens ?? 0) : null));
    const sql = `UPDATE turns SET input_tokens = ?, output_tokens = ?, cache_read_tokens = ?, cache_write_tokens = ?, estimated = 0
      WHERE id = ?`;
    store.run(sql, counts.input, counts.output, ...cache, turn.id);
  }

  #turnOfNewCounts(threadId: string, askedAt: number): TurnRow | undefined {
    const sql = 'SELECT id, ended_at, estimated FROM turns WHERE thread_id = ? ORDER BY id DESC LIMIT 3';
    const latest = this.store.all<TurnRow>(sql, threadId);
    const isNextUnderWay = latest[0]?.ended_at === null;
    const [turn, previous] = isNextUnderWay ? latest.slice(1) : latest;
    if (!turn?.ended_at || turn.ended_at > askedAt || (isNextUnderWay && !turn.estimated)) return undefined;
    // A reading can lag, and still show the previous turn's counts. That can be ruled out only if we have seen those.
    const mayLag = previous?.estimated && askedAt < turn.ended_at + SETTLED_AFTER_MS;
    return mayLag ? undefined : turn;
  }

  /**
   * Hyperagent reports only a thread's total cost. Its rise since the last reading is booked on the newest turn that has no
   * cost yet, and older ones count as included. If there is no such turn, the rise is ours only in a private thread.
   * Returns whether a turn still waits, as the total has not risen yet.
   */
  bookTotal(threadId: string, totalUsd: number, askedAt: number, isPrivate: boolean): boolean {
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
    if (!known && !isPrivate && !beganHere()) {
      // The first total of a browser's thread includes its earlier turns, so it is only a baseline.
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
    const last = lastOf(waiting) ?? (isPrivate ? lastOf('thread_id = ? AND ended_at <= ?') : undefined);
    // A rise that belongs to a turn still under way is left for the reading after that turn.
    const underWay = `thread_id = ? AND coalesce(ended_at > ?, outcome != 'reserved')`;
    if (last === undefined && lastOf(underWay) !== undefined) return false;
    noteTotal();
    if (last === undefined) return false;
    const booked = 'cost_usd = coalesce(cost_usd, 0) + ?, cost_included = 0, awaits_cost = 0';
    store.run(`UPDATE turns SET ${booked} WHERE id = ?`, rise, last);
    // The rise may cover the running turn too. That turn is flagged, so that it costs 0 if the total stays the same.
    store.run(`UPDATE turns SET cost_included = 1 WHERE ${underWay} AND cost_usd IS NULL`, threadId, askedAt);
    // A turn that was taken up again after a crash may have part of its cost already.
    const included = 'cost_included = (coalesce(cost_usd, 0) = 0), cost_usd = coalesce(cost_usd, 0), awaits_cost = 0';
    store.run(`UPDATE turns SET ${included} WHERE ${waiting}`, threadId, askedAt);
    return false;
  }

  /** Once a thread is deleted, neither the cost nor the text of its turns can be learned any more. */
  forgetThread(threadId: string): void {
    this.store.run('DELETE FROM thread_costs WHERE id = ?', threadId);
    this.store.run('DELETE FROM thread_contexts WHERE id = ?', threadId);
    this.store.run('UPDATE turns SET awaits_cost = 0, locator = NULL WHERE thread_id = ?', threadId);
  }
}
