import { Alarm, type Clock } from '../base/clock.js';
import { clientGone } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { type Log, logFailure } from '../base/log.js';
import { MINUTE, SECOND } from '../base/time.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import type { Books } from '../turns/books.js';
import { OpenRequest } from './open-request.js';
import type { RequestRecords } from './request-records.js';
import { type Candidate, expiryOf, type RequestIdentity, type RequestRecord } from './retry-policy.js';
import { Subscription } from './subscription.js';

/** How long a turn goes on with nobody listening. */
const ABANDON_MS = 10 * SECOND;
const TICK_MS = { busy: SECOND, idle: MINUTE };

export interface RequestRegistryDeps {
  store: Store;
  requestRecords: RequestRecords;
  workers: Workers;
  books: Books;
  clock: Clock;
  log: Log;
}

/** Keeps the records of requests: in memory with their answers, and in the database once they are billed. */
export class RequestRegistry {
  readonly #open = new Map<string, OpenRequest>();
  readonly #alarm: Alarm;
  readonly #unsubscribeClock: () => void;

  constructor(
    private readonly deps: RequestRegistryDeps,
    /** Called when a record has expired, and no longer keeps its thread from being deleted. */
    private readonly onExpiry: () => void,
  ) {
    this.#alarm = new Alarm(deps.clock, () => this.#tick());
    this.#unsubscribeClock = deps.clock.onJump((ms) => this.#followJump(ms));
    this.#alarm.within(0);
  }

