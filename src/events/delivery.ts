import path from 'node:path';
import { Alarm, type Clock } from '../base/clock.js';
import { tryLock, type Unlock } from '../base/file-lock.js';
import { type Log, logFailure } from '../base/log.js';
import type { Network } from '../base/network.js';
import { backoffMs } from '../base/retry.js';
import { DAY, MINUTE, SECOND } from '../base/time.js';
import type { Store } from '../store/store.js';
import type { Endpoints } from './endpoints.js';
import type { Events, FullEvent } from './events.js';
import { payloadFor } from './payloads.js';
import { isPayloadError, type PostFailure, post } from './post.js';

const LONGEST_BACKOFF_MS = 15 * MINUTE;
/** No notification comes when another service dies or the computer wakes, so the queue is also polled. */
const POLL_MS = { idle: MINUTE, whileLockedOut: 2 * SECOND };
const INTERRUPTED: PostFailure = {
  cause: 'the service stopped before the reply came',
  retryAfterMs: 0,
  mayRetry: false,
};

interface Deps {
  store: Store;
  events: Events;
  endpoints: Endpoints;
  network: Network;
  clock: Clock;
  log: Log;
  fullEvent(eventId: string): FullEvent;
}

interface DeliveryRow {
  endpoint: string;
  event_seq: number;
  event_id: string;
  tries: number;
  first_try_at: number | null;
  /** Set during a post that is unsafe to retry. If it is still set after a restart, the event is given up. */
  is_posting: number;
}

/** Pushes events to the endpoints: one at a time for each, and all endpoints side by side. */
export class Delivery {
  readonly #busy = new Set<string>();
  readonly #stopping = new AbortController();
  readonly #alarm: Alarm;
  #unlock: Unlock | undefined;

  constructor(
    private readonly deps: Deps,
    private readonly locksDir: string,
  ) {
    this.#alarm = new Alarm(deps.clock, () => this.#poll());
  }

  start(): void {
    this.#stopping.signal.addEventListener(
      'abort',
      this.deps.store.notifier.subscribe(() => this.#poll()),
    );
    this.#poll();
  }

  stop(): void {
    this.#alarm.stop();
    this.#stopping.abort();
    this.#unlock?.();
    this.#unlock = undefined;
  }

