import { type Log, logFailure } from '../base/log.js';
import { MINUTE, SECOND, sleep } from '../base/time.js';
import type { Upstream } from '../hyperagent/upstream.js';
import type { UsageMeter } from '../turns/books.js';
import { type Ledger, type RetiredRow, threadOf } from './ledger.js';

const AT_ONCE = 16;
const LONGEST_WAIT_MS = 30 * MINUTE;

/** Interrupts and deletes the threads that the provider is done with, and tries again until that works. */
export class Janitor {
  readonly #underWay = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #soon: NodeJS.Immediate | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly upstream: Upstream,
    private readonly meter: UsageMeter,
    private readonly idleSeconds: number,
    private readonly log: Log,
  ) {}

  start(): void {
    this.ledger.hurry();
    this.#timer = setInterval(() => this.#sweep(), SECOND);
    this.wake();
  }

  /** Sweeps soon, after the reply in hand has gone out. */
  wake(): void {
    this.#soon ??= setImmediate(() => {
      this.#soon = undefined;
      this.#sweep();
    });
  }

  /** Ends once every deletion that is due has been tried. */
  async finish(): Promise<void> {
    clearInterval(this.#timer);
    for (this.#sweep(); this.#underWay.size || this.#soon; ) await sleep(20);
  }

  #sweep(): void {
    try {
      this.ledger.retireStale(Date.now() - this.idleSeconds * SECOND);
      for (const row of this.ledger.dueForDeletion()) {
        if (this.#underWay.size >= AT_ONCE && !row.may_be_running) break;
        if (this.#underWay.has(row.id)) continue;
        this.#underWay.add(row.id);
        this.#delete(row)
          .then(() => this.wake())
          .catch((error) => logFailure(this.log, 'The thread ledger failed', error))
          .finally(() => this.#underWay.delete(row.id));
      }
    } catch (error) {
      logFailure(this.log, 'The thread ledger failed', error);
    }
  }

  async #delete(row: RetiredRow): Promise<void> {
    const thread = threadOf(row);
    // A turn that is over refuses the interrupt, which is as good.
    if (row.may_be_running) await this.upstream.interrupt(thread).catch(() => {});
    await this.meter.settled(thread);
    try {
      await this.upstream.discard(thread);
    } catch (error) {
      if (!row.tries) logFailure(this.log, `The thread ${row.id} will be deleted later`, error);
      return this.ledger.postpone(row.id, Date.now() + Math.min(2 ** row.tries * SECOND, LONGEST_WAIT_MS));
    }
    this.ledger.forget(row.id);
  }
}
