import { BridgeError } from '../base/errors.js';
import { isBusy } from '../base/file-lock.js';

const RETRY_MS = { locked: 40, failing: 1000 };

interface Waiting {
  attempt(): void;
  /** Left out for a write that waits as long as it takes. */
  giveUpAt?: number;
  reject(error: unknown): void;
}

/** A fault of the disk or the file, which may pass, as opposed to one of the write itself. */
export function isStoreFault(error: unknown): error is Error {
  const words = /locked|disk|malformed|corrupt|readonly|unable to open|not a database|no such table|out of memory/;
  return error instanceof Error && !(error instanceof BridgeError) && words.test(error.message);
}

/** Writes in the order in which they were asked for. A lock is waited out here, and not in the driver. */
export class WriteQueue {
  #waiting: Waiting[] = [];
  #timer: NodeJS.Timeout | undefined;
  #isDraining = false;

  get isEmpty(): boolean {
    return !this.#waiting.length;
  }

  /** With nothing ahead of it, the write is attempted before this returns. */
  add(write: Waiting): void {
    this.#waiting.push(write);
    if (!this.#timer) this.#drain();
  }

  #drain(): void {
    if (this.#isDraining) return;
    this.#isDraining = true;
    this.#timer = undefined;
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      try {
        next.attempt();
      } catch (error) {
        if (isStoreFault(error)) {
          this.#holdUp(error);
          break;
        }
        next.reject(error);
      }
      this.#waiting.shift();
    }
    this.#isDraining = false;
  }

  #holdUp(fault: Error): void {
    const isLock = isBusy(fault);
    const givesUp = ({ giveUpAt }: Waiting): boolean => giveUpAt !== undefined && (!isLock || Date.now() >= giveUpAt);
    this.#waiting = this.#waiting.filter((write) => !givesUp(write) || void write.reject(fault));
    if (!this.isEmpty) this.#timer = setTimeout(() => this.#drain(), isLock ? RETRY_MS.locked : RETRY_MS.failing);
  }
}
