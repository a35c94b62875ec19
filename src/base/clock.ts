/** The source of time for all that waits. Tests pass one that they can move forward. */
export interface Clock {
  now(): number;
  /** Returns the function that cancels the timer. */
  after(ms: number, work: () => void): () => void;
}

export const SYSTEM_CLOCK: Clock = {
  now: () => Date.now(),
  after(ms, work) {
    const timer = setTimeout(work, ms);
    return () => clearTimeout(timer);
  },
};

/** Rejects with the signal's own reason. */
export function pause(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const stop = (): void => {
      cancel();
      reject(signal?.reason);
    };
    const cancel = clock.after(ms, () => {
      signal?.removeEventListener('abort', stop);
      resolve();
    });
    signal?.addEventListener('abort', stop, { once: true });
  });
}

/** A timer that can only be brought forward: the work runs once, at the earliest time that was asked for. */
export class Alarm {
  #dueAt = Number.POSITIVE_INFINITY;
  #cancel: (() => void) | undefined;
  #isStopped = false;

  constructor(
    private readonly clock: Clock,
    private readonly work: () => void,
  ) {}

  within(ms: number): void {
    const dueAt = this.clock.now() + ms;
    if (this.#isStopped || dueAt >= this.#dueAt) return;
    this.#cancel?.();
    this.#dueAt = dueAt;
    this.#cancel = this.clock.after(Math.max(0, ms), () => {
      this.#dueAt = Number.POSITIVE_INFINITY;
      this.work();
    });
  }

  stop(): void {
    this.#isStopped = true;
    this.#cancel?.();
  }
}
