import { setImmediate as nextLoop } from 'node:timers/promises';
import type { Clock } from '../base/clock.js';
import { BridgeError, type ErrorCode, hasCode, succeeds, tryOr } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { MINUTE, SECOND, within } from '../base/time.js';
import type { Draft, Purpose, TokenCounts } from '../conversation/conversation.js';
import { remainderAfter } from '../conversation/remainder.js';
import { estimateText } from '../conversation/tokens.js';
import { afterSending, isLockedOut, NOT_RESENT, replyTooLarge, turnFailed } from '../hyperagent/failures.js';
import type {
  Interruption,
  Locator,
  Route,
  Sending,
  StoredTurn,
  Thread,
  TurnRequest,
  Upstream,
  UpstreamEvent,
} from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import { Booking } from './booking.js';
import type { Books, Outcome, SentTurn, TurnKind, WhyNew } from './books.js';
import type { Budget } from './budget.js';
import type { CostCollector } from './cost-collector.js';
import { awaitAnswer, awaitArrival, deadlineCheck, POLL_MS } from './recovery.js';
import { errorOf, goesBeyond, joinedText, type Observation, type StreamState, ThreadWatch } from './thread-watch.js';

/** A stream that brings nothing but pings for this long may be dead without our knowing. */
const SILENCE_MS = 120 * SECOND;
/** A stream that has brought something this recently shows that its turn still runs. */
const LIVE_STREAM_MS = 5 * SECOND;
/** The least wait for an answer on a route where every answer is read from the thread. */
const UNSTREAMED_WAIT_MS = 3 * MINUTE;

export interface TurnDeps {
  store: Store;
  books: Books;
  budget: Budget;
  costs: CostCollector;
  upstream: Upstream;
  clock: Clock;
}

export interface TurnOptions {
  /** Undefined to start a new one. */
  thread: Thread | undefined;
  /** Nobody else writes to the thread. */
  isPrivate: boolean;
  /** Web search was asked for, so a search is no remote work. */
  canSearch?: boolean;
  /** When the turn fails, in waking time, after a last poll of its thread. */
  deadline: number;
  timeoutError(): BridgeError;
  /** How long to wait for a stored answer while Hyperagent does not say that the turn runs. */
  recoveryMs: number;
  /** Whether recovery waits for new credentials when they stop working. If not, it fails at once and says so. */
  waitsForCredentials: boolean;
  /** With the reason `shutting_down`, the turn is left open for the next process. */
  signal: AbortSignal;
  /** The tokens that thread reuse spared. It is called at the end, since it reads the whole history. */
  savedTokens?(): number;
}

export interface TurnMessage
  extends Omit<TurnRequest, 'thread' | 'isPrivate' | 'canSearch' | 'readCostSoFar' | 'signal' | 'label'> {
  kind: TurnKind;
  client: string;
  whyNew: WhyNew | undefined;
  inputTokens: number;
  purpose?: Purpose;
  launchId?: string;
  /** The id of the request or run. */
  owner: string;
  /** Writes the caller's own record, in the transaction that books the turn. If it throws, nothing is sent. */
  onBooked(sending: Sending): void;
}

export type TurnEvent =
  | Extract<UpstreamEvent, { type: 'thread' | 'accepted' | 'remote_tool' | 'search' | 'text' | 'reasoning' }>
  /** The message leaves once this event has been handled. */
  | { type: 'booked' }
  /** The call failed, and it is not known yet whether the message was accepted. */
  | { type: 'unsure' }
  /** The answer is being read from the thread; or it was, and Hyperagent did not confirm its end. */
  | { type: 'recovery'; stage: 'broken' | 'silent' | 'unconfirmed' };

export interface TurnResult extends Draft {
  /** Set if the answer was read from the thread. */
  stored?: StoredTurn;
  /** The stream should have brought the answer, and did not. */
  isRecovered: boolean;
  /** The stored answer does not go on from the text that was streamed, so `text` replaces that. */
  differs: boolean;
}

type Events = AsyncGenerator<TurnEvent, void>;

/** One billed message, from the budget check to its answer and its cost. Callers loop over `send` or `resume`. */
export class Turn {
  thread: Thread | undefined;
  /** Known once it is booked. */
  route: Route | undefined;
  /** Complete once the events have ended. */
  readonly result: TurnResult = { text: '', questions: [], usedRemoteTool: false, isRecovered: false, differs: false };
  /** Hyperagent's own counts, once the turn has ended. */
  countedTokens: Promise<TokenCounts | undefined> | undefined;
  estimatedOutput = 0;
  isAccepted = false;

  readonly #booking: Booking;
  #streamState: StreamState['state'] = 'open';
  #isUnstreamed = false;
  #neverArrived = false;
  /** When the stream last brought text, reasoning or a tool step. */
  #streamedAt: number | undefined;
  #modelId: string | undefined;
  #watch: ThreadWatch | undefined;

