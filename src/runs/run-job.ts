import { BridgeError, hasCode } from '../base/errors.js';
import { type Log, logFailure } from '../base/log.js';
import { findModel, type ModelAtEffort, type Models } from '../base/models.js';
import { backoffMs, retry } from '../base/retry.js';
import { SECOND } from '../base/time.js';
import { searchNote } from '../conversation/search.js';
import { estimateText } from '../conversation/tokens.js';
import { isLockedOut, isTransient } from '../hyperagent/failures.js';
import type { Thread } from '../hyperagent/upstream.js';
import type { SentTurn } from '../turns/books.js';
import { emptyTurn, Turn, type TurnDeps, type TurnEvent, type TurnResult } from '../turns/turn.js';
import type { Run, StoredRequest } from './run.js';
import { type Runs, runEnded } from './runs.js';
import type { UserThreads } from './user-threads.js';

export interface RunDeps extends TurnDeps {
  runs: Runs;
  userThreads: UserThreads;
  models(): Models;
  log: Log;
}

const SAVE_EVERY_MS = 300;
const LONGEST_BACKOFF_MS = 10 * SECOND;
/** How long a chat retries a message that Hyperagent did not accept. A background run retries until its timeout. */
const CHAT_RETRY_MS = 20 * SECOND;
const LOOK_AT_THREAD = 'The thread in Hyperagent may have the answer, or its start; look there before you ask again.';

export function timeoutError(run: Run, isSent: boolean, lastError?: BridgeError): BridgeError {
  const seconds = Math.round((run.deadline - (run.started_at ?? run.created_at)) / SECOND);
  const reason = `The run reached its timeout of ${seconds} s without an answer.`;
  const guess = run.created_thread
    ? 'Ask again.'
    : 'The thread may be busy with another turn; ask again once that is over.';
  return new BridgeError(
    'time_limit',
    reason,
    isSent ? LOOK_AT_THREAD : `Nothing was sent. ${lastError?.message ?? guess}`,
  );
}

/** Where we could not read a paid answer, the thread may still have it. */
function withAdvice(error: BridgeError): BridgeError {
  if (error.code === 'stream_broke' || error.code === 'empty_turn') return error.withNextStep(LOOK_AT_THREAD);
  return error.billed && isLockedOut(error) ? error.withNextStep(`${error.nextStep} ${LOOK_AT_THREAD}`) : error;
}

/** Executes one run, and interrupts its turn if nobody will want the answer. At a shutdown the run is left for the next process. */
export class RunJob {
  /** A copy that is kept up to date, since `reset` can delete the row in mid-turn. */
  readonly #run: Run;
  readonly #request: StoredRequest;
  /** The run's stored deadline, in waking time. */
  readonly #deadline: number;
  #thread: Thread | undefined;
  #turn: Turn | undefined;
  /** Why the last attempt to send failed. */
  #lastError: BridgeError | undefined;
  /** Whether any text of the answer was streamed, to this process or to an earlier one. */
  #hasStreamedText = false;
  #isUnconfirmed = false;
  #unsavedText = '';

  constructor(
    private readonly deps: RunDeps,
    run: Run,
    private readonly recoveryMs: number,
    private readonly signal: AbortSignal,
  ) {
    this.#run = { ...run };
    this.#deadline = deps.clock.awake() + run.deadline - deps.clock.now();
    this.#request = deps.runs.requestOf(run);
    const known = run.thread_id ? deps.userThreads.find(run.thread_id).thread : undefined;
    this.#thread = known && { ...known, account: run.account ?? undefined };
  }

