import { BridgeError } from '../src/base/errors.js';
import { LIMITS, MIB } from '../src/base/limits.js';
import { SECOND } from '../src/base/time.js';

const PATIENCE_MS = 30 * SECOND;

/** One request's part of the bytes in hand. */
export interface Share {
  /** Waits for room, and in the end fails with a refusal that cost nothing. */
  growTo(bytes: number): Promise<void>;
  shrinkTo(bytes: number): void;
}

/** Bounds the request bodies that are in memory at once. A small request never waits behind large ones. */
export class Intake {
  readonly #inHand = { all: 0, large: 0 };
  /** Each tries to take its room, oldest first. */
  readonly #waiting = new Set<() => void>();

  share(): Share {
    let held = 0;
    const resize = (bytes: number): boolean => {
      const asLarge = (size: number): number => (size > LIMITS.smallRequestBytes ? size : 0);
      const [all, large] = [this.#inHand.all + bytes - held, this.#inHand.large + asLarge(bytes) - asLarge(held)];
      if (bytes > held && (all > LIMITS.bytesInHand || large > LIMITS.largeBytesInHand)) return false;
      Object.assign(this.#inHand, { all, large });
      held = bytes;
      return true;
    };
    return {
      growTo: async (bytes) => (resize(bytes) ? undefined : this.#awaitRoom(() => resize(bytes))),
      shrinkTo: (bytes) => {
        resize(Math.min(bytes, held));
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
        const reason = `The requests under way fill the ${LIMITS.bytesInHand / MIB} MiB that may be in memory at once. Nothing was sent.`;
        reject(new BridgeError('too_many_turns', reason, 'Wait for one to end.'));
      }, PATIENCE_MS);
      this.#waiting.add(attempt);
    });
  }
}
