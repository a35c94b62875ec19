import path from 'node:path';
import { systemCode } from '../base/errors.js';
import { tryLock, type Unlock } from '../base/file-lock.js';
import { MIB } from '../base/limits.js';
import { type Log, logFailure } from '../base/log.js';
import { type Network, readText } from '../base/network.js';
import { DAY, MINUTE, retryAfterMs, SECOND, withDeadline } from '../base/time.js';
import type { Runs } from '../runs/runs.js';
import type { Store } from '../store/store.js';
import type { Endpoints } from './endpoints.js';
import type { Events } from './events.js';
import { type Payload, payloadFor } from './payloads.js';

const TICK_MS = 250;
const LONGEST_BACKOFF_MS = 15 * MINUTE;

interface Parts {
  store: Store;
  runs: Runs;
  events: Events;
  endpoints: Endpoints;
  network: Network;
  log: Log;
}

interface Delivery {
  endpoint: string;
  event_seq: number;
  event_id: string;
  tries: number;
  first_try_at: number | null;
}

interface Failure {
  cause: string;
  askedWaitMs: number;
  /** The receiver may object to this one event only, so later events need not wait for it. */
  isAboutEvent: boolean;
}

/** Pushes events to the endpoints: one at a time for each, and all endpoints side by side. */
export class Courier {
  readonly #busy = new Set<string>();
  readonly #stopping = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #unlock: Unlock | undefined;

  constructor(
    private readonly parts: Parts,
    private readonly locksDir: string,
  ) {}

  start(): void {
    this.#timer = setInterval(() => this.#tick(), TICK_MS);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#stopping.abort();
    this.#unlock?.();
    this.#unlock = undefined;
  }

  /** Sends a `delivery.test` event from this process, and gives the cause if it fails. It is not tried again. */
  async test(name: string): Promise<{ eventId: string; error: string | undefined }> {
    const { store, endpoints, events } = this.parts;
    endpoints.get(name);
    const eventId = events.add('delivery.test', { push: false });
    const failure = await this.#post(name, eventId);
    store.transaction(() => this.#noteOutcome(name, failure));
    return { eventId, error: failure?.cause };
  }

  #tick(): void {
    const { store, log } = this.parts;
    const report = (error: unknown): void => logFailure(log, 'Delivery could not be recorded', error);
    try {
      const sql = 'SELECT name FROM endpoints WHERE paused_until <= ? AND name IN (SELECT endpoint FROM deliveries)';
      for (const { name } of store.all<{ name: string }>(sql, Date.now())) {
        // Two services on one profile would each send every event.
        this.#unlock ??= tryLock(path.join(this.locksDir, 'delivery'));
        if (!this.#unlock || this.#busy.has(name)) continue;
        this.#busy.add(name);
        this.#deliverAll(name)
          .catch(report)
          .finally(() => this.#busy.delete(name));
      }
    } catch (error) {
      report(error);
    }
  }

  async #deliverAll(name: string): Promise<void> {
    const { store } = this.parts;
    for (;;) {
      const delivery = store.get<Delivery>(
        `SELECT deliveries.*, events.id AS event_id FROM deliveries JOIN events ON seq = event_seq
         WHERE endpoint = ? AND next_try_at <= ? ORDER BY event_seq LIMIT 1`,
        name,
        Date.now(),
      );
      if (!delivery) return;
      const failure = await this.#post(name, delivery.event_id);
      if (this.#stopping.signal.aborted) return;
      store.transaction(() => this.#record(delivery, failure));
      if (failure) return;
    }
  }

  async #post(name: string, eventId: string): Promise<Failure | undefined> {
    const endpoint = this.parts.endpoints.get(name);
    const payload = payloadFor(endpoint, this.parts.runs.wholeEvent(eventId));
    return withDeadline(payload.timeoutMs, this.#stopping.signal, (signal) =>
      this.#request(endpoint.url, payload, signal),
    ).catch((error): Failure => ({ cause: `no answer (${systemCode(error)})`, askedWaitMs: 0, isAboutEvent: false }));
  }

  /** The reply's text is never kept: it could echo the secret. */
  async #request(url: string, { headers, body, confirms }: Payload, signal: AbortSignal): Promise<Failure | undefined> {
    const request = { method: 'POST', headers: { 'content-type': 'application/json', ...headers }, body, signal };
    const reply = await this.parts.network.request(new URL(url), request);
    const status = reply.statusCode;
    if (!confirms) reply.body.on('error', () => {}).destroy();
    const isConfirmed = !confirms || confirms(await readText(reply, MIB));
    if (status < 300 && isConfirmed) return undefined;
    const remark = status < 300 ? ' without {"ok": true}' : status < 400 ? ', a redirect, which is not followed' : '';
    const askedWaitMs = retryAfterMs(reply.headers['retry-after']);
    return {
      cause: `HTTP ${status}${remark}`,
      askedWaitMs,
      isAboutEvent: !askedWaitMs && [400, 413, 422].includes(status),
    };
  }

  #record({ endpoint, event_seq, event_id, tries, first_try_at }: Delivery, failure: Failure | undefined): void {
    const { store, log } = this.parts;
    const now = Date.now();
    this.#noteOutcome(endpoint, failure);
    const givesUp = failure !== undefined && now - (first_try_at ?? now) >= DAY;
    if (givesUp) {
      store.run('UPDATE endpoints SET given_up = given_up + 1 WHERE name = ?', endpoint);
      log.warn(`A delivery was given up after a day: ${failure.cause}`, { endpoint, event: event_id });
    }
    if (!failure || givesUp) {
      store.run('DELETE FROM deliveries WHERE endpoint = ? AND event_seq = ?', endpoint, event_seq);
      return;
    }

    if (!tries) log.warn(`A delivery failed and will be tried again: ${failure.cause}`, { endpoint, event: event_id });
    const backoff = Math.min(2 ** tries * SECOND, LONGEST_BACKOFF_MS);
    const nextTry = now + Math.min(DAY, Math.max(failure.askedWaitMs, backoff));
    store.run(
      'UPDATE deliveries SET tries = tries + 1, next_try_at = ? WHERE endpoint = ? AND event_seq = ?',
      nextTry,
      endpoint,
      event_seq,
    );
    // While an endpoint is down, the day of every event that waits for it is running.
    store.run(
      `UPDATE deliveries SET first_try_at = ?
       WHERE endpoint = ? AND first_try_at IS NULL AND event_seq = coalesce(?, event_seq)`,
      now,
      endpoint,
      failure.isAboutEvent ? event_seq : null,
    );
    if (!failure.isAboutEvent) store.run('UPDATE endpoints SET paused_until = ? WHERE name = ?', nextTry, endpoint);
  }

  #noteOutcome(name: string, failure: Failure | undefined): void {
    this.parts.store.run(
      'UPDATE endpoints SET last_error = ?, last_success_at = coalesce(?, last_success_at) WHERE name = ?',
      failure?.cause ?? null,
      failure ? null : Date.now(),
      name,
    );
  }
}