  async execute(): Promise<void> {
    const { runs, books, log } = this.deps;
    const run = this.#run;
    try {
      const [sent] = books.sentBy(run.id);
      const { text, stored, differs, questions, isRecovered } = await (sent
        ? this.#resume(sent)
        : this.#sendWhenPossible());
      // Of the stored messages only the last is the answer, unless the earlier ones have been streamed as part of it.
      const answer = stored && (differs || !this.#hasStreamedText) ? stored.texts.at(-1) : text;
      const response = [answer, ...questions].filter(Boolean).join('\n\n');
      if (!response.trim()) throw emptyTurn();
      if (run.state === 'running') runs.end(run, { response, isRecovered, isUnconfirmed: this.#isUnconfirmed });
    } catch (thrown) {
      const error = BridgeError.from(thrown);
      if (error.code === 'shutting_down') return;
      this.#saveText();
      if (error.code !== 'cancelled') runs.end(run, { error: withAdvice(error) });
      if (!hasCode(error, 'cancelled', 'time_limit', 'wrong_model', 'reply_too_large', 'api_changed')) return;
      const interruption = await this.#turn?.interrupt();
      if (interruption && 'error' in interruption)
        logFailure(log, `The turn in ${run.thread_id} could not be interrupted`, interruption.error);
    }
  }

  async #sendWhenPossible(): Promise<TurnResult> {
    const { clock } = this.deps;
    const run = this.#run;
    const model = findModel(this.deps.models(), run.model, run.effort);
    const giveUpAt = run.kind === 'chat' ? clock.awake() + CHAT_RETRY_MS : Number.POSITIVE_INFINITY;
    const delayMs = (error: BridgeError, attempt: number): number | undefined => {
      const mayRetry = !error.billed && (isTransient(error) || hasCode(error, 'other_account', 'store_failed'));
      if (!mayRetry || clock.awake() >= giveUpAt) return undefined;
      this.#lastError = error;
      const wait = Math.max(backoffMs(attempt, SECOND, LONGEST_BACKOFF_MS), error.retryAfterMs);
      return Math.min(wait, this.#deadline - clock.awake());
    };
    return retry(() => this.#send(model), { delayMs, clock, signal: this.signal });
  }

  async #send(model: ModelAtEffort): Promise<TurnResult> {
    const { runs, books, clock } = this.deps;
    const run = this.#run;
    const { prompt, systemPrompt, webSearch } = this.#request;
    if (clock.awake() >= this.#deadline) throw timeoutError(run, false, this.#lastError);
    // A thread that an earlier attempt made is used again.
    if (this.#thread && run.created_thread) this.#thread = { ...this.#thread, isBlank: true };
    const turn = this.#newTurn();
    const events = turn.send({
      model,
      kind: run.kind,
      client: run.client,
      owner: run.id,
      account: run.account ?? undefined,
      systemPrompt,
      compose: () => (webSearch ? `${prompt}\n\n${searchNote({})}` : prompt),
      previousDigest: this.#thread && books.lastIn(this.#thread.id)?.locator.digests[0],
      whyNew: run.created_thread ? 'first_message' : undefined,
      inputTokens: estimateText(prompt),
      onBooked: ({ thread }) => {
        if (!runs.setThread(run.id, thread?.id)) throw runEnded();
        run.thread_id = thread?.id ?? null;
      },
    });
    return this.#follow(turn, events, model);
  }

  /** A message that has a row in the books is never sent again: its answer is read from the thread. */
  #resume(sent: SentTurn): Promise<TurnResult> {
    const { id } = this.#run;
    if (this.deps.runs.hasUnsavedFailure(id))
      throw new BridgeError('turn_failed', 'The run failed while the database could not be written.', LOOK_AT_THREAD);
    const turn = this.#newTurn();
    turn.result.text = this.deps.runs.responseOf(id);
    this.#hasStreamedText = turn.result.text.trim() !== '';
    return this.#follow(turn, turn.resume(sent));
  }

  #newTurn(): Turn {
    const run = this.#run;
    const deps = { ...this.deps, budget: this.deps.budget.withCaps(this.#request.caps) };
    this.#turn = new Turn(deps, {
      thread: this.#thread,
      isPrivate: false,
      canSearch: this.#request.webSearch,
      deadline: this.#deadline,
      timeoutError: () => timeoutError(run, this.#turn?.isBilled ?? false, this.#lastError),
      recoveryMs: run.kind === 'chat' ? this.recoveryMs : Number.POSITIVE_INFINITY,
      waitsForCredentials: true,
      signal: this.signal,
    });
    return this.#turn;
  }

  async #follow(turn: Turn, events: AsyncIterable<TurnEvent>, model?: ModelAtEffort): Promise<TurnResult> {
    const { store, runs, userThreads, clock } = this.deps;
    const run = this.#run;
    for await (const event of events) {
      // The turn's row has to be on disk before the message leaves, or a power cut could have it sent twice.
      if (event.type === 'booked') await store.flush();
      if (event.type === 'recovery') this.#isUnconfirmed = event.stage === 'unconfirmed';
      if (event.type === 'text' && !turn.result.stored) {
        if (!this.#unsavedText) clock.after(SAVE_EVERY_MS, () => this.#saveText());
        this.#unsavedText += event.text;
        this.#hasStreamedText ||= event.text.trim() !== '';
      }
      // The route of a thread that was made in the browser is known only once it has accepted a message.
      const thread = event.type === 'thread' || event.type === 'accepted' ? turn.thread : undefined;
      if (!thread) continue;
      this.#thread = thread;
      run.thread_id = thread.id;
      void store.writeEventually(() => {
        userThreads.remember(thread, run.created_thread ? model : undefined);
        runs.setThread(run.id, thread.id);
      });
    }
    return turn.result;
  }

  #saveText(): void {
    const { store, runs } = this.deps;
    const text = this.#unsavedText;
    this.#unsavedText = '';
    if (text) void store.writeEventually(() => runs.appendText(this.#run.id, text));
  }
}
