import { type Clock, pause, SYSTEM_CLOCK } from './clock.js';
import { BridgeError } from './errors.js';

/** The wait before attempt number `attempt + 1`: it doubles each time, up to `longestMs`. */
export function backoffMs(attempt: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** attempt, longestMs);
}

interface RetryPolicy {
  /** How long to wait after a failed attempt (the first is 0), or undefined to give up. */
  delayMs(error: BridgeError, attempt: number): number | undefined;
  signal?: AbortSignal;
  clock?: Clock;
}

/** Repeats `work` until it succeeds or the policy gives up, and then throws its last error. */
export async function retry<T>(work: () => Promise<T>, policy: RetryPolicy): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await work();
    } catch (thrown) {
      const delay = policy.delayMs(BridgeError.from(thrown), attempt);
      if (delay === undefined) throw thrown;
      await pause(policy.clock ?? SYSTEM_CLOCK, delay, policy.signal);
    }
  }
}
