import { Alarm } from '../base/clock.js';
import { LIMITS } from '../base/limits.js';
import { logFailure } from '../base/log.js';
import { MINUTE, SECOND } from '../base/time.js';
import type { Workers } from '../store/workers.js';
import type { SentTurn } from '../turns/books.js';
import { type Received, Request, type RequestDeps } from './request.js';
import { type Candidate, expiryOf, type RequestIdentity, type RequestRecord } from './retry-policy.js';

/** How long a turn goes on with nobody listening. */
const ABANDON_MS = 10 * SECOND;
const TICK_MS = { busy: SECOND, idle: MINUTE };

export type RegistryDeps = RequestDeps & { workers: Workers };

/** The requests that a retry can find: those of this process with their answers, and the stored ones. It keeps their time. */
export class RequestRegistry {
  readonly #requests = new Map<string, Request>();
  readonly #alarm: Alarm;
  readonly #unsubscribe: () => void;

  constructor(
    private readonly deps: RegistryDeps,
    /** Called when a record has expired, and no longer keeps its thread from being deleted. */
    private readonly onExpiry: () => void,
  ) {
    this.#unsubscribe = deps.clock.onJump((ms) => this.#followJump(ms));
    this.#alarm = new Alarm(deps.clock, () => this.#tick());
    this.#alarm.within(0);
  }

  get(id: string): Request | undefined {
    return this.#requests.get(id);
  }

  candidates(identity: RequestIdentity): Candidate[] {
    const { requestRecords, workers } = this.deps;
    this.#forgetSpent();
    const own = [...this.#requests.values()].map((request) => {
      const { record, listeners } = request;
      return { record, listeners, holder: holderOf(request) };
    });
    const stored = requestRecords.matching(identity).filter(({ id }) => !this.#requests.has(id));
    const isHeld = ({ worker }: RequestRecord): boolean => worker !== workers.self && workers.isAlive(worker);
    return [
      ...own,
      ...stored.map((record): Candidate => ({ record, listeners: 0, holder: isHeld(record) ? 'other' : 'none' })),
    ];
  }

  /** Takes a new record, or one whose answer is to be recovered. */
  open(record: RequestRecord, sent: SentTurn[], received: Received): Request {
    const endedAt = record.state === 'running' ? null : record.endedAt;
    const request = new Request(this.deps, { ...record, worker: this.deps.workers.self, endedAt }, sent, received);
    this.#requests.set(record.id, request);
    this.#alarm.within(TICK_MS.busy);
    return request;
  }

  stop(): void {
    this.#unsubscribe();
    this.#alarm.stop();
  }

  #tick(): void {
    const { store, requestRecords, clock, log } = this.deps;
    for (const request of this.#requests.values()) {
      const isOverdue = clock.awake() >= (request.clientLeftAt ?? Number.POSITIVE_INFINITY) + ABANDON_MS;
      // The official route can't interrupt a turn, so there a retry may join it until it ends.
      if (isOverdue && request.activity === 'unheard' && request.turns.at(-1)?.route !== 'official') request.abandon();
    }
    this.#forgetSpent();
    this.#dropOldestTexts();
    try {
      this.#alarm.within(this.#requests.size || !requestRecords.isEmpty() ? TICK_MS.busy : TICK_MS.idle);
      const due = (): RequestRecord[] => requestRecords.due().filter(({ id }) => !this.#requests.has(id));
      const saveDue = (): unknown => due().map((record) => requestRecords.save(record));
      if (due().length) store.write(saveDue, 0).then(this.onExpiry, () => {});
    } catch (error) {
      logFailure(log, 'The records of requests could not be read', error);
      this.#alarm.within(TICK_MS.busy);
    }
  }

  /** The requests that are over, and that the database can speak for. */
  #kept(): Request[] {
    return [...this.#requests.values()].filter(
      (request) => request.hasEnded && !request.listeners && !request.unsavedChanges,
    );
  }

  /** Only its stored record speaks for a turn that runs on, since another request may stop that turn. */
  #forgetSpent(): void {
    const now = this.deps.clock.now();
    for (const { record } of this.#kept())
      if (record.state === 'running' || expiryOf(record) <= now) this.#requests.delete(record.id);
  }

  /** An answer whose text is dropped keeps its stored record, so a retry reads it from its thread. */
  #dropOldestTexts(): void {
    const kept = this.#kept();
    let count = kept.length;
    let chars = kept.reduce((sum, { answer }) => sum + answer.chars, 0);
    for (const { record, answer } of kept) {
      if (count-- <= LIMITS.keptAnswers && chars <= LIMITS.keptAnswerChars) break;
      chars -= answer.chars;
      this.#requests.delete(record.id);
    }
  }

  /** A client can't retry while the computer sleeps, so the times that are stored move with the clock. */
  #followJump(ms: number): void {
    const { store, requestRecords } = this.deps;
    for (const { record } of this.#requests.values()) if (record.endedAt !== null) record.endedAt += ms;
    void store.writeEventually(() => requestRecords.extend(ms));
  }
}

function holderOf({ answer, signal, hasEnded }: Request): Candidate['holder'] {
  if (answer.state === 'complete' || !(answer.failure || signal.aborted)) return 'self';
  return hasEnded ? 'none' : 'other';
}