  candidates(identity: RequestIdentity): Candidate[] {
    const { requestRecords, workers } = this.deps;
    const inMemory = [...this.#open.values()].map(({ record, listeners }) => ({
      record,
      listeners,
      holder: 'self' as const,
    }));
    const stored = requestRecords.matching(identity).filter(({ id }) => !this.#open.has(id));
    const holderOf = (worker: string): 'other' | 'none' =>
      worker !== workers.self && workers.isAlive(worker) ? 'other' : 'none';
    return [...inMemory, ...stored.map((record) => ({ record, listeners: 0, holder: holderOf(record.worker) }))];
  }

  get(id: string): OpenRequest | undefined {
    return this.#open.get(id);
  }

  /** Takes a new record, or a stored one whose answer is to be recovered. */
  register(record: RequestRecord): OpenRequest {
    const endedAt = record.state === 'running' ? null : record.endedAt;
    const request = new OpenRequest({ ...record, worker: this.deps.workers.self, endedAt });
    this.#open.set(record.id, request);
    this.#alarm.within(TICK_MS.busy);
    return request;
  }

  /** Counts a retry that got this request's answer for free, and remembers its idempotency key. */
  noteRetry(id: string, key: string | undefined): void {
    const request = this.#open.get(id) as OpenRequest;
    const { keys } = request.record;
    if (key !== undefined && !keys.includes(key) && keys.length < LIMITS.keysOfRequest) keys.push(key);
    request.uncountedJoins++;
    this.#save(request);
  }

  /** `received` is the text that the client has from an earlier connection. */
  subscribe(request: OpenRequest, received: string, onDelivery: (record: RequestRecord) => void): Subscription {
    request.listeners++;
    request.clientLeftAt = undefined;
    const onClose = (delivered: boolean): void => {
      if (delivered) onDelivery(request.record);
      this.#unsubscribe(request, delivered);
    };
    return new Subscription(request.answer, onClose, received);
  }

  /** Called once the request's answer is complete or has failed. */
  end(request: OpenRequest): void {
    const { record, answer } = request;
    const { failure } = answer;
    // At a shutdown the record stays as it is, and the next process answers the retry from the thread.
    if (failure?.code === 'shutting_down' && record.turn) return;
    if (failure && (!record.turn || failure.code === 'cancelled')) {
      this.#remove(request);
      return;
    }
    if (failure) record.failure = { code: failure.code, reason: failure.reason };
    if (failure || record.state === 'running') {
      record.state = failure ? 'failed' : 'answered';
      record.endedAt = this.deps.clock.now();
    }
    const saved = this.#save(request);
    if (failure) this.deps.requestRecords.hideUntil(saved, record.id);
  }

  /** Stops a turn that nobody listens to. That is no failure: the same request then gets a new turn. */
  abandon(request: OpenRequest): void {
    this.#remove(request);
    request.abort(clientGone());
  }

  /** Puts the stored record back to `state`, from before the failure, so that a retry reads the answer from its thread. */
  leaveForRetry({ record }: OpenRequest, state: RequestRecord['state']): void {
    const { store, requestRecords, clock } = this.deps;
    this.#open.delete(record.id);
    const left = { ...record, state, failure: null, endedAt: clock.now() };
    void store.writeEventually(() => requestRecords.save(left));
  }

  #save(request: OpenRequest): Promise<void> {
    const { store, requestRecords, books } = this.deps;
    const { record } = request;
    return store.writeEventually(() => {
      if (!record.turn || this.#open.get(record.id) !== request) return;
      requestRecords.save(record);
      if (request.uncountedJoins) books.countJoins(record.turn.id, request.uncountedJoins);
      request.uncountedJoins = 0;
    });
  }

  stop(): void {
    this.#unsubscribeClock();
    this.#alarm.stop();
  }

  #remove({ record: { id } }: OpenRequest): void {
    const { store, requestRecords } = this.deps;
    if (!this.#open.delete(id)) return;
    const deleted = store.writeEventually(() => requestRecords.delete(id));
    requestRecords.hideUntil(deleted, id);
  }

  #unsubscribe(request: OpenRequest, delivered: boolean): void {
    const { record, answer } = request;
    request.listeners--;
    if (answer.state === 'complete' && delivered) {
      record.state = 'delivered';
      if (record.keys.length) this.#save(request);
      else this.#remove(request);
    }
    if (answer.state !== 'running' || request.listeners || record.state !== 'running') return;
    request.clientLeftAt = this.deps.clock.awake();
    // A message that has not left yet need not be paid for at all.
    if (!record.turn) this.abandon(request);
  }

  #tick(): void {
    const { store, requestRecords, clock, log } = this.deps;
    const now = clock.now();
    for (const request of this.#open.values()) {
      const { record, answer, clientLeftAt = Number.POSITIVE_INFINITY, listeners } = request;
      // The official route can't interrupt a turn, so there a retry may join it until it ends.
      const isOverdue = record.turn?.route !== 'official' && clock.awake() >= clientLeftAt + ABANDON_MS;
      if (answer.state === 'running' && isOverdue) this.abandon(request);
      if (answer.state !== 'running' && !listeners && now >= expiryOf(record)) this.#expire(request);
    }
    this.#dropOldestTexts();
    try {
      this.#alarm.within(this.#open.size || !requestRecords.isEmpty() ? TICK_MS.busy : TICK_MS.idle);
      if (Object.values(requestRecords.due(now)).some((records) => records.length))
        store.write(() => this.#expireStored(), 0).then(this.onExpiry, () => {});
    } catch (error) {
      logFailure(log, 'The records of requests could not be read', error);
      this.#alarm.within(TICK_MS.busy);
    }
  }

  #expire(request: OpenRequest): void {
    this.#remove(request);
    this.onExpiry();
  }

  #expireStored(): void {
    const { requestRecords, clock } = this.deps;
    const { expired, orphaned } = requestRecords.due(clock.now());
    for (const { id } of expired) if (!this.#open.has(id)) requestRecords.delete(id);
    for (const record of orphaned) requestRecords.save({ ...record, endedAt: clock.now() });
  }

  /** An answer whose text is dropped keeps its stored record, so a retry reads it from its thread. */
  #dropOldestTexts(): void {
    const kept = [...this.#open.values()].filter(({ answer, listeners }) => answer.state !== 'running' && !listeners);
    let count = kept.length;
    let chars = kept.reduce((sum, { answer }) => sum + answer.chars, 0);
    for (const { record, answer } of kept) {
      if (count-- <= LIMITS.keptAnswers && chars <= LIMITS.keptAnswerChars) break;
      chars -= answer.chars;
      this.#open.delete(record.id);
    }
  }

  /** A client can't retry while the computer sleeps, so the times that are stored move with the clock. */
  #followJump(ms: number): void {
    const { store, requestRecords } = this.deps;
    for (const { record } of this.#open.values()) if (record.endedAt !== null) record.endedAt += ms;
    void store.writeEventually(() => requestRecords.extend(ms));
  }
}
