import { setImmediate as nextLoop } from 'node:timers/promises';
import type { Clock } from '../base/clock.js';
import { BridgeError, hasCode } from '../base/errors.js';
import type { ModelAtEffort } from '../base/models.js';
import type { Draft, TokenCounts } from '../conversation/conversation.js';
import { remainderAfter } from '../conversation/remainder.js';
import { estimateText } from '../conversation/tokens.js';
import { afterSending, LOOK_FIRST } from '../hyperagent/failures.js';
import type { Sending, StoredTurn, Thread, Trace, TurnEvent, TurnRequest, Upstream } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Books, Entry, Outcome, TurnKind, WhyNew } from './books.js';
import type { Budget } from './budget.js';
import type { CostCollector } from './cost-collector.js';
import { awaitAnswer, awaitArrival, watchOverStream } from './recovery.js';
import { joinedText, type Sighting, type StreamState, ThreadWatch } from './thread-watch.js';

export interface TurnParts {
  store: Store;
  books: Books;
  budget: Budget;
  costs: CostCollector;
  upstream: Upstream;
  clock: Clock;
}

export interface TurnOrder {
  model: ModelAtEffort;
  kind: TurnKind;
  client: string;
  /** Undefined to start a new one. */
  thread: Thread | undefined;
  /** When the turn fails, after a last look at its thread. */
  deadline: number;
  timeIsUp(): BridgeError;
  /** How long to wait for an answer to appear in the thread once the stream is gone. */
  recoveryMs: number;
  /** With the reason `shutting_down`, the turn is left open for the next process. */
  signal: AbortSignal;
  isComplete?(text: string): boolean;
  /** What reuse spared the turn. It is asked for at the end, since it reads the whole history. */
  savedTokens?(): number;
}

export interface TurnMessage extends Omit<TurnRequest, 'model' | 'thread' | 'signal'> {
  whyNew: WhyNew | undefined;
  inputTokens: number;
}

export interface TurnObserver {
  thread(thread: Thread): void;
  /** Runs in the write that books the turn. If it throws, nothing is booked or sent. */
  booking(turnId: number, sending: Sending): void;
  /** The last step before the message leaves. */
  booked?(): Promise<void>;
  /** The call failed, and it is not known yet whether the message was taken. */
  doubt?(): void;
  taken?(): void;
  text?(piece: string): void;
  reasoning?(piece: string): void;
  remoteTool?(): void;
  waiting?(cause: 'broken' | 'silent'): void;
}

export interface TurnResult extends Draft {
  /** Set if the answer was read from the thread, and not heard to its end. */
  stored?: StoredTurn;
  /** The stored answer does not go on from the text that was streamed, so `text` replaces that. */
  differs: boolean;
}

/** Books a billed call, in the one place where the caps are checked. `alongside` joins the same write. */
export async function bookTurn(
  { store, books, budget }: TurnParts,
  entry: Entry,
  alongside?: (turnId: number) => void,
): Promise<number> {
  const booked = await store.write(() => {
    // The refusal is returned, not thrown, so that its event is committed.
    const refusal = budget.review();
    if (refusal) return refusal;
    const turnId = books.open(entry);
    alongside?.(turnId);
    budget.review();
    return turnId;
  });
  if (typeof booked !== 'number') throw booked;
  return booked;
}

/** One billed message, from the budget check to its answer and its cost. */
export class Turn {
  thread: Thread | undefined;
  /** The turn's row in the books, for as long as the message may have been taken. */
  id: number | undefined;
  /** Hyperagent's own counts, once the turn has ended. */
  countedTokens: Promise<TokenCounts | undefined> | undefined;
  estimatedOutput = 0;

  readonly #result: TurnResult = { text: '', questions: [], usedRemoteTool: false, differs: false };
  #stream: StreamState['state'] = 'open';
  #heardAt = 0;
  #isTaken = false;
  #hasSaidWaiting = false;
  #trace: Trace | undefined;
  #watch: ThreadWatch | undefined;

  constructor(
    private readonly parts: TurnParts,
    private readonly order: TurnOrder,
    private readonly observer: TurnObserver,
  ) {
    this.thread = order.thread;
  }

  get mayBeRunning(): boolean {
    return this.id !== undefined && this.#stream !== 'ended';
  }

  get isRecovered(): boolean {
    return this.#result.stored !== undefined;
  }

