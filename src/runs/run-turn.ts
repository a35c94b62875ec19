import { estimateText } from '../conversation/tokens.js';
import { BridgeError, hasCode } from '../errors.js';
import type { Mark, Upstream } from '../hyperagent/upstream.js';
import { findModel } from '../models.js';
import type { UsageMeter } from '../threads/usage-meter.js';
import type { UserThreads } from '../threads/user-threads.js';
import { SECOND, sleep } from '../time.js';
import type { Run, RunRequest, Runs } from './runs.js';

export interface RunParts {
  runs: Runs;
  userThreads: UserThreads;
  upstream: Upstream;
  meter: UsageMeter;
}

const SAVE_EVERY_MS = 300;
/** How long a thread is watched for the answer after its stream broke. */
const AFTER_BREAK_MS = 4 * SECOND;

export function timeIsUp(run: Run): BridgeError {
  return new BridgeError(
    'time_limit',
    `The run reached its timeout of ${Math.round((run.deadline - run.created_at) / SECOND)} s without an answer.`,
    run.sent ? 'Look at the thread in Hyperagent before you ask again.' : 'Nothing was sent; ask again.',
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
    let billed = true;
    let complete = false;
    try {
      this.#text = this.run.sent ? await this.#recover() : await this.#send();
      runs.complete(this.run.id, this.#text);
      complete = true;
    } catch (thrown) {
      const error = BridgeError.from(thrown);
      billed = error.billed || this.run.sent > 0;
      this.mustInterrupt = billed && hasCode(error, 'wrong_model', 'reply_too_large', 'api_changed', 'time_limit');
      if (!this.signal.aborted) runs.fail(this.run.id, error);
    }
    // A run that this process leaves running is booked by the one that finishes it.
    if (billed && runs.find(this.run.id)?.state !== 'running') this.#book(complete);
  }

  async #send(): Promise<string> {
    try {
      await this.#stream();
    } catch (error) {
      const broke = hasCode(error, 'stream_broke') && !this.signal.aborted;
      const answer = broke ? await this.#watchThread(Date.now() + AFTER_BREAK_MS) : undefined;
      if (answer === undefined) throw error;
      return answer;
    }
    if (this.#text.trim()) return this.#text;
    throw new BridgeError('empty_turn', 'Hyperagent ended the turn with no answer.', 'Ask again.', { billed: true });
  }

  async #stream(): Promise<void> {
    const { runs, userThreads, upstream } = this.parts;
    const { id, model, created_thread } = this.run;
    const { prompt, threadId, systemPrompt } = this.#request;
    const thread = threadId ? userThreads.find(threadId).thread : undefined;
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
      runs.appendText(id, unsaved);
      unsaved = '';
    };
    const timer = setInterval(() => {
      try {
        save();
      } catch {
        // The text stays in hand for the next try.
      }
    }, SAVE_EVERY_MS);
    try {
      for await (const events of upstream.turn({ ...request, compose: () => prompt })) {
        for (const event of events) {
          if (event.type === 'thread') {
            userThreads.remember(event.thread, created_thread ? model : undefined);
            runs.setThread(id, event.thread.id);
            this.progress.thread_id = event.thread.id;
          } else if (event.type === 'sending') {
            if (event.thread) userThreads.remember(event.thread);
            if (!runs.markSent(id, event.thread?.id, event.mark))
              throw new BridgeError('cancelled', 'The run ended.', '');
            Object.assign(this.progress, { thread_id: event.thread?.id ?? null, sent: 1 });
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

  async #recover(): Promise<string> {
    if (!this.run.thread_id) {
      throw new BridgeError(
        'turn_failed',
        "The process that sent the message ended before it learned the thread's id, so the message was not sent again.",
        `If a thread was made, its name in Hyperagent comes from ${this.run.id}.`,
      );
    }
    const answer = await this.#watchThread(this.run.deadline);
    if (answer !== undefined) return answer;
    throw timeIsUp(this.run);
  }

  /** Looks at least once, since an answer may be waiting long after the timeout. */
  async #watchThread(until: number): Promise<string | undefined> {
    const { runs, userThreads, upstream } = this.parts;
    const { thread_id, mark: markJson } = runs.get(this.run.id);
    const mark: Mark | null = JSON.parse(markJson);
    if (!thread_id) return undefined;
    const { thread } = userThreads.find(thread_id);
    for (let wait = 500; ; wait = Math.min(wait * 1.5, 5 * SECOND)) {
      // Without a mark, an earlier turn's answer could pass for this one's.
      const answer = mark && (await upstream.findAnswer(thread, mark, this.#request.prompt).catch(() => undefined));
      if (answer) return answer;
      if (Date.now() >= until) return undefined;
      await sleep(Math.min(wait, until - Date.now()), this.signal);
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
