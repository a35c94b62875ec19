import path from 'node:path';
import { Alarm, type Clock } from '../base/clock.js';
import { tryLock, type Unlock } from '../base/file-lock.js';
import { type Log, logFailure } from '../base/log.js';
import type { Network } from '../base/network.js';
import { backoffMs } from '../base/retry.js';
import { DAY, MINUTE, SECOND } from '../base/time.js';
import type { Store } from '../store/store.js';
import type { Endpoints } from './endpoints.js';
import type { Events, WholeEvent } from './events.js';
import { payloadFor } from './payloads.js';
import { faultsThePayload, type PostFailure, post } from './post.js';

const LONGEST_BACKOFF_MS = 15 * MINUTE;
/** For what rings no bell: another service's death, or the time that passed in a sleep. */
const ROUND_MS = { atRest: MINUTE, whileLockedOut: 2 * SECOND };
const CUT_OFF: PostFailure = { cause: 'the service stopped before the reply came', askedWaitMs: 0, mayRepeat: false };

interface Deps {
  store: Store;
  events: Events;
  endpoints: Endpoints;
  network: Network;
  clock: Clock;
  log: Log;
  wholeEvent(eventId: string): WholeEvent;
}

interface Pending {
  endpoint: string;
  event_seq: number;
  event_id: string;
  tries: number;
  first_try_at: number | null;
  /** Set while a post that must not be repeated is on its way. */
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
    this.#alarm = new Alarm(deps.clock, () => this.#look());
  }

  start(): void {
    this.#stopping.signal.addEventListener(
      'abort',
      this.deps.store.bell.listen(() => this.#look()),
    );
    this.#look();
  }

  stop(): void {
    this.#alarm.stop();
    this.#stopping.abort();
    this.#unlock?.();
    this.#unlock = undefined;
  }

  /** Sends a `delivery.test` event from this process, and gives the cause if it fails. It is not tried again. */
  async test(name: string): Promise<{ eventId: string; error: string | undefined }> {
    const { store, endpoints, events, network, wholeEvent } = this.deps;
    const endpoint = endpoints.get(name);
    const eventId = await store.write(() => events.add('delivery.test', { push: false }));
    const failure = await post(network, endpoint.url, payloadFor(endpoint, wholeEvent(eventId)));
    void store.writeEventually(() => this.#noteOutcome(name, failure));
    return { eventId, error: failure?.cause };
  }

  #look(): void {
    const { store, clock, log } = this.deps;
    const report = (error: unknown): void => logFailure(log, 'Delivery could not be recorded', error);
    this.#alarm.within(ROUND_MS.atRest);
    try {
      const sql =
        'SELECT name, max(paused_until, min(next_try_at)) AS due FROM endpoints JOIN deliveries ON endpoint = name GROUP BY name';
      for (const { name, due } of store.all<{ name: string; due: number }>(sql)) {
        if (this.#busy.has(name)) continue;
        // Two services on one profile would each send every event.
        this.#unlock ??= tryLock(path.join(this.locksDir, 'delivery'));
        if (!this.#unlock || due > clock.now()) {
          this.#alarm.within(this.#unlock ? due - clock.now() : ROUND_MS.whileLockedOut);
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
      const pending = store.get<Pending>(
        `SELECT deliveries.*, events.id AS event_id FROM deliveries JOIN events ON seq = event_seq
         WHERE endpoint = ? AND next_try_at <= ? ORDER BY event_seq LIMIT 1`,
        name,
        clock.now(),
      );
      if (!pending) return;
      const failure = pending.is_posting ? CUT_OFF : await this.#post(pending);
      if (this.#stopping.signal.aborted) return;
      await store.writeEventually(() => this.#record(pending, failure));
      if (failure) return;
    }
  }

  async #post({ endpoint: name, event_seq, event_id }: Pending): Promise<PostFailure | undefined> {
    const { store, endpoints, network, wholeEvent } = this.deps;
    const endpoint = endpoints.get(name);
    const payload = payloadFor(endpoint, wholeEvent(event_id));
    const sql = 'UPDATE deliveries SET is_posting = 1 WHERE endpoint = ? AND event_seq = ?';
    if (payload.actsEachTime) await store.write(() => store.run(sql, name, event_seq));
    return post(network, endpoint.url, payload, this.#stopping.signal);
  }

  #record(pending: Pending, failure: PostFailure | undefined): void {
    const { store, clock, log } = this.deps;
    const { endpoint, event_seq, event_id, first_try_at } = pending;
    const drop = (seq: number | null): number =>
      store.run('DELETE FROM deliveries WHERE endpoint = ? AND event_seq = coalesce(?, event_seq)', endpoint, seq);
    this.#noteOutcome(endpoint, failure);
    if (!failure) return void drop(event_seq);
    // By Standard Webhooks, a 410 asks for no more events.
    const isGone = failure.status === 410;
    const isOverdue = clock.now() - (first_try_at ?? clock.now()) >= DAY;
    if (!isGone && !isOverdue && failure.mayRepeat) {
      this.#postpone(pending, failure);
      return;
    }
    store.run('UPDATE endpoints SET given_up = given_up + ? WHERE name = ?', drop(isGone ? null : event_seq), endpoint);
    const why = isGone ? 'as the endpoint is gone' : isOverdue ? 'after a day' : 'as the agent may have run';
    log.warn(`A delivery was given up ${why}: ${failure.cause}`, { endpoint, event: event_id });
  }

  #postpone({ endpoint, event_seq, event_id, tries }: Pending, { cause, status = 0, askedWaitMs }: PostFailure): void {
    const { store, clock, log } = this.deps;
    const now = clock.now();
    // Later events need not wait for one that is itself at fault.
    const isAboutEvent = !askedWaitMs && faultsThePayload(status);
    if (!tries) log.warn(`A delivery failed and will be tried again: ${cause}`, { endpoint, event: event_id });
    const nextTry = now + Math.min(DAY, Math.max(askedWaitMs, backoffMs(tries, SECOND, LONGEST_BACKOFF_MS)));
    const sql =
      'UPDATE deliveries SET tries = tries + 1, next_try_at = ?, is_posting = 0 WHERE endpoint = ? AND event_seq = ?';
    store.run(sql, nextTry, endpoint, event_seq);
    // Starts the 24 hours after which an event is given up: for all that wait, or only this one if it was refused itself.
    store.run(
      'UPDATE deliveries SET first_try_at = ? WHERE endpoint = ? AND first_try_at IS NULL AND event_seq = coalesce(?, event_seq)',
      ...[now, endpoint, isAboutEvent ? event_seq : null],
    );
    if (!isAboutEvent) store.run('UPDATE endpoints SET paused_until = ? WHERE name = ?', nextTry, endpoint);
  }

  #noteOutcome(name: string, failure: PostFailure | undefined): void {
    const isGone = failure?.status === 410;
    const cause = isGone
      ? `${failure.cause}, so it gets no more events until it is edited or passes a test`
      : failure?.cause;
    this.deps.store.run(
      `UPDATE endpoints SET last_error = ?1, last_success_at = coalesce(?2, last_success_at),
       is_gone = ?3 OR (is_gone AND ?1 IS NOT NULL) WHERE name = ?4`,
      ...[cause ?? null, failure ? null : this.deps.clock.now(), +isGone, name],
    );
  }
}
