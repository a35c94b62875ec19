import { SYSTEM_CLOCK } from '../base/clock.js';
import { BridgeError } from '../base/errors.js';
import { isBusy } from '../base/file-lock.js';

const RETRY_MS = { locked: 40, failing: 1000 };

export interface Write {
  work(): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
  /** Left out for a write that waits as long as it takes. */
  giveUpAt?: number;
  /** It waits for the event loop's next turn, so that it can share a commit with other writes. */
  isDeferred?: boolean;
}

/** A fault of the disk or the file, which may pass, as opposed to one of the write itself. */
export function isStoreFault(error: unknown): error is Error {
  const words = /locked|disk|malformed|corrupt|readonly|unable to open|not a database|no such table|out of memory/;
  return error instanceof Error && !(error instanceof BridgeError) && words.test(error.message);
}

/** Commits writes in the order in which they were asked for. A lock is waited out here, since the driver would block. */
export class WriteQueue {
  /** The last transaction met a fault of the disk or the file. */
  hasFailed = false;
  #waiting: Write[] = [];
  #state: 'idle' | 'draining' | 'blocked' = 'idle';

  constructor(private readonly transaction: (work: () => void) => void) {}

  get isEmpty(): boolean {
    return !this.#waiting.length;
  }

  /** Unless it is deferred or the database is blocked, the write is attempted before this returns. */
  add(write: Write): void {
    this.#waiting.push(write);
    if (this.#state !== 'idle') return;
    if (!write.isDeferred) this.#drain();
    else setImmediate(() => this.#state === 'idle' && this.#drain());
  }

  #drain(): void {
    this.#state = 'draining';
    while (!this.isEmpty) {
      // Deferred writes share the commit of the next urgent one.
      const urgent = this.#waiting.findIndex(({ isDeferred }) => !isDeferred);
      const batch = this.#waiting.slice(0, urgent === -1 ? undefined : urgent + 1);
      const results: unknown[] = [];
      try {
        this.transaction(() => batch.map(({ work }) => results.push(work())));
        this.hasFailed = false;
        for (const result of results) this.#waiting.shift()?.resolve(result);
      } catch (error) {
        if (isStoreFault(error)) {
          this.#retryLater(error);
          return;
        }
        // Only the write that threw fails. The rest of its batch was rolled back too, and is tried again.
        this.#waiting.splice(Math.min(results.length, batch.length - 1), 1)[0]?.reject(error);
      }
    }
    this.#state = 'idle';
  }

  #retryLater(fault: Error): void {
    const isLock = isBusy(fault);
    this.hasFailed ||= !isLock;
    const now = SYSTEM_CLOCK.awake();
    const givesUp = ({ giveUpAt }: Write): boolean => giveUpAt !== undefined && (!isLock || now >= giveUpAt);
    for (const write of this.#waiting.filter(givesUp)) write.reject(fault);
    this.#waiting = this.#waiting.filter((write) => !givesUp(write));
    this.#state = this.isEmpty ? 'idle' : 'blocked';
    if (!this.isEmpty) setTimeout(() => this.#drain(), isLock ? RETRY_MS.locked : RETRY_MS.failing);
  }
}
