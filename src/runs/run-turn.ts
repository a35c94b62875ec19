import { BridgeError, hasCode } from '../base/errors.js';
import { findModel } from '../base/models.js';
import { MINUTE, SECOND, sleep } from '../base/time.js';
import { estimateText } from '../conversation/tokens.js';
import type { Mark, Thread, Upstream } from '../hyperagent/upstream.js';
import type { UsageMeter } from '../turns/books.js';
import type { Run, RunRequest, Runs } from './runs.js';
import type { UserThreads } from './user-threads.js';

export interface RunParts {
  runs: Runs;
  userThreads: UserThreads;
  upstream: Upstream;
  meter: UsageMeter;
}

const SAVE_EVERY_MS = 300;
/** After a broken stream a run watches its thread until its timeout, but a chat has someone waiting. */
const CHAT_WATCH_MS = 6 * SECOND;
/** How long a last look waits for the network, as just after a boot. */
const LAST_LOOK_MS = 2 * MINUTE;

const LOOK_AT_THREAD = 'The answer may still appear in the thread in Hyperagent; look there before you ask again.';

export function timeIsUp(run: Run): BridgeError {
  return new BridgeError(
    'time_limit',
    `The run reached its timeout of ${Math.round((run.deadline - run.created_at) / SECOND)} s without an answer.`,
    run.sent ? LOOK_AT_THREAD : 'Nothing was sent; ask again.',
    { billed: run.sent > 0 },
  );
}

/** Takes one run to a final state. If the signal fires first, the run is left as it stands. */
export class RunTurn {
  /** Whether the remote turn has to be stopped although the run has ended by itself. */
  mustInterrupt = false;
  /** Kept here as well as in the database, since a reset can take the run's row away in mid-turn. */
  readonly progress: Pick<Run, 'thread_id' | 'sent'>;
  readonly #request: RunRequest;
  #text = '';
  #recovered = false;

  constructor(
    private readonly parts: RunParts,
    private readonly run: Run,
    private readonly signal: AbortSignal,
  ) {
    this.#request = parts.runs.requestOf(run);
    this.progress = { thread_id: run.thread_id, sent: run.sent };
  }

  /** A message that is marked as sent is never sent again: its answer is read from the thread. */
  async carry(): Promise<void> {
    const { runs } = this.parts;
    const error = await (this.run.sent ? this.#recover() : this.#send()).then(() => undefined, BridgeError.from);
    const billed = !error || error.billed || this.run.sent > 0;
    this.mustInterrupt = billed && hasCode(error, 'wrong_model', 'reply_too_large', 'api_changed', 'time_limit');
    if (!error) runs.complete(this.run.id, this.#text, this.#recovered);
    else if (!this.signal.aborted) runs.fail(this.run.id, error);
    // A run that this process leaves running is booked by the one that finishes it.
    if (billed && runs.find(this.run.id)?.state !== 'running') this.#book(!error);
  }

  async #send(): Promise<void> {
    try {
      await this.#stream();
    } catch (error) {
      if (!hasCode(error, 'stream_broke') || this.signal.aborted) throw error;
      const until = this.run.kind === 'chat' ? Date.now() + CHAT_WATCH_MS : this.run.deadline;
      if (await this.#watchThread(until)) return;
      throw new BridgeError(error.code, error.reason, LOOK_AT_THREAD, error);
    }
    if (this.#text.trim()) return;
    throw new BridgeError('empty_turn', 'Hyperagent ended the turn with no answer.', 'Ask again.', { billed: true });
  }

  async #stream(): Promise<void> {
    const { runs, userThreads, upstream } = this.parts;
    const { id, model, created_thread } = this.run;
    const { prompt, threadId, systemPrompt } = this.#request;
    let thread: Thread | undefined = threadId ? userThreads.find(threadId).thread : undefined;
    const request = {
      model: findModel(model),
      thread,
      label: id,
      systemPrompt,
      recoverable: true,
      signal: this.signal,
    };
    const questions: string[] = [];
    let unsaved = '';
    const save = (): void => {
      try {
        runs.appendText(id, unsaved);
        unsaved = '';
      } catch {
        // The text stays in hand, and a busy database must not cost the answer.
      }
    };
    const timer = setInterval(save, SAVE_EVERY_MS);
    try {
      for await (const events of upstream.turn({ ...request, compose: () => prompt })) {
        for (const event of events) {
          if (event.type === 'thread') {
            userThreads.remember(event.thread, created_thread ? model : undefined);
            runs.setThread(id, event.thread.id);
            this.progress.thread_id = event.thread.id;
          } else if (event.type === 'sending') {
            thread = event.thread;
            if (!runs.markSent(id, thread?.id, event.mark)) throw new BridgeError('cancelled', 'The run ended.', '');
            Object.assign(this.progress, { thread_id: thread?.id ?? null, sent: 1 });
          } else if (event.type === 'taken' && thread) {
            // Only a route that has taken a message binds a thread from the browser.
            userThreads.remember(thread);
          } else if (event.type === 'question') {
            questions.push(event.text);
          } else if (event.type === 'text') {
            this.#text += event.text;
            unsaved += event.text;
          }
        }
      }
      this.#text = [this.#text, ...questions].filter(Boolean).join('\n\n');
    } finally {
      clearInterval(timer);
      save();
    }
  }

  async #recover(): Promise<void> {
    if (!this.run.thread_id) {
      throw new BridgeError(
        'turn_failed',
        "The process that sent the message ended before it learned the thread's id, so the message was not sent again.",
        `If a thread was made, its name in Hyperagent comes from ${this.run.id}.`,
      );
    }
    if (!(await this.#watchThread(this.run.deadline, LAST_LOOK_MS))) throw timeIsUp(this.run);
  }

  /** Looks at least once, since an answer may be waiting long after the timeout. True if it found the answer. */
  async #watchThread(until: number, offlineGraceMs = 0): Promise<boolean> {
    const { runs, userThreads, upstream } = this.parts;
    const { thread_id, mark: markJson } = runs.get(this.run.id);
    const mark: Mark | null = JSON.parse(markJson);
    if (!thread_id) return false;
    const { thread } = userThreads.find(thread_id);
    const offlineUntil = Math.max(until, Date.now() + offlineGraceMs);
    for (let wait = 500; ; wait = Math.min(wait * 1.5, 5 * SECOND)) {
      let end = until;
      try {
        // Without a mark, an earlier turn's answer could pass for this one's.
        const answer = mark && (await upstream.findAnswer(thread, mark, this.#request.prompt));
        if (answer) {
          this.#text = answer;
          this.#recovered = true;
          return true;
        }
      } catch (error) {
        if (hasCode(error, 'awaiting_approval')) throw error;
        if (hasCode(error, 'unreachable')) end = offlineUntil;
      }
      if (Date.now() >= end) return false;
      await sleep(Math.min(wait, end - Date.now()), this.signal);
    }
  }

  #book(complete: boolean): void {
    const { userThreads, meter } = this.parts;
    const threadId = this.progress.thread_id;
    const known = threadId ? userThreads.find(threadId) : undefined;
    const turns = [{ input: estimateText(this.#request.prompt), output: estimateText(this.#text) }];
    void meter.record({ model: this.run.model, thread: known?.thread, turns, complete, hasForeignPast: !known?.model });
  }
}
