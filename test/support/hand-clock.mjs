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

/** How long a clock waits for a call. Some tests leave one unanswered on purpose. */
const PATIENCE_MS = 3000;

/** Real time, except that a short wait does not run out while `upstream` is answering a call. */
export class SteadyClock {
  upstream;

  now() {
    return Date.now();
  }

  awake() {
    return performance.now();
  }

  onJump() {
    return () => {};
  }

  after(ms, work) {
    const giveUpAt = Date.now() + PATIENCE_MS;
    let timer = setTimeout(function fire() {
      if (ms && ms <= 1000 && Date.now() < giveUpAt && isCalling()) timer = setTimeout(fire, 20);
      else work();
    }, ms);
    const isCalling = () => firstTo(this.upstream, openCalls);
    return () => clearTimeout(timer);
  }
}

/** Time stands still until a test winds it. Only waits of up to a second also end by themselves. */
export class HandClock extends SteadyClock {
  #timers = new Set();
  #listeners = new Set();
  /** `windUntil` waits for it and for `upstream`, so that a loaded machine does not look like a slow client or network. */
  service;

  constructor(start = Date.now()) {
    super();
    Object.assign(this, { origin: start, time: 0 });
  }

  now() {
    return this.origin + this.time;
  }

  awake() {
    return this.time;
  }

  onJump(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  after(ms, work) {
    const cancel = () => {
      timer.cancelReal?.();
      return this.#timers.delete(timer);
    };
    const fire = () => cancel() && work();
    const timer = { dueAt: this.time + ms, fire, cancel, cancelReal: ms <= 1000 ? super.after(ms, fire) : undefined };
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

  /** The computer sleeps, or its clock is set. As on Linux, no timer counts that. */
  jump(ms) {
    this.origin += ms;
    for (const listener of [...this.#listeners]) listener(ms);
  }

  /** Winds in steps until the work is done. It never winds while a call is on its way. */
  async windUntil(work, stepMs = 2000) {
    const pending = Symbol('pending');
    const isCalling = () => firstTo(this.upstream, openCalls) || firstTo(this.service, unread);
    for (let heldSince = Date.now(); ; ) {
      const outcome = await Promise.race([work, sleep(15, pending)]);
      if (outcome !== pending) return outcome;
      if (isCalling() && Date.now() - heldSince < PATIENCE_MS) continue;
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
