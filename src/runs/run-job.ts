import { pause } from '../base/clock.js';
import { BridgeError, hasCode } from '../base/errors.js';
import { type Log, logFailure } from '../base/log.js';
import { findModel } from '../base/models.js';
import { SECOND, within } from '../base/time.js';
import { estimateText } from '../conversation/tokens.js';
import { isTransient } from '../hyperagent/failures.js';
import { messageDigest } from '../hyperagent/thread-messages.js';
import { type Thread, withSystemPrompt } from '../hyperagent/upstream.js';
import { emptyTurn, Turn, type TurnParts, type TurnResult } from '../turns/turn.js';
import type { Run, RunRequest } from './run.js';
import type { Runs } from './runs.js';
import type { UserThreads } from './user-threads.js';

export interface RunParts extends TurnParts {
  runs: Runs;
  userThreads: UserThreads;
  log: Log;
}

const SAVE_EVERY_MS = 300;
const LONGEST_BACKOFF_MS = 10 * SECOND;
/** A run waits until its timeout for Hyperagent to take its message, but a chat has someone waiting. */
const CHAT_PATIENCE_MS = 20 * SECOND;
const LOOK_AT_THREAD = 'The answer may still appear in the thread in Hyperagent; look there before you ask again.';

export function timeIsUp(run: Run, obstacle?: BridgeError): BridgeError {
  const seconds = Math.round((run.deadline - (run.started_at ?? run.created_at)) / SECOND);
  const reason = `The run reached its timeout of ${seconds} s without an answer.`;
  return new BridgeError(
    'time_limit',
    reason,
    run.sent ? LOOK_AT_THREAD : `Nothing was sent. ${obstacle?.message ?? 'Ask again.'}`,
  );
}

/** Takes one run to its end, and stops its turn if need be. At a shutdown the run is left as it stands. */
export class RunJob {
  /** Kept up to date here, since a reset can take the row away in mid-turn. */
  readonly #run: Run;
  readonly #request: RunRequest;
  #thread: Thread | undefined;
  #turn: Turn | undefined;
  #obstacle: BridgeError | undefined;
  #streamed = '';
  #unsaved = '';

  constructor(
    private readonly parts: RunParts,
    run: Run,
    private readonly recoveryMs: number,
    private readonly signal: AbortSignal,
  ) {
    this.#run = { ...run };
    this.#request = parts.runs.requestOf(run);
    const known = run.thread_id ? parts.userThreads.find(run.thread_id).thread : undefined;
    this.#thread = known && { ...known, account: run.user_id ?? undefined };
  }

