/** Time as the parts that wait see it. Tests hand in one that they can wind forward. */
export interface Clock {
  now(): number;
  /** Gives a function that calls the work off. */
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

/** Runs one piece of work at the earliest of the times that were asked for. */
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