  send(message: TurnMessage): Promise<TurnResult> {
    return this.#conclude(async () => {
      await this.#prepare();
      try {
        await this.#converse(message);
      } catch (error) {
        if (!hasCode(error, 'stream_broke') || this.order.signal.aborted) throw error;
        // A question ends the turn, and its thread stores none.
        if (!this.#result.questions.length) return this.#recover(error);
      }
      if (!this.#result.text.trim() && !this.#result.questions.length) {
        const sighting = await this.#look();
        if (typeof sighting === 'object') this.#adopt(sighting);
      }
    });
  }

  /** Finishes a turn that an earlier process sent. Its message is never sent again. */
  resume(turnId: number, trace: Trace, label: string): Promise<TurnResult> {
    const { store, books } = this.parts;
    return this.#conclude(async () => {
      this.#follow(turnId, trace);
      this.#stream = 'broken';
      const wasTaken = await store.write(() => books.reopen(turnId)).catch(() => false);
      const reason = 'The process that sent the message ended before the answer came.';
      if (!this.thread) {
        const nextStep = `If a thread was made, its name in Hyperagent comes from ${label}. ${LOOK_FIRST}`;
        throw new BridgeError('turn_failed', reason, nextStep);
      }
      if (wasTaken) this.#take();
      await this.#recover(new BridgeError('stream_broke', reason, LOOK_FIRST));
    });
  }

  /** Stops the remote turn. In a thread that others use, only if the turn under way there can be no other than ours. */
  async interrupt(): Promise<void> {
    const { upstream } = this.parts;
    const [thread, trace] = [this.thread, this.#trace];
    if (!thread || !trace || !this.mayBeRunning) return;
    const wasStreaming = this.#isTaken && this.#stream === 'open';
    const isOurs =
      wasStreaming ||
      (await upstream.storedTurn(thread, trace).then(
        (turn) => turn && !turn.isOver,
        () => this.#isTaken,
      ));
    if (isOurs) await upstream.interrupt(thread);
  }

  /** No thread is made for a message that could not be booked. */
  async #prepare(): Promise<void> {
    const { store, budget } = this.parts;
    if (this.thread) return;
    const refusal = await store.write(() => {
      store.touch();
      return budget.review();
    });
    if (refusal) throw refusal;
  }

  async #converse(message: TurnMessage): Promise<void> {
    const { clock } = this.parts;
    const { signal, deadline } = this.order;
    signal.throwIfAborted();
    const link = new AbortController();
    const follow = (): void => link.abort(signal.reason);
    signal.addEventListener('abort', follow);
    this.#heardAt = clock.now();
    const guard = watchOverStream(
      { clock, look: () => this.#lookAndSay('silent'), until: deadline },
      () => this.#heardAt,
    );
    const heard = this.#listen(message, link.signal).then(() => 'heard' as const);
    try {
      const outcome = await Promise.race([heard, guard.result]);
      if (outcome === 'heard') return;
      link.abort(this.order.timeIsUp());
      // The listener has to be done with the result, and to know whether the message left.
      await heard.catch(() => {});
      if (outcome) this.#adopt(outcome);
      else if (this.#stream !== 'ended') throw link.signal.reason;
    } finally {
      guard.stop();
      signal.removeEventListener('abort', follow);
    }
  }

  async #listen(message: TurnMessage, signal: AbortSignal): Promise<void> {
    const { upstream, clock } = this.parts;
    try {
      for await (const events of upstream.turn({ ...message, model: this.order.model, thread: this.thread, signal })) {
        this.#heardAt = clock.now();
        for (const event of events) {
          if (event.type === 'sending') await this.#book(message, event);
          else this.#fold(event);
        }
      }
      this.#stream = 'ended';
    } catch (error) {
      if (!BridgeError.from(error).billed && !this.#isTaken) this.#withdraw();
      if (!signal.aborted && hasCode(error, 'stream_broke')) this.#stream = 'broken';
      if (hasCode(error, 'turn_failed', 'no_credit', 'context_length_exceeded')) this.#stream = 'ended';
      throw error;
    }
  }

  async #book({ whyNew, inputTokens }: TurnMessage, sending: Sending): Promise<void> {
    // The router tries the other route only after this one has refused the message.
    this.#withdraw();
    const { model, kind, client } = this.order;
    const { route, thread, trace } = sending;
    const entry = { model: model.alias, effort: model.effort, client, kind, route, thread, whyNew, inputTokens };
    this.#follow(await bookTurn(this.parts, entry, (turnId) => this.observer.booking(turnId, sending)), trace);
    this.thread = thread;
    await this.observer.booked?.();
  }

  #withdraw(): void {
    const [{ store, books }, turnId] = [this.parts, this.id];
    if (turnId !== undefined) store.writeEventually(() => books.withdraw(turnId));
    this.id = this.#trace = this.#watch = undefined;
  }

  #follow(turnId: number, trace: Trace): void {
    this.id = turnId;
    this.#trace = trace;
    this.#watch = new ThreadWatch(this.parts, trace, (text) => this.order.isComplete?.(text) ?? false);
  }

  #fold(event: Exclude<TurnEvent, Sending>): void {
    if (event.type === 'text') {
      this.#result.text += event.text;
      this.observer.text?.(event.text);
    } else if (event.type === 'reasoning') {
      this.estimatedOutput += estimateText(event.text);
      this.observer.reasoning?.(event.text);
    } else if (event.type === 'question') {
      this.#result.questions.push(event.text);
    } else if (event.type === 'remote_tool') {
      this.#result.usedRemoteTool = true;
      this.observer.remoteTool?.();
    } else if (event.type === 'thread') {
      this.thread = event.thread;
      this.observer.thread(event.thread);
    } else {
      this.#take();
    }
  }

  #take(): void {
    const [{ store, books }, turnId] = [this.parts, this.id];
    if (this.#isTaken || turnId === undefined) return;
    this.#isTaken = true;
    this.observer.taken?.();
    // After the first words have gone out.
    setImmediate(() => store.writeEventually(() => books.markTaken(turnId, this.thread)));
  }

  async #recover(cause: BridgeError): Promise<void> {
    const { clock } = this.parts;
    const { signal, deadline, recoveryMs } = this.order;
    const until = (): number => Math.min(deadline, clock.now() + recoveryMs);
    if (!this.#isTaken) {
      this.observer.doubt?.();
      if (!(await awaitArrival({ clock, look: () => this.#look(), until: until() }, !cause.httpStatus, signal)))
        throw cause;
      this.#take();
    }
    const stored = await awaitAnswer({ clock, look: () => this.#lookAndSay('broken'), until: until() }, signal);
    if (!stored) throw clock.now() >= deadline ? this.order.timeIsUp() : cause;
    this.#adopt(stored);
  }

  async #look(): Promise<Sighting> {
    return this.#watch?.look(this.thread, () => ({ text: this.#result.text, state: this.#stream })) ?? 'unreadable';
  }

  #lookAndSay(cause: 'broken' | 'silent'): Promise<Sighting> {
    const isNews = cause === 'broken' || this.parts.clock.now() < this.order.deadline;
    if (this.#isTaken && isNews && !this.#hasSaidWaiting) {
      this.#hasSaidWaiting = true;
      this.observer.waiting?.(cause);
    }
    return this.#look();
  }

  #adopt(stored: StoredTurn): void {
    this.#take();
    this.#stream = 'ended';
    this.#result.stored = stored;
    if (stored.usedTools) this.#fold({ type: 'remote_tool' });
    const rest = remainderAfter(this.#result.text, joinedText(stored));
    if (rest) this.#fold({ type: 'text', text: rest });
    if (rest === undefined) Object.assign(this.#result, { text: joinedText(stored), differs: true });
  }

  async #conclude(work: () => Promise<void>): Promise<TurnResult> {
    const { signal } = this.order;
    try {
      await work();
      // The last words go out before the books are written.
      await nextLoop();
      const { text, questions, usedRemoteTool, stored } = this.#result;
      if (!text.trim() && !questions.length && !usedRemoteTool) throw emptyTurn();
      this.#close(stored ? 'recovered' : 'completed');
      return this.#result;
    } catch (thrown) {
      const error = BridgeError.from(signal.aborted ? signal.reason : thrown);
      if (this.id === undefined) throw error.withBilled(false);
      const isInDoubt = !this.#isTaken && this.#stream === 'broken';
      if (error.code !== 'shutting_down') this.#close(isInDoubt ? 'unsure' : signal.aborted ? 'interrupted' : 'failed');
      throw afterSending(error);
    }
  }

  #close(outcome: Outcome): void {
    const { store, books, costs, clock } = this.parts;
    const [turnId, thread] = [this.id as number, this.thread];
    this.estimatedOutput += estimateText(this.#result.text + this.#result.questions.join(''));
    const end = {
      outcome,
      at: clock.now(),
      outputTokens: this.estimatedOutput,
      savedTokens: this.order.savedTokens?.() ?? 0,
    };
    store.writeEventually(() => {
      books.markTaken(turnId, thread);
      books.close(turnId, end);
    });
    if (thread) this.countedTokens = costs.afterTurn(thread, ['completion', 'repair'].includes(this.order.kind));
  }
}

export function emptyTurn(): BridgeError {
  const reason = 'Hyperagent ended the turn with no answer in it.';
  return new BridgeError('empty_turn', reason, 'Send the message again.', { billed: true });
}
