import { type Log, logFailure } from '../base/log.js';
import { SECOND, withDeadline, within } from '../base/time.js';
import type { TokenCounts } from '../conversation/conversation.js';
import type { ReportedUsage, Thread, Upstream } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';

/** How long a reply waits for Hyperagent's counts, and how long the books do. */
const WAIT_MS = { reply: 300, books: 4 * SECOND };

/** What one completion or run has spent. */
export interface Spending {
  model: string;
  thread: Thread | undefined;
  /** Our estimate for each turn that may have been billed. */
  turns: TokenCounts[];
  /** Whether the last turn ran to its end, so that Hyperagent's latest counts are its own. */
  complete: boolean;
  savedTokens?: number;
  /** The thread has costs from before, which are not ours to count. */
  hasForeignPast?: boolean;
}

export interface UsageRow {
  day: string;
  model: string;
  turns: number;
  repairs: number;
  estimated_turns: number;
  input_tokens: number;
  output_tokens: number;
  saved_tokens: number;
  cost_usd: number | null;
}

/** The books, by local day and model. */
export class UsageMeter {
  readonly #open = new Map<Promise<unknown>, string | undefined>();

  constructor(
    private readonly store: Store,
    private readonly upstream: Upstream,
    private readonly log: Log,
  ) {}

  /** Books the spending, and gives Hyperagent's counts for the last turn if they come soon. It never rejects. */
  record(spending: Spending): Promise<TokenCounts | undefined> {
    const { store } = this;
    const { thread } = spending;
    const asked = thread && withDeadline(WAIT_MS.books, undefined, (signal) => this.upstream.usage(thread, signal));
    const reported = Promise.resolve(asked).catch(() => undefined);
    const booked = reported
      .then((usage) => store.withoutWaitingForDisk(() => store.transaction(() => this.#book(spending, usage))))
      .catch((error) => logFailure(this.log, 'Usage could not be recorded', error))
      .finally(() => this.#open.delete(booked));
    this.#open.set(booked, thread?.id);
    return within(WAIT_MS.reply, reported).then((usage) => countedTokens(usage));
  }

  /** Ends once the spending on one thread, or on all, is in the books. */
  async settled(thread?: Thread): Promise<void> {
    await Promise.all([...this.#open].filter(([, id]) => !thread || id === thread.id).map(([booked]) => booked));
  }

  lastDays(days: number): UsageRow[] {
    if (!this.store.exists()) return [];
    return this.store.all(
      `SELECT * FROM usage WHERE day > date('now', 'localtime', ?) ORDER BY day, model`,
      `-${days} days`,
    );
  }

  #book(spending: Spending, usage: ReportedUsage | undefined): void {
    const counted = spending.complete ? countedTokens(usage) : undefined;
    const turns = counted ? spending.turns.with(-1, counted) : spending.turns;
    const total = (side: keyof TokenCounts): number => turns.reduce((sum, turn) => sum + turn[side], 0);
    this.store.run(
      `INSERT INTO usage VALUES (date('now', 'localtime'), ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
         turns = turns + excluded.turns, repairs = repairs + excluded.repairs,
         estimated_turns = estimated_turns + excluded.estimated_turns,
         input_tokens = input_tokens + excluded.input_tokens, output_tokens = output_tokens + excluded.output_tokens,
         saved_tokens = saved_tokens + excluded.saved_tokens,
         cost_usd = coalesce(cost_usd + excluded.cost_usd, cost_usd, excluded.cost_usd)`,
      spending.model,
      turns.length,
      turns.length - 1,
      turns.length - (counted ? 1 : 0),
      total('input'),
      total('output'),
      spending.savedTokens ?? 0,
      this.#newCost(spending, usage?.totalUsd),
    );
  }

  /** Hyperagent reports a thread's total, so a turn's cost is the rise since we last looked. */
  #newCost({ thread, hasForeignPast }: Spending, totalUsd: number | undefined): number | null {
    if (!thread || totalUsd === undefined) return null;
    const known = this.store.get<{ total_usd: number }>('SELECT total_usd FROM thread_costs WHERE id = ?', thread.id);
    const before = known?.total_usd ?? 0;
    this.store.run('INSERT OR REPLACE INTO thread_costs VALUES (?, ?)', thread.id, Math.max(totalUsd, before));
    return hasForeignPast && !known ? null : Math.max(0, totalUsd - before);
  }
}

/** Zeros mean that nothing has been captured yet. */
function countedTokens(usage: ReportedUsage | undefined): TokenCounts | undefined {
  return usage?.tokens?.input || usage?.tokens?.output ? usage.tokens : undefined;
}
