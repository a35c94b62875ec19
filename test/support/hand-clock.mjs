import { setTimeout as sleep } from 'node:timers/promises';

/** Time stands still until a test winds it. Only waits of up to a second also end by themselves. */
export class HandClock {
  #timers = new Set();

  constructor(start = Date.now()) {
    this.time = start;
  }

  now() {
    return this.time;
  }

  after(ms, work) {
    const cancel = () => {
      clearTimeout(timer.real);
      return this.#timers.delete(timer);
    };
    const fire = () => cancel() && work();
    const timer = { dueAt: this.time + ms, fire, cancel, real: ms <= 1000 ? setTimeout(fire, ms) : undefined };
    this.#timers.add(timer);
    return cancel;
  }

  wind(ms) {
    this.time += ms;
    for (const timer of [...this.#timers]) if (timer.dueAt <= this.time) timer.fire();
  }

  /** Whether something waits for exactly this long from now. */
  waitsFor(ms) {
    return [...this.#timers].some(({ dueAt }) => dueAt === this.time + ms);
  }

  /** Winds in steps, with a moment for the sockets after each, until the work is done. */
  async windUntil(work, stepMs = 2000) {
    const pending = Symbol('pending');
    for (;;) {
      const outcome = await Promise.race([work, sleep(30, pending)]);
      if (outcome !== pending) return outcome;
      this.wind(stepMs);
    }
  }

  stop() {
    for (const timer of this.#timers) timer.cancel();
  }
}