  constructor(
    private readonly deps: TurnDeps,
    private readonly options: TurnOptions,
  ) {
    this.thread = options.thread;
    this.#booking = new Booking(deps);
  }

  /** The message may have reached Hyperagent. */
  get isBilled(): boolean {
    return this.#booking.turnId !== undefined;
  }

  /** Of its row in the books. */
  get id(): number | undefined {
    return this.#booking.turnId;
  }

  get mayBeRunning(): boolean {
    return this.isBilled && this.#streamState !== 'ended';
  }

  async *send(message: TurnMessage): Events {
    const { result } = this;
    try {
      let streamError: BridgeError | undefined;
      try {
        yield* this.#stream(message);
      } catch (error) {
        const isUnreadable = this.isAccepted && hasCode(error, 'api_changed');
        if (this.options.signal.aborted || !(isUnreadable || hasCode(error, 'stream_broke'))) throw error;
        streamError = error as BridgeError;
        this.#streamState = isUnreadable ? 'ended' : 'broken';
      }
      // A question to the user ends the turn. It is not stored in the thread, so reading that would not help.
      const isComplete = result.stored || result.questions.length || (!streamError && result.text.trim());
      if (!isComplete) yield* this.#readFromThread(streamError);
      await this.#finish();
    } catch (error) {
      throw this.#fail(error);
    }
  }

  /** Finishes a turn that an earlier process sent. Its message is never sent again. */
  async *resume(sent: SentTurn): Events {
    const reason = 'The process that sent the message no longer has its answer.';
    const later = tryOr([], () => this.deps.books.digestsAfter(sent));
    this.#watch = new ThreadWatch(this.deps, { ...sent.locator, later });
    this.route = sent.route;
    this.#streamState = 'broken';
    try {
      this.#booking.reopen(sent.id);
      const whereToLook = `If a thread was made, its name in Hyperagent comes from ${labelOf(sent.owner)}. ${NOT_RESENT}`;
      if (!this.thread) throw new BridgeError('turn_failed', reason, whereToLook);
      if (sent.wasAccepted) yield* this.#accept();
      yield* this.#readFromThread(new BridgeError('stream_broke', reason, NOT_RESENT));
      await this.#finish();
    } catch (error) {
      throw this.#fail(error);
    }
  }

