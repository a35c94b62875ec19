/** The one source of time. Tests pass one that they can move forward. */
export interface Clock {
  /** The time of day, for what is stored or shown. */
  now(): number;
  /** Waking time, for waits and limits. It stands still while the computer sleeps, and nobody can set it. */
  awake(): number;
  /** Counts waking time. Returns the function that cancels the timer. */
  after(ms: number, work: () => void): () => void;
  /** Tells by how much the time of day has jumped, as after a sleep. Returns the function that unsubscribes. */
  onJump(listener: (ms: number) => void): () => void;
}

/** The clock is read at least this often, so a gap of twice as long between two readings is a sleep. */
const HEARTBEAT_MS = 2000;
const LEAST_JUMP_MS = 1000;

/** The system's monotonic time stops in a sleep on Linux, but not on macOS, nor in a suspended process. */
export class SystemClock implements Clock {
  readonly #listeners = new Set<(ms: number) => void>();
  #readAt = performance.now();
  #sleptMs = 0;
  /** The time of day at which waking time was 0. */
  #origin = Date.now() - this.#readAt;

  constructor() {
    setInterval(() => this.now(), HEARTBEAT_MS).unref();
  }

  now(): number {
    const now = Date.now();
    const jump = Math.round(now - this.awake() - this.#origin);
    if (Math.abs(jump) < LEAST_JUMP_MS) return now;
    this.#origin += jump;
    for (const listener of [...this.#listeners]) listener(jump);
    return now;
  }

  awake(): number {
    const monotonic = performance.now();
    if (monotonic - this.#readAt > 2 * HEARTBEAT_MS) this.#sleptMs += monotonic - this.#readAt;
    this.#readAt = monotonic;
    return monotonic - this.#sleptMs;
  }

  after(ms: number, work: () => void): () => void {
    const dueAt = this.awake() + ms;
    const fire = (): void => {
      const left = dueAt - this.awake();
      if (left > 0) timer = setTimeout(fire, left);
      else work();
    };
    let timer = setTimeout(fire, ms);
    return () => clearTimeout(timer);
  }

  onJump(listener: (ms: number) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export const SYSTEM_CLOCK: Clock = new SystemClock();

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

/**
 * A timer that can only be brought forward: the work runs once, at the earliest time that was asked for. It also rings
 * when the time of day jumps, since what is stored may then be due.
 */
export class Alarm {
  #dueAt = Number.POSITIVE_INFINITY;
  #cancel: (() => void) | undefined;
  #isStopped = false;
  readonly #unsubscribe: () => void;

  constructor(
    private readonly clock: Clock,
    private readonly work: () => void,
  ) {
    this.#unsubscribe = clock.onJump(() => Number.isFinite(this.#dueAt) && this.within(0));
  }

  within(ms: number): void {
    const dueAt = this.clock.awake() + ms;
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
    this.#unsubscribe();
    this.#cancel?.();
  }
}
