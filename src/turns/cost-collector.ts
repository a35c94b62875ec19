import { Alarm, type Clock, pause } from '../base/clock.js';
import { backoffMs } from '../base/retry.js';
import { DAY, MINUTE, SECOND, within } from '../base/time.js';
import type { TokenCounts } from '../conversation/conversation.js';
import { isTransient } from '../hyperagent/failures.js';
import type { Thread, Upstream } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Books } from './books.js';
import { type Budget, CALCULATING_MS } from './budget.js';
import { SETTLED_AFTER_MS, type UsageReadings } from './usage-readings.js';

const SWEEP_MS = 10 * MINUTE;
const MOST_FAULTS = 5;
/** The longest that a message waits for its thread's cost so far. */
const BASELINE_MS = 2 * SECOND;

interface Deps {
  store: Store;
  books: Books;
  readings: UsageReadings;
  budget: Budget;
  upstream: Upstream;
  clock: Clock;
}

interface Poll {
  /** Nobody else writes to the thread, so all that it costs is ours. */
  isPrivate: boolean;
  timeoutMs: number;
  /** A reading taken before our turn. Its token counts are booked on no turn. */
  isBaseline?: boolean;
  /** The turn that has just ended. */
  turn?: { id: number; onCounts(counts: TokenCounts | undefined): void };
}

/** `unpriced`: the total has not risen yet. `unavailable`: Hyperagent tells no cost. */
type CostState = 'priced' | 'unpriced' | 'calculating' | 'unavailable';

/** Polls Hyperagent for the cost of each ended turn, and books it. No promise here rejects. */
export class CostCollector {
  /** The newest poll of each thread. An older one gives way to it. */
  readonly #polls = new Map<string, Poll>();
  readonly #calls = new Set<Promise<unknown>>();
  readonly #sweepAlarm: Alarm;
  #isStopped = false;

  constructor(private readonly deps: Deps) {
    this.#sweepAlarm = new Alarm(deps.clock, () => this.sweep());
  }

  /** Returns Hyperagent's counts for the turn that has just ended, if its first reading has them. */
  afterTurn(id: number, thread: Thread, isPrivate: boolean): Promise<TokenCounts | undefined> {
    return new Promise((onCounts) => {
      const poll = this.#poll(thread, { isPrivate, timeoutMs: CALCULATING_MS, turn: { id, onCounts } });
      void poll.then(() => onCounts(undefined));
    });
  }

  /**
   * Reads what the user's thread has cost so far, so that turns from the browser are not booked as ours.
   * It is skipped while our previous turn's cost is still polled, since a rise may be that turn's.
   */
  async beforeTurn(thread: Thread): Promise<void> {
    if (this.#polls.get(thread.id)?.turn) return;
    await within(BASELINE_MS, this.#poll(thread, { isPrivate: false, timeoutMs: BASELINE_MS, isBaseline: true }));
  }

  beforeDeletion(thread: Thread, timeoutMs: number = CALCULATING_MS): Promise<void> {
    return this.#poll(thread, { isPrivate: true, timeoutMs });
  }

  /** Closes the turns of dead processes and fetches the missing costs, now and every 10 minutes. */
  sweep(): void {
    const { store, books, clock } = this.deps;
    this.#sweepAlarm.within(SWEEP_MS);
    const unpriced = store.write(() => {
      books.closeOrphans();
      books.prune();
      return books.threadsAwaitingCost(clock.now() - 7 * DAY);
    });
    const poll = (thread: Thread): unknown =>
      this.#polls.has(thread.id) || this.#poll(thread, { isPrivate: false, timeoutMs: CALCULATING_MS });
    unpriced.then((threads) => threads.map(poll)).catch(() => this.#sweepAlarm.within(MINUTE));
  }

  /** Ends once the calls that are on their way have been booked. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#sweepAlarm.stop();
    await Promise.allSettled(this.#calls);
  }

  async #poll(thread: Thread, poll: Poll): Promise<void> {
    const { clock } = this.deps;
    const { turn } = poll;
    const startedAt = clock.awake();
    let { isPrivate } = poll;
    let faults = 0;
    this.#polls.set(thread.id, poll);
    for (let attempt = 0; this.#polls.get(thread.id) === poll && !this.#isStopped; attempt++) {
      const call = this.#read(thread, { ...poll, isPrivate });
      this.#calls.add(call);
      const outcome = await call.catch(
        (error): CostState => (isTransient(error) && ++faults < MOST_FAULTS ? 'calculating' : 'unavailable'),
      );
      this.#calls.delete(call);
      const age = clock.awake() - startedAt;

      let wait: number | undefined;
      if (outcome === 'calculating') wait = backoffMs(attempt, 50, 4 * SECOND);
      else if (turn && outcome === 'unpriced') wait = backoffMs(attempt, SECOND, 4 * SECOND);
      else if (turn && outcome === 'priced' && age < SETTLED_AFTER_MS) wait = SETTLED_AFTER_MS - age;
      // A total can still rise after it was read. A rise this soon after our turn is ours, even in a shared thread.
      if (outcome === 'priced') isPrivate = true;
      if (wait === undefined || age >= poll.timeoutMs) break;
      await pause(clock, wait);
    }
    if (this.#polls.get(thread.id) === poll) this.#polls.delete(thread.id);
  }

  async #read(thread: Thread, { isPrivate, isBaseline = false, turn }: Poll): Promise<CostState> {
    const { store, books, readings, budget, upstream, clock } = this.deps;
    const askedAt = clock.now();
    const usage = await upstream.usage(thread);
    if (usage === 'calculating') return usage;
    const { tokens, totalUsd } = usage;
    let outcome: CostState = totalUsd === undefined ? 'unavailable' : 'priced';
    if (!tokens && totalUsd === undefined) return outcome;
    // The write runs at once, unless the database is locked. The turn then counts as priced, and is read once more.
    void store.writeEventually(() => {
      if (tokens) readings.bookTokens(thread.id, tokens, askedAt, isBaseline);
      if (totalUsd !== undefined && readings.bookTotal(thread.id, totalUsd, askedAt, isPrivate)) outcome = 'unpriced';
      budget.announceCaps();
      turn?.onCounts(books.countsOf(turn.id));
    });
    return outcome;
  }
}
