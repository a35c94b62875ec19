import diagnostics from 'node:diagnostics_channel';
import { setTimeout as sleep } from 'node:timers/promises';

/** This process's free calls to Hyperagent that have not ended. A chat call lasts as long as its turn. */
const openCalls = new Set();
/** The test's own requests that the service has not read yet. */
const unread = new Set();
diagnostics.subscribe('undici:request:create', ({ request }) => {
  if (/^\/api\/(?!.*\/chat$)/.test(request.path)) openCalls.add(request);
  if (request.path.startsWith('/v1/')) unread.add(request);
});
for (const end of ['trailers', 'error'])
  diagnostics.subscribe(`undici:request:${end}`, ({ request }) => openCalls.delete(request) || unread.delete(request));
const firstTo = (url, requests) => [...requests].find(({ origin }) => String(origin).startsWith(url));

/** Time stands still until a test winds it. Only waits of up to a second also end by themselves. */
export class HandClock {
  #timers = new Set();
  /** The servers that `windUntil` waits for, so that a loaded machine does not look like a slow network or client. */
  upstream;
  service;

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

  /** Time passes with the computer awake: each timer fires when it is due. */
  wind(ms) {
    const end = this.time + ms;
    for (;;) {
      const [next] = [...this.#timers].filter(({ dueAt }) => dueAt <= end).sort((a, b) => a.dueAt - b.dueAt);
      if (!next) break;
      this.time = Math.max(this.time, next.dueAt);
      next.fire();
    }
    this.time = end;
  }

  /** Time passes with the computer asleep: the timers fire late. */
  suspend(ms) {
    this.time += ms;
    this.wind(0);
  }

  /** Winds in steps until the work is done. It never winds while a call is on its way. */
  async windUntil(work, stepMs = 2000) {
    const pending = Symbol('pending');
    const isCalling = () => firstTo(this.upstream, openCalls) || firstTo(this.service, unread);
    for (let heldSince = Date.now(); ; ) {
      const outcome = await Promise.race([work, sleep(15, pending)]);
      if (outcome !== pending) return outcome;
      // Some tests leave a call unanswered on purpose.
      if (isCalling() && Date.now() - heldSince < 3000) continue;
      this.wind(stepMs);
      heldSince = Date.now();
    }
  }

  noteRequestRead() {
    unread.delete(firstTo(this.service, unread));
  }

  stop() {
    for (const timer of this.#timers) timer.cancel();
  }
}
