import { Alarm, type Clock, pause } from '../base/clock.js';
import { DAY, MINUTE, SECOND } from '../base/time.js';
import { isTransient } from '../hyperagent/failures.js';
import type { ReportedUsage, Thread, Upstream } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Books } from './books.js';
import type { Budget } from './budget.js';

/** How long Hyperagent is known to go on calculating. */
const PATIENCE_MS = 60 * SECOND;
const SWEEP_MS = 10 * MINUTE;
const MOST_FAULTS = 5;

type Tokens = ReportedUsage['tokens'];

interface Parts {
  store: Store;
  books: Books;
  budget: Budget;
  upstream: Upstream;
  clock: Clock;
}

interface Inquiry {
  /** The thread is the provider's, so all that it costs is ours. */
  isOursAlone: boolean;
  patienceMs: number;
  /** Goes on asking while the total has not risen. */
  awaitsRise?: boolean;
  onReport?(tokens: Tokens): void;
}

/** Asks Hyperagent what turns have cost, until it knows, and books that. Nothing here rejects. */
export class CostCollector {
  /** The newest inquiry into each thread. An older one gives way to it. */
  readonly #inquiries = new Map<string, Inquiry>();
  readonly #calls = new Set<Promise<unknown>>();
  readonly #sweepAlarm: Alarm;
  #isStopped = false;

  constructor(private readonly parts: Parts) {
    this.#sweepAlarm = new Alarm(parts.clock, () => this.sweep());
  }

  /** Gives Hyperagent's counts for the turn that has just ended, as soon as it has them. The cost may come later. */
  afterTurn(thread: Thread, isOursAlone: boolean): Promise<Tokens> {
    return new Promise((onReport) => {
      void this.#inquire(thread, { isOursAlone, patienceMs: PATIENCE_MS, awaitsRise: true, onReport }).then(() =>
        onReport(undefined),
      );
    });
  }

  /** What the user's thread has cost so far, in the browser too, is not this turn's cost. */
  beforeTurn(thread: Thread): Promise<void> {
    return this.#inquire(thread, { isOursAlone: false, patienceMs: 0 });
  }

  beforeDeletion(thread: Thread, patienceMs: number = PATIENCE_MS): Promise<void> {
    return this.#inquire(thread, { isOursAlone: true, patienceMs });
  }

  /** Takes up what a restart or a long wait has left open, now and from time to time. */
  sweep(): void {
    const { store, books, clock } = this.parts;
    this.#sweepAlarm.within(SWEEP_MS);
    const owing = store.write(() => {
      books.tidy();
      return books.threadsOwingCost(clock.now() - 7 * DAY);
    });
    const inquire = (thread: Thread): unknown =>
      this.#inquiries.has(thread.id) || this.#inquire(thread, { isOursAlone: false, patienceMs: PATIENCE_MS });
    owing.then((threads) => threads.map(inquire)).catch(() => this.#sweepAlarm.within(MINUTE));
  }

  /** Ends once the calls that are on their way have been booked. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#sweepAlarm.stop();
    await Promise.allSettled(this.#calls);
  }

  async #inquire(thread: Thread, inquiry: Inquiry): Promise<void> {
    const { clock } = this.parts;
    const end = clock.now() + inquiry.patienceMs;
    const isCurrent = (): boolean => this.#inquiries.get(thread.id) === inquiry;
    this.#inquiries.set(thread.id, inquiry);
    for (let [wait, faults] = [50, 0]; isCurrent() && !this.#isStopped; wait = Math.min(2 * wait, 4 * SECOND)) {
      const call = this.#ask(thread, inquiry);
      this.#calls.add(call);
      const state = await call.catch((error) =>
        isTransient(error) && ++faults < MOST_FAULTS ? 'calculating' : 'settled',
      );
      this.#calls.delete(call);
      if (state === 'settled' || clock.now() >= end) break;
      await pause(clock, state === 'unrisen' ? Math.max(2 * wait, SECOND) : wait);
    }
    if (isCurrent()) this.#inquiries.delete(thread.id);
  }

  async #ask(thread: Thread, inquiry: Inquiry): Promise<'settled' | 'calculating' | 'unrisen'> {
    const { store, books, budget, upstream, clock } = this.parts;
    const askedAt = clock.now();
    const usage = await upstream.usage(thread);
    if (usage === 'calculating') return usage;
    const { totalUsd } = usage;
    // Zeros mean that nothing has been captured yet.
    const tokens = usage.tokens?.input || usage.tokens?.output ? usage.tokens : undefined;
    let stillWaits = false;
    if (tokens || totalUsd !== undefined) {
      store.writeEventually(() => {
        if (tokens) books.bookTokens(thread.id, tokens, askedAt);
        if (totalUsd !== undefined) stillWaits = books.bookTotal(thread.id, totalUsd, askedAt, inquiry.isOursAlone);
        budget.review();
      });
    }
    inquiry.onReport?.(tokens);
    return stillWaits && inquiry.awaitsRise ? 'unrisen' : 'settled';
  }
}
