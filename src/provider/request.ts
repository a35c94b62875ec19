import type { Clock } from '../base/clock.js';
import { type BridgeError, clientGone } from '../base/errors.js';
import { type Log, logFailure } from '../base/log.js';
import { remainderAfter } from '../conversation/remainder.js';
import type { Store } from '../store/store.js';
import type { Books, SentTurn, WhyNew } from '../turns/books.js';
import type { Turn } from '../turns/turn.js';
import { Answer } from './answer.js';
import type { Lease } from './lease.js';
import type { ProviderThreads } from './provider-threads.js';
import type { RequestRecords } from './request-records.js';
import type { RequestRecord } from './retry-policy.js';
import { type Ending, mustInterrupt, settle } from './settle.js';
import { Subscription } from './subscription.js';

export interface RequestDeps {
  store: Store;
  requestRecords: RequestRecords;
  providerThreads: ProviderThreads;
  books: Books;
  clock: Clock;
  log: Log;
}

/** The text of the answer that the client has from earlier connections: of this record's, and of all its attempts. */
export interface Received {
  own: string;
  all: string;
}

/** A request that this process holds: its record, its answer, who listens, and its thread while it is under way. */
export class Request {
  readonly answer: Answer;
  listeners = 0;
  /** When its last listener left while its answer was still running, in waking time. */
  clientLeftAt: number | undefined;
  /** These two are let go at its end, since they hold the history. */
  lease: Lease | undefined;
  turns: Turn[] = [];
  /** Settles at its end. The transaction for that may still be waiting for the database. */
  readonly ended: Promise<void>;
  hasEnded = false;
  /** Its record has changes that the database lacks, so only this object can speak for it. */
  unsavedChanges = 0;

  #threadId: string | undefined;
  #uncountedJoins = 0;
  #onEnd = (): void => {};
  readonly #controller = new AbortController();

  constructor(
    private readonly deps: RequestDeps,
    readonly record: RequestRecord,
    /** The turns that it had before this process took it up. */
    readonly sent: SentTurn[],
    readonly received: Received,
  ) {
    this.answer = new Answer(record.id);
    this.ended = new Promise((resolve) => {
      this.#onEnd = resolve;
    });
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get isBilled(): boolean {
    return this.sent.length > 0 || this.turns.some(({ isBilled }) => isBilled);
  }

  get activity(): 'heard' | 'unheard' | 'ending' {
    if (this.signal.aborted || this.answer.state !== 'running') return 'ending';
    return this.clientLeftAt === undefined ? 'heard' : 'unheard';
  }

  /** The reply so far, as the client has it: what it has received keeps its own spacing. */
  replyText(): string {
    const { own, all } = this.received;
    const rest = this.answer.text ? remainderAfter(own, this.answer.text) : '';
    return rest === undefined ? this.answer.text : all + rest;
  }

  /** `received` is the text that this listener has already. */
  subscribe(received: string): Subscription {
    this.listeners++;
    this.clientLeftAt = undefined;
    return new Subscription(this.answer, (delivered) => this.#unsubscribe(delivered), received);
  }

  /** Counts a retry that gets this answer for free. */
  countJoin(): void {
    this.#uncountedJoins++;
    void this.#save();
  }

  abort(reason: BridgeError): void {
    this.#controller.abort(reason);
  }

  /** Stops a turn that nobody listens to. That is no failure: the same request then gets a new turn. */
  abandon(): void {
    this.abort(clientGone());
  }

  /** The one way out, once the answer is complete or has failed. `whySpoiled` says why its thread can't go on. */
  async end(whySpoiled?: WhyNew): Promise<void> {
    const { requestRecords, providerThreads, books, clock, log } = this.deps;
    const { record, lease } = this;
    const [error, endedAt] = [this.answer.failure, clock.now()];
    const turn = this.turns.findLast(({ isBilled }) => isBilled);
    const ending = this.#endingOf(turn, whySpoiled !== undefined);
    const unhide = mustInterrupt(ending) ? requestRecords.hide(record.id) : undefined;
    const interruption = unhide && (await turn?.interrupt());
    if (interruption && 'error' in interruption) logFailure(log, 'A turn could not be interrupted', interruption.error);

    const fate = settle({ ...ending, interruption: interruption?.result });
    if (fate.record === 'answered' && record.state === 'running') Object.assign(record, { state: 'answered', endedAt });
    if (fate.record === 'failed' || fate.record === 'dropped') Object.assign(record, { state: fate.record, endedAt });
    if (fate.record === 'failed' && error) record.failure = { code: error.code, reason: error.reason };
    if (fate.record === 'awaited') record.endedAt = endedAt;
    const why = whySpoiled ?? (ending.message === 'none' ? undefined : 'turn_failed');
    const saved = this.#save(() => {
      if (lease) providerThreads.leave(lease, record.id, fate.thread, why);
      if (record.failure) books.markFailed(record.id, record.failure.code);
    });
    if (fate.record === 'awaited') unhide?.();
    else if (unhide) void saved.then(unhide);

    this.#threadId = lease?.thread?.id;
    Object.assign(this, { lease: undefined, turns: [], hasEnded: true });
    this.#onEnd();
  }

  /** `turn` is its last one that may have been billed. */
  #endingOf(turn: Turn | undefined, isSpoiled: boolean): Ending {
    const { lease, sent } = this;
    const billedMessage = (turn?.isAccepted ?? sent.at(-1)?.wasAccepted) ? 'accepted' : 'unsure';
    const ownThread = lease?.claimed ? 'reused' : 'new';
    return {
      error: this.answer.failure,
      message: this.isBilled ? billedMessage : 'none',
      thread: !lease || lease.isBorrowed ? 'borrowed' : ownThread,
      isSpoiled,
      followsCut: lease?.update.last === 'cut',
      wasRepairRefused: turn !== this.turns.at(-1),
    };
  }

  #unsubscribe(delivered: boolean): void {
    const { record, answer } = this;
    this.listeners--;
    if (delivered && answer.state === 'complete') {
      record.state = 'delivered';
      record.endedAt ??= this.deps.clock.now();
      const markDelivered = (): unknown =>
        this.#threadId && this.deps.providerThreads.markDelivered(this.#threadId, record.id);
      void this.ended.then(() => this.#save(markDelivered));
    }
    if (answer.state !== 'running' || this.listeners || record.state !== 'running') return;
    this.clientLeftAt = this.deps.clock.awake();
    // A message that has not left yet need not be paid for at all.
    if (!this.isBilled) this.abandon();
  }

  /** One transaction, after the answer's last words have gone out. */
  async #save(alongside?: () => unknown): Promise<void> {
    const { store, requestRecords, books } = this.deps;
    this.unsavedChanges++;
    await store.defer(() => {
      if (this.isBilled || this.hasEnded) requestRecords.save(this.record);
      if (this.#uncountedJoins && books.countJoins(this.record.id, this.#uncountedJoins)) this.#uncountedJoins = 0;
      alongside?.();
    });
    this.unsavedChanges--;
  }
}