  /** Stops the remote turn, unless the one that runs in the thread may be somebody else's. It never rejects. */
  async interrupt(): Promise<Interruption> {
    const { thread } = this;
    if (!thread || !this.#watch || !this.mayBeRunning) return { result: 'over' };
    const isOurs = await this.#isRunningTurn(thread, this.#watch.locator);
    return isOurs ? this.deps.upstream.interrupt(thread) : { result: 'foreign' };
  }

  async #isRunningTurn(thread: Thread, locator: Locator): Promise<boolean> {
    const { upstream, clock } = this.deps;
    const streamedAt = this.#streamState === 'open' ? this.#streamedAt : undefined;
    const hasStreamed = streamedAt !== undefined;
    if (hasStreamed && clock.awake() - streamedAt < LIVE_STREAM_MS) return true;
    if (this.options.isPrivate) return !(await upstream.isTakenOver(thread, locator).catch(() => false));
    // A message whose call we cut short may still be on its way.
    if (!this.isAccepted && this.#streamState === 'open' && locator.watermark)
      await succeeds(awaitArrival({ clock, poll: () => this.#poll() }));
    try {
      const turn = await upstream.storedTurn(thread, locator);
      if (hasStreamed) return turn?.status !== 'over';
      return turn?.status === 'running' || (turn?.status === 'unknown' && !turn.wasQueued);
    } catch {
      const openedThread = Array.isArray(locator.watermark) && !locator.watermark.length;
      return hasStreamed || openedThread;
    }
  }

  /** Reads the stream to its end. While it is silent, and at the deadline, the thread is watched too. */
  async *#stream(message: TurnMessage): Events {
    const { upstream, costs, clock } = this.deps;
    const { signal, deadline, isPrivate, timeoutError } = this.options;
    await this.#booking.reserve({ ...message, thread: this.thread });
    signal.throwIfAborted();
    const connection = new AbortController();
    const abort = (): void => connection.abort(signal.reason);
    signal.addEventListener('abort', abort);
    const readCostSoFar = isPrivate ? undefined : (thread: Thread): Promise<void> => costs.beforeTurn(thread);
    const reads = upstream.turn({
      ...message,
      compose: (missing) => message.compose(missing).toWellFormed(),
      systemPrompt: message.systemPrompt?.toWellFormed(),
      label: labelOf(message.owner),
      thread: this.thread,
      isPrivate,
      canSearch: this.options.canSearch,
      readCostSoFar,
      signal: connection.signal,
    });
    const hasTimedOut = deadlineCheck(clock);
    let nextRead = reads.next();
    let pollAt = Math.min(deadline, clock.awake() + SILENCE_MS);
    // A connection seldom outlives a sleep, and nothing may tell us that it is dead.
    const unsubscribe = clock.onJump(() => {
      pollAt = 0;
      if (this.#streamedAt !== undefined) this.#streamedAt = Number.NEGATIVE_INFINITY;
    });
    let readAt = clock.awake();
    let hasSaidSilent = false;
    let isDrained = false;
    try {
      for (;;) {
        const read = await within(Math.min(POLL_MS, Math.max(0, pollAt - clock.awake())), nextRead, clock);
        isDrained = read?.done === true;
        if (read?.done) break;
        if (read) {
          for (const event of read.value) {
            const shown = event.type === 'sending' ? await this.#book(event, message) : this.#apply(event);
            if (shown) yield shown;
          }
          if (read.value.length) {
            readAt = clock.awake();
            pollAt = Math.min(deadline, readAt + SILENCE_MS);
          }
          nextRead = reads.next();
          nextRead.catch(() => {});
        }
        if (clock.awake() < pollAt) continue;
        if (this.isAccepted && !hasSaidSilent && clock.awake() >= readAt + SILENCE_MS) {
          hasSaidSilent = true;
          yield { type: 'recovery', stage: 'silent' };
        }
        const seen = await this.#poll();
        if (seen.state === 'final') return yield* this.#useStoredAnswer(seen.turn, timeoutError());
        if (hasTimedOut(deadline, seen)) connection.abort(timeoutError());
        pollAt = Math.min(clock.awake() + POLL_MS, Math.max(deadline, clock.awake() + SECOND));
      }
      this.#streamState = this.#isUnstreamed ? 'broken' : 'ended';
    } catch (error) {
      if (!BridgeError.from(error).billed && !this.isAccepted) this.#booking.cancel();
      if (hasCode(error, 'turn_failed', 'no_credit', 'context_length_exceeded')) this.#streamState = 'ended';
      throw connection.signal.aborted ? connection.signal.reason : error;
    } finally {
      unsubscribe();
      signal.removeEventListener('abort', abort);
      if (!isDrained) connection.abort();
      reads.return().catch(() => {});
    }
  }

  async #book(sending: Sending, message: TurnMessage): Promise<TurnEvent> {
    const { route, thread, locator } = sending;
    await this.#booking.open({ ...message, route, thread, locator }, () => message.onBooked(sending));
    this.#watch = new ThreadWatch(this.deps, locator);
    this.thread = thread;
    this.route = route;
    return { type: 'booked' };
  }

  /** Takes note of an event, and returns it if callers should see it. */
  #apply(event: Exclude<UpstreamEvent, Sending>): TurnEvent | undefined {
    switch (event.type) {
      case 'accepted':
        return this.#accept().next().value;
      case 'thread':
        this.thread = event.thread;
        return event;
      case 'unstreamed':
        this.#isUnstreamed = true;
        return undefined;
      case 'model':
        this.#modelId = event.modelId;
        return undefined;
      case 'question':
        this.result.questions.push(event.text);
        return undefined;
    }
    this.#streamedAt = this.deps.clock.awake();
    if (event.type === 'remote_tool') this.result.usedRemoteTool = true;
    else if (event.type === 'text') this.result.text += event.text;
    else if (event.type === 'reasoning') this.estimatedOutput += estimateText(event.text);
    return event;
  }

  *#accept(): Generator<TurnEvent> {
    if (this.isAccepted) return;
    this.isAccepted = true;
    this.#booking.markAccepted(this.thread);
    yield { type: 'accepted' };
  }

  /** For a stream that broke (`streamError`) or ended with nothing in it, and for a route with no stream. */
  async *#readFromThread(streamError: BridgeError | undefined): Events {
    const { clock } = this.deps;
    const { signal, deadline, recoveryMs, waitsForCredentials, timeoutError } = this.options;
    const maxWaitMs = this.#isUnstreamed ? Math.max(recoveryMs, UNSTREAMED_WAIT_MS) : recoveryMs;
    const wait = { clock, poll: () => this.#poll(), deadline, maxWaitMs, waitsForCredentials, signal };
    const isWatchable = Boolean(this.thread && this.#watch?.locator.watermark);
    if (streamError && !isWatchable) throw streamError;
    if (streamError && !this.isAccepted) {
      yield { type: 'unsure' };
      const offlineUntil = streamError.httpStatus ? undefined : Math.min(deadline, clock.awake() + maxWaitMs);
      const arrival = await awaitArrival(wait, offlineUntil);
      this.#neverArrived = arrival !== 'arrived' && arrival.state === 'missing';
      if (arrival !== 'arrived') throw streamError;
      yield* this.#accept();
    }
    if (this.#streamState === 'ended') {
      const seen = await this.#poll();
      if (seen.state === 'final' && (seen.turn.texts.length || !streamError))
        return yield* this.#useStoredAnswer(seen.turn);
      const isComing = seen.state === 'running' || seen.state === 'settling';
      if (!isComing && streamError) throw streamError;
      if (!isComing) return;
      if (seen.state === 'running') this.#streamState = 'broken';
    }
    if (!this.#isUnstreamed && this.#streamState !== 'ended') yield { type: 'recovery', stage: 'broken' };
    const seen = await awaitAnswer(wait);
    if (seen.state === 'final') return yield* this.#useStoredAnswer(seen.turn, streamError);
    const pollError = errorOf(seen);
    if (isLockedOut(pollError)) throw pollError;
    throw clock.awake() >= deadline ? timeoutError() : (streamError ?? pollError ?? emptyTurn());
  }

  async #poll(): Promise<Observation> {
    const stream = { text: this.result.text, state: this.#streamState };
    if (!this.#watch || !this.isBilled) return { state: 'unreadable', askedAt: this.deps.clock.awake() };
    return this.#watch.poll(this.thread, stream);
  }

  /**
   * Takes a final stored turn as the answer. `ifIncomplete` is thrown if it is empty, or holds less than the stream
   * brought.
   */
  *#useStoredAnswer(stored: StoredTurn, ifIncomplete: BridgeError = emptyTurn()): Generator<TurnEvent> {
    const { result } = this;
    const text = joinedText(stored);
    const isUnconfirmed = (stored.status === 'unknown' || stored.mayBeCut) && this.#streamState !== 'ended';
    yield* this.#accept();
    this.#streamState = 'ended';
    if (stored.status === 'failed') throw turnFailed();
    const usedRemoteTool = (this.options.canSearch ? stored.usedOtherTools : stored.usedTools) ?? false;
    const isEmpty = !text && !usedRemoteTool && !result.usedRemoteTool && !result.questions.length;
    if (isEmpty || goesBeyond(text, result.text)) throw ifIncomplete;
    if (text.length > LIMITS.replyChars) throw replyTooLarge();
    const rest = remainderAfter(result.text, text);
    result.text = rest === undefined ? text : result.text + rest;
    result.differs = rest === undefined;
    result.usedRemoteTool ||= usedRemoteTool;
    result.stored = stored;
    result.isRecovered = !this.#isUnstreamed;
    if (isUnconfirmed) yield { type: 'recovery', stage: 'unconfirmed' };
    if (usedRemoteTool) yield { type: 'remote_tool' };
    if (rest) yield { type: 'text', text: rest };
  }

  async #finish(): Promise<void> {
    // The last words go out before the books are written.
    await nextLoop();
    const { text, questions, usedRemoteTool, isRecovered } = this.result;
    if (!text.trim() && !questions.length && !usedRemoteTool) throw emptyTurn();
    this.#close(isRecovered ? 'recovered' : 'completed');
  }

  /** Closes the books on a failure, and returns the error with `billed` set. */
  #fail(thrown: unknown): BridgeError {
    const { signal } = this.options;
    const error = BridgeError.from(signal.aborted ? signal.reason : thrown);
    if (!this.isBilled) {
      this.#booking.cancel();
      return error.withBilled(false);
    }
    const mayNotHaveArrived = !this.isAccepted && this.#streamState === 'broken';
    const outcome = (signal.aborted && 'interrupted') || (mayNotHaveArrived ? 'unsure' : 'failed');
    if (error.code !== 'shutting_down')
      this.#close(this.#neverArrived ? 'not_sent' : outcome, error.code === 'cancelled' ? undefined : error.code);
    return afterSending(error);
  }

  #close(outcome: Outcome, failure?: ErrorCode): void {
    const { thread, result } = this;
    this.estimatedOutput += estimateText(result.text + result.questions.join(''));
    const savedTokens = this.options.savedTokens?.() ?? 0;
    const turnId = this.#booking.turnId as number;
    this.#booking.close({
      outcome,
      thread,
      modelId: this.#modelId,
      outputTokens: this.estimatedOutput,
      savedTokens,
      failure,
    });
    if (thread) this.countedTokens = this.deps.costs.afterTurn(turnId, thread, this.options.isPrivate);
  }
}

/** By this name a person can find a thread whose id was lost. */
function labelOf(owner: string): string {
  return `hyperagent-svc ${owner}`;
}

export function emptyTurn(): BridgeError {
  const reason = 'Hyperagent ended the turn with no answer in it.';
  return new BridgeError('empty_turn', reason, 'Send the message again.', { billed: true });
}