  async carry(): Promise<void> {
    const { runs, log } = this.parts;
    const run = this.#run;
    try {
      const result = await (run.sent ? this.#resume() : this.#sendWhenPossible());
      const response = [this.#answerIn(result), ...result.questions].filter(Boolean).join('\n\n');
      if (!response.trim()) throw emptyTurn();
      if (run.state === 'running') runs.end(run, { response, recovered: result.stored !== undefined });
    } catch (thrown) {
      const error = BridgeError.from(thrown);
      if (error.code === 'shutting_down') return;
      this.#saveText();
      if (error.code !== 'cancelled')
        runs.end(run, { error: error.code === 'stream_broke' ? error.withNextStep(LOOK_AT_THREAD) : error });
      if (!hasCode(error, 'cancelled', 'time_limit', 'wrong_model', 'reply_too_large', 'api_changed')) return;
      await this.#turn
        ?.interrupt()
        .catch((failure) => logFailure(log, `The turn in ${run.thread_id} could not be interrupted`, failure));
    }
  }

  /** What came before the last stored message was the agent's talk between its steps, unless it was being streamed. */
  #answerIn({ text, stored, differs }: TurnResult): string {
    return stored && (differs || !this.#streamed.trim()) ? (stored.texts.at(-1) ?? '') : text;
  }

  async #sendWhenPossible(): Promise<TurnResult> {
    const { runs, costs, clock } = this.parts;
    const run = this.#run;
    const { prompt, systemPrompt } = this.#request;
    const giveUpAt = run.kind === 'chat' ? clock.now() + CHAT_PATIENCE_MS : Number.POSITIVE_INFINITY;
    const message = {
      label: run.id,
      account: run.user_id ?? undefined,
      systemPrompt,
      compose: () => prompt,
      mayRepeat: () => true,
      inputTokens: estimateText(prompt),
    };
    if (this.#thread && !run.created_thread) await within(2 * SECOND, costs.beforeTurn(this.#thread));
    for (let backoff = SECOND; clock.now() < run.deadline; backoff = Math.min(2 * backoff, LONGEST_BACKOFF_MS)) {
      // A thread that an earlier attempt made is used again.
      if (this.#thread && run.created_thread) this.#thread = { ...this.#thread, isBlank: true };
      try {
        return await this.#newTurn().send({ ...message, whyNew: run.created_thread ? 'first_message' : undefined });
      } catch (thrown) {
        const error = BridgeError.from(thrown);
        if (error.billed) throw error;
        if (run.sent) runs.markUnsent(run.id);
        run.sent = 0;
        const mayPass = isTransient(error) || hasCode(error, 'other_account', 'store_failed');
        if (!mayPass || clock.now() >= giveUpAt) throw thrown;
        this.#obstacle = BridgeError.from(thrown);
        await pause(
          clock,
          Math.min(Math.max(backoff, this.#obstacle.retryAfterMs), run.deadline - clock.now()),
          this.signal,
        );
      }
    }
    throw timeIsUp(run, this.#obstacle);
  }

  /** A message that is marked as sent is never sent again: its answer is read from the thread. */
  async #resume(): Promise<TurnResult> {
    const { prompt, systemPrompt } = this.#request;
    const digests = [prompt, withSystemPrompt(systemPrompt, prompt)].map(messageDigest);
    const turnId = this.#run.turn_id ?? (await this.#bookEarlierTurn());
    return this.#newTurn().resume(turnId, { digests, mark: JSON.parse(this.#run.mark) }, this.#run.id);
  }

  /** Format 1 booked a run only at its end, so one that it left under way has no row. */
  #bookEarlierTurn(): Promise<number> {
    const { store, books, runs } = this.parts;
    const [{ id, model, effort, client, kind, created_thread, mark, state }, thread] = [this.#run, this.#thread];
    const entry = {
      model,
      effort,
      client,
      kind,
      thread,
      route: thread?.route ?? 'session',
      inputTokens: estimateText(this.#request.prompt),
    };
    return store.write(() => {
      const turnId = books.open({ ...entry, whyNew: created_thread ? 'first_message' : undefined });
      if (state === 'running') runs.markSent(id, turnId, thread?.id, JSON.parse(mark));
      return turnId;
    });
  }

  #newTurn(): Turn {
    const { store, runs, userThreads, clock } = this.parts;
    const run = this.#run;
    const model = findModel(run.model, run.effort);
    const recoveryMs = run.kind === 'chat' ? this.recoveryMs : Number.POSITIVE_INFINITY;
    const { kind, client, deadline } = run;
    const order = { model, kind, client, deadline, recoveryMs, thread: this.#thread, signal: this.signal };
    this.#turn = new Turn(
      this.parts,
      { ...order, timeIsUp: () => timeIsUp(run, this.#obstacle) },
      {
        thread: (thread) => {
          this.#thread = thread;
          run.thread_id = thread.id;
          void store.writeEventually(() => {
            userThreads.remember(thread, run.created_thread ? model : undefined);
            runs.setThread(run.id, thread.id);
          });
        },
        booking: (turnId, { thread, trace }) => {
          runs.markSent(run.id, turnId, thread?.id, trace.mark);
          Object.assign(run, { sent: 1, thread_id: thread?.id ?? null });
        },
        // After a power cut, a run that seemed unsent would be sent again.
        booked: () => store.flush(),
        // A thread from the browser has no route of its own until one has taken a message for it.
        taken: () => {
          const thread = this.#turn?.thread;
          if (thread) void store.writeEventually(() => userThreads.remember(thread));
        },
        text: (piece) => {
          if (!this.#unsaved) clock.after(SAVE_EVERY_MS, () => this.#saveText());
          this.#unsaved += piece;
          if (!this.#turn?.isRecovered) this.#streamed += piece;
        },
      },
    );
    return this.#turn;
  }

  #saveText(): void {
    const { store, runs } = this.parts;
    const text = this.#unsaved;
    this.#unsaved = '';
    if (text) void store.writeEventually(() => runs.appendText(this.#run.id, text));
  }
}
