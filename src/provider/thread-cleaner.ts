import { Alarm, type Clock } from '../base/clock.js';
import { type Log, logFailure } from '../base/log.js';
import { backoffMs } from '../base/retry.js';
import { MINUTE, SECOND, sleep } from '../base/time.js';
import { isTransient } from '../hyperagent/failures.js';
import type { Router } from '../hyperagent/router.js';
import type { RouteChooser } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Books } from '../turns/books.js';
import type { CostCollector } from '../turns/cost-collector.js';
import { SETTLED_AFTER_MS, type UsageReadings } from '../turns/usage-readings.js';
import type { ProviderThreads } from './provider-threads.js';

const AT_ONCE = 32;
const LONGEST_WAIT_MS = 30 * MINUTE;
/** Nothing wakes the cleaner when another service dies or the computer wakes, so it also sweeps this often. */
const SWEEP_MS = MINUTE;
/** Threads that fall due close together share a sweep. */
const BATCH_MS = 500;

export interface CleanerDeps {
  store: Store;
  providerThreads: ProviderThreads;
  books: Books;
  readings: UsageReadings;
  costs: CostCollector;
  upstream: Router;
  accountStatus: RouteChooser & { session(): string };
  clock: Clock;
  log: Log;
}

type Deletion = ReturnType<ProviderThreads['dueForDeletion']>[number];

/** Interrupts and deletes the threads that the provider is done with, and tries again until that works. */
export class ThreadCleaner {
  readonly #underWay = new Set<string>();
  readonly #alarm: Alarm;
  /** The process is about to exit, so nothing is put off or waited for long. */
  #isFinishing = false;

  constructor(
    private readonly deps: CleanerDeps,
    private readonly idleSeconds: number,
  ) {
    this.#alarm = new Alarm(deps.clock, () => void this.#sweep());
  }

  /** Retries the postponed deletions at once, for example when the cookies of `userId` work again. */
  retryDeletionsNow(userId?: string): void {
    void this.deps.store.writeEventually(() => this.deps.providerThreads.retryDeletionsNow(userId));
    this.wake();
  }

  wake(withinMs = 0): void {
    this.#alarm.within(withinMs);
  }

  /** Ends once the deletion of every retired thread has been tried. */
  async finish(): Promise<void> {
    this.#alarm.stop();
    this.#isFinishing = true;
    await this.#sweep();
    this.retryDeletionsNow();
    await this.#sweep();
    while (this.#underWay.size) {
      await sleep(50);
      await this.#sweep();
    }
  }

  async #sweep(): Promise<void> {
    const { store, providerThreads, accountStatus, clock, log } = this.deps;
    const idleMs = this.idleSeconds * SECOND;
    try {
      await store.write(() => providerThreads.retireStale(clock.now() - idleMs));
      const takesUpLeft =
        providerThreads.countLeft() && accountStatus.route() === 'session' && accountStatus.session() === 'valid';
      if (takesUpLeft) await store.write(() => providerThreads.takeUpLeft());
      this.wake(Math.max(BATCH_MS, Math.min(SWEEP_MS, providerThreads.nextDueAt(idleMs) - clock.now())));
      const due = providerThreads.dueForDeletion();
      for (const deletion of due) {
        const { id } = deletion.thread;
        if (this.#underWay.size >= AT_ONCE && !deletion.mayBeRunning) break;
        if (this.#underWay.has(id)) continue;
        this.#underWay.add(id);
        void this.#delete(deletion).then(() => {
          this.#underWay.delete(id);
          this.wake(due.length > AT_ONCE ? 20 : BATCH_MS);
        });
      }
    } catch (error) {
      logFailure(log, 'The threads could not be swept', error);
      this.wake(5 * SECOND);
    }
  }

  async #delete({ thread, mayBeRunning, tries }: Deletion): Promise<void> {
    const { store, providerThreads, books, readings, costs, upstream, clock, log } = this.deps;
    const postpone = (ms: number, hasFailed: boolean): Promise<void> =>
      store.writeEventually(() =>
        providerThreads.postpone(thread.id, clock.now() + ms, { hasFailed, mayBeRunning: mayBeRunning && hasFailed }),
      );
    if (thread.route === 'official') return store.writeEventually(() => providerThreads.leaveForCookies(thread.id));
    try {
      const last = books.lastIn(thread.id);
      const locator = last?.locator;
      // A look that keeps failing must not keep the user's prompts at Hyperagent for ever.
      const orNot = (error: unknown): boolean | Promise<never> =>
        !mayBeRunning && tries < 3 && isTransient(error) && Promise.reject(error);
      const isUsers = locator !== undefined && (await upstream.isTakenOver(thread, locator).catch(orNot));
      if (mayBeRunning && !isUsers) {
        // A turn that is over refuses the interrupt, which is as good.
        const interruption = await upstream.interrupt(thread);
        if ('error' in interruption && isTransient(interruption.error)) throw interruption.error;
        return await postpone(this.#isFinishing ? 0 : SETTLED_AFTER_MS, false);
      }
      if (isUsers) log.info(`The thread ${thread.id} is kept, since somebody has written to it in the browser`);
      else {
        await costs.beforeDeletion(thread, this.#isFinishing ? 3 * SECOND : undefined);
        // The last chance to learn whether a message that was sent in an outage ever arrived.
        const stored =
          last?.wasAccepted === false && (await upstream.storedTurn(thread, last.locator).catch(() => undefined));
        if (stored && stored.status === 'missing') void store.defer(() => books.markNotSent(last.id));
        await upstream.session.discard(thread);
      }
      await store.writeEventually(() => {
        readings.forgetThread(thread.id);
        providerThreads.forget(thread.id);
      });
    } catch (error) {
      if (!tries) logFailure(log, `The thread ${thread.id} will be deleted later`, error);
      await postpone(this.#isFinishing ? LONGEST_WAIT_MS : backoffMs(tries, SECOND, LONGEST_WAIT_MS), true);
    }
  }
}
