import { Alarm, type Clock } from '../base/clock.js';
import { type Log, logFailure } from '../base/log.js';
import { MINUTE, SECOND, sleep } from '../base/time.js';
import type { Upstream } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Books } from '../turns/books.js';
import type { CostCollector } from '../turns/cost-collector.js';
import { type Ledger, type LedgerRow, threadOf } from './ledger.js';
import type { OpenRequests } from './open-requests.js';

const AT_ONCE = 32;
const LONGEST_WAIT_MS = 30 * MINUTE;
/** For what nothing announces: another service's death, or the time that passed in a sleep. */
const ROUND_MS = MINUTE;

export interface JanitorParts {
  store: Store;
  ledger: Ledger;
  openRequests: OpenRequests;
  books: Books;
  costs: CostCollector;
  upstream: Upstream;
  clock: Clock;
  log: Log;
}

/** Interrupts and deletes the threads that the provider is done with, and tries again until that works. */
export class Janitor {
  readonly #underWay = new Set<string>();
  readonly #alarm: Alarm;
  /** No retry will come and nobody will wait for a cost, as at an uninstall. */
  #isLastRound = false;

  constructor(
    private readonly parts: JanitorParts,
    private readonly idleSeconds: number,
  ) {
    this.#alarm = new Alarm(parts.clock, () => void this.#sweep());
  }

  /** Tries at once what had to be put off, as when the cookies of `userId` have come back. */
  hurry(userId?: string): void {
    this.parts.store.writeEventually(() => this.parts.ledger.hurry(userId));
    this.wake();
  }

  wake(withinMs = 0): void {
    this.#alarm.within(withinMs);
  }

  /** Ends once every deletion that is due has been tried. */
  async finish(isLastRound = false): Promise<void> {
    this.#alarm.stop();
    this.#isLastRound = isLastRound;
    for (await this.#sweep(); this.#underWay.size; await this.#sweep()) await sleep(50);
  }

  async #sweep(): Promise<void> {
    const { store, ledger, openRequests, clock, log } = this.parts;
    const idleMs = this.idleSeconds * SECOND;
    try {
      const nextAt = await store.write(() => {
        const nextExpiry = openRequests.expire(this.#isLastRound ? 0 : undefined);
        ledger.retireStale(clock.now() - idleMs);
        return Math.min(nextExpiry, ledger.nextDueAt(idleMs));
      });
      this.wake(Math.min(ROUND_MS, nextAt - clock.now()));
      for (const row of ledger.dueForDeletion()) {
        if (this.#underWay.size >= AT_ONCE && !row.may_be_running) break;
        if (this.#underWay.has(row.id)) continue;
        this.#underWay.add(row.id);
        void this.#delete(row).then(() => {
          this.#underWay.delete(row.id);
          this.wake(20);
        });
      }
    } catch (error) {
      logFailure(log, 'The threads could not be swept', error);
      this.wake(5 * SECOND);
    }
  }

  async #delete(row: LedgerRow): Promise<void> {
    const { store, ledger, books, costs, upstream, clock, log } = this.parts;
    const thread = threadOf(row);
    // A turn that is over refuses the interrupt, which is as good.
    if (row.may_be_running) await upstream.interrupt(thread).catch(() => {});
    await costs.beforeDeletion(thread, this.#isLastRound ? 3 * SECOND : undefined);
    try {
      await upstream.discard(thread);
      store.writeEventually(() => {
        books.forgetThread(row.id);
        ledger.forget(row.id);
      });
    } catch (error) {
      if (!row.tries) logFailure(log, `The thread ${row.id} will be deleted later`, error);
      const wait = this.#isLastRound ? LONGEST_WAIT_MS : Math.min(2 ** row.tries * SECOND, LONGEST_WAIT_MS);
      store.writeEventually(() => ledger.postpone(row.id, clock.now() + wait));
    }
  }
}
