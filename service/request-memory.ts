import { getHeapStatistics } from 'node:v8';
import { BridgeError } from '../src/base/errors.js';
import { LIMITS } from '../src/base/limits.js';
import { SECOND } from '../src/base/time.js';

const WAIT_MS = 30 * SECOND;
/** Large requests may fill only this much of a pool, so that small ones never wait behind them. */
const LARGE_SHARE = 0.75;

/** One request's part of a pool. */
export interface Share {
  /** Waits for room, and in the end fails with a refusal that cost nothing. */
  growTo(bytes: number): Promise<void>;
  release(): void;
}

/** Bounds the memory that requests take at once. */
export class RequestMemory {
  /** Bodies that are being read. They are buffers, outside the heap. */
  readonly bodies = new MemoryPool(LIMITS.bodyBytesAtOnce, LIMITS.smallRequestBytes);
  /** Requests from their parsing to the end of their turns. The other half of the heap is for answers and garbage. */
  readonly heap = new MemoryPool(getHeapStatistics().heap_size_limit / 2, 8 * LIMITS.smallRequestBytes);
}

class MemoryPool {
  #used = 0;
  #usedByLarge = 0;
  /** Each tries to take its room, oldest first. */
  readonly #waiting = new Set<() => void>();

  constructor(
    private readonly capacity: number,
    private readonly smallBytes: number,
  ) {}

  share(): Share {
    let held = 0;
    const asLarge = (bytes: number): number => (bytes > this.smallBytes ? bytes : 0);
    const resize = (bytes: number): boolean => {
      const used = this.#used + bytes - held;
      const usedByLarge = this.#usedByLarge + asLarge(bytes) - asLarge(held);
      if (used > this.capacity || usedByLarge > this.capacity * LARGE_SHARE) return false;
      this.#used = used;
      this.#usedByLarge = usedByLarge;
      held = bytes;
      return true;
    };
    return {
      growTo: async (bytes) => {
        if (bytes > this.capacity * LARGE_SHARE) {
          const nextStep = 'Send less, or give the service more with NODE_OPTIONS=--max-old-space-size.';
          throw new BridgeError('too_large', "The request is too large for the service's memory.", nextStep);
        }
        if (bytes > held && !resize(bytes)) await this.#awaitRoom(() => resize(bytes));
      },
      release: () => {
        resize(0);
        for (const attempt of this.#waiting) attempt();
      },
    };
  }

  #awaitRoom(take: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const attempt = (): void => {
        if (!take()) return;
        this.#waiting.delete(attempt);
        clearTimeout(timer);
        resolve();
      };
      const timer = setTimeout(() => {
        this.#waiting.delete(attempt);
        const reason = "The requests under way fill the service's memory. Nothing was sent.";
        reject(new BridgeError('too_many_turns', reason, 'Wait for one to end.'));
      }, WAIT_MS);
      this.#waiting.add(attempt);
    });
  }
}