  /** Sends a `delivery.test` event from this process, once. Returns the cause if it fails. */
  async test(name: string): Promise<{ eventId: string; error: string | undefined }> {
    const { store, endpoints, events, network, fullEvent } = this.deps;
    const endpoint = endpoints.get(name);
    const eventId = await store.write(() => events.add('delivery.test', { push: false }));
    const failure = await post(network, endpoint.url, payloadFor(endpoint, fullEvent(eventId)));
    void store.writeEventually(() => this.#noteOutcome(name, failure));
    return { eventId, error: failure?.cause };
  }

  #poll(): void {
    const { store, clock, log } = this.deps;
    const report = (error: unknown): void => logFailure(log, 'Delivery could not be recorded', error);
    this.#alarm.within(POLL_MS.idle);
    try {
      const sql =
        'SELECT name, max(paused_until, min(next_try_at)) AS due FROM endpoints JOIN deliveries ON endpoint = name GROUP BY name';
      for (const { name, due } of store.all<{ name: string; due: number }>(sql)) {
        if (this.#busy.has(name)) continue;
        // Without the lock, two services on one profile would each send every event.
        this.#unlock ??= tryLock(path.join(this.locksDir, 'delivery'));
        if (!this.#unlock || due > clock.now()) {
          this.#alarm.within(this.#unlock ? due - clock.now() : POLL_MS.whileLockedOut);
          continue;
        }
        this.#busy.add(name);
        this.#deliverAll(name)
          .then(() => this.#alarm.within(0), report)
          .finally(() => this.#busy.delete(name));
      }
    } catch (error) {
      report(error);
    }
  }

  async #deliverAll(name: string): Promise<void> {
    const { store, clock } = this.deps;
    while (!this.#stopping.signal.aborted) {
      const pending = store.get<DeliveryRow>(
        `SELECT deliveries.*, events.id AS event_id FROM deliveries JOIN events ON seq = event_seq
         WHERE endpoint = ? AND next_try_at <= ? ORDER BY event_seq LIMIT 1`,
        name,
        clock.now(),
      );
      if (!pending) return;
      const failure = pending.is_posting ? INTERRUPTED : await this.#post(pending);
      if (this.#stopping.signal.aborted) return;
      await store.writeEventually(() => this.#record(pending, failure));
      if (failure) return;
    }
  }

  async #post({ endpoint: name, event_seq, event_id }: DeliveryRow): Promise<PostFailure | undefined> {
    const { store, endpoints, network, fullEvent } = this.deps;
    const endpoint = endpoints.get(name);
    const payload = payloadFor(endpoint, fullEvent(event_id));
    const sql = 'UPDATE deliveries SET is_posting = 1 WHERE endpoint = ? AND event_seq = ?';
    if (payload.isUnsafeToRetry) await store.write(() => store.run(sql, name, event_seq));
    const failure = await post(network, endpoint.url, payload, this.#stopping.signal);
    // A 410 from an address that the endpoint has left meanwhile says nothing of the new one.
    const hasMoved = isGone(failure) && endpoints.find(name)?.url !== endpoint.url;
    return failure && hasMoved ? { cause: failure.cause, mayRetry: true, retryAfterMs: 0 } : failure;
  }

  #record(pending: DeliveryRow, failure: PostFailure | undefined): void {
    const { store, clock, log } = this.deps;
    const { endpoint, event_seq, event_id, first_try_at } = pending;
    const drop = (seq: number | null): number =>
      store.run('DELETE FROM deliveries WHERE endpoint = ? AND event_seq = coalesce(?, event_seq)', endpoint, seq);
    this.#noteOutcome(endpoint, failure);
    if (!failure) return void drop(event_seq);
    const why = whyGiveUp(failure, clock.now() - (first_try_at ?? clock.now()));
    if (!why) {
      this.#postpone(pending, failure);
      return;
    }
    const dropped = drop(isGone(failure) ? null : event_seq);
    store.run('UPDATE endpoints SET given_up = given_up + ? WHERE name = ?', dropped, endpoint);
    log.warn(`A delivery was given up ${why}: ${failure.cause}`, { endpoint, event: event_id });
  }

  #postpone(
    { endpoint, event_seq, event_id, tries }: DeliveryRow,
    { cause, status = 0, retryAfterMs }: PostFailure,
  ): void {
    const { store, clock, log } = this.deps;
    const now = clock.now();
    // If the endpoint rejects only this event, it is not paused for the others.
    const isEventAtFault = !retryAfterMs && isPayloadError(status);
    if (!tries) log.warn(`A delivery failed and will be tried again: ${cause}`, { endpoint, event: event_id });
    const nextTry = now + Math.min(DAY, Math.max(retryAfterMs, backoffMs(tries, SECOND, LONGEST_BACKOFF_MS)));
    const sql =
      'UPDATE deliveries SET tries = tries + 1, next_try_at = ?, is_posting = 0 WHERE endpoint = ? AND event_seq = ?';
    store.run(sql, nextTry, endpoint, event_seq);
    // An event is given up 24 hours after `first_try_at`. When the endpoint is down, that starts for all of its events.
    const startClock = `UPDATE deliveries SET first_try_at = ?
      WHERE endpoint = ? AND first_try_at IS NULL AND event_seq = coalesce(?, event_seq)`;
    store.run(startClock, now, endpoint, isEventAtFault ? event_seq : null);
    if (!isEventAtFault) store.run('UPDATE endpoints SET paused_until = ? WHERE name = ?', nextTry, endpoint);
  }

  #noteOutcome(name: string, failure: PostFailure | undefined): void {
    const outlook = isGone(failure) ? ', so it gets no more events until it is edited or passes a test' : '';
    const cause = failure && failure.cause + outlook;
    const sql = `UPDATE endpoints SET last_error = ?1, last_success_at = coalesce(?2, last_success_at),
      is_gone = ?3 OR (is_gone AND ?1 IS NOT NULL) WHERE name = ?4`;
    this.deps.store.run(sql, cause, failure ? null : this.deps.clock.now(), isGone(failure), name);
  }
}

/** By Standard Webhooks, a 410 asks for no more events. */
function isGone(failure: PostFailure | undefined): boolean {
  return failure?.status === 410;
}

/** Undefined if the delivery should be tried again. */
function whyGiveUp(failure: PostFailure, triedForMs: number): string | undefined {
  if (isGone(failure)) return 'as the endpoint is gone';
  if (triedForMs >= DAY) return 'after a day';
  return failure.mayRetry ? undefined : 'as the agent may have run';
}
