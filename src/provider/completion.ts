import { randomUUID } from 'node:crypto';
import { BridgeError, hasCode } from '../base/errors.js';
import type { Log } from '../base/log.js';
import type { Model } from '../base/models.js';
import type { AnswerEvent, Conversation, Image, TokenCounts } from '../conversation/conversation.js';
import { type Accepted, type Draft, judge, repairMessage, type Situation } from '../conversation/judge.js';
import { isPlainRequest } from '../conversation/plain-request/index.js';
import { ProseGate } from '../conversation/prose-gate.js';
import { imagesToSend, missingImagesNotice, renderMessage } from '../conversation/render.js';
import { StopCutter } from '../conversation/stop-sequences.js';
import { estimateHistory, estimateMessages, estimateText } from '../conversation/tokens.js';
import { afterSending, isCredentialFailure } from '../hyperagent/failures.js';
import type { Attachment, TurnRequest, Upstream } from '../hyperagent/upstream.js';
import type { Spending, UsageMeter } from '../turns/books.js';
import type { Lease } from './thread-hold.js';

interface Job {
  model: Model;
  conversation: Conversation;
  signal: AbortSignal;
  lease: Lease;
  upstream: Upstream;
  meter: UsageMeter;
  log: Log;
}

/** A draft, and how much of its text the client already has. */
type Streamed = Draft & { passed: number };
type Events<Result> = AsyncGenerator<AnswerEvent[], Result>;

/** One request from top to bottom: render, send, read, judge, repair once, reply. */
export class Completion {
  /** The text as the client gets it. */
  #shown = '';
  readonly #cutter: StopCutter;
  /** One estimate for each message that may have been taken. */
  readonly #turns: TokenCounts[] = [];
  #turnIsOpen = false;
  #historyEstimate: number | undefined;

  constructor(private readonly job: Job) {
    this.#cutter = new StopCutter(job.conversation.stopSequences);
  }

  async *run(): Events<void> {
    const { lease, meter, signal } = this.job;
    let settled = false;
    try {
      const accepted = yield* this.#acceptedReply();
      const counts = meter.record(this.#spending());
      settled = true;
      // A thread that said more than the client got has another history.
      if (this.#cutter.stopped) lease.retire(false);
      else lease.keep({ role: 'assistant', text: this.#shown, calls: accepted.calls });
      yield [{ type: 'done', calls: accepted.calls, tokens: this.#tokens(await counts) }];
    } catch (error) {
      const cause = signal.aborted ? signal.reason : error;
      throw this.#turns.length ? afterSending(cause) : cause;
    } finally {
      if (!settled && this.#turns.length) void meter.record(this.#spending());
      if (this.#turns.length) lease.retire(this.#turnIsOpen);
      else lease.giveBack();
    }
  }

  async *#acceptedReply(): Events<Accepted> {
    const { conversation, lease } = this.job;
    const plainRequest = isPlainRequest(conversation);
    let draft = yield* this.#firstTurn(plainRequest || conversation.choice !== 'auto');
    const situation: Situation = { conversation, tag: lease.tag, plainRequest };
    const isEmpty = !draft.text.trim() && !draft.questions.length;
    if (isEmpty && !(draft.usedRemoteTool && conversation.tools.length)) {
      throw new BridgeError('empty_turn', 'Hyperagent ended the turn with nothing in it.', 'Send the message again.');
    }

    let verdict = judge(draft, situation);
    let opening = '';
    if ('problem' in verdict) {
      const message = repairMessage(verdict, situation);
      draft = yield* this.#turn({ compose: () => message }, true, estimateText(message));
      verdict = judge(draft, { ...situation, repairing: verdict });
      if ('problem' in verdict) throw noLocalCall(verdict.problem);
      if (this.#shown && !this.#shown.endsWith('\n')) opening = '\n\n';
    }

    const prose = verdict.declined ? `No local tool ran.\n\n${verdict.prose}` : verdict.prose.slice(draft.passed);
    const questions = draft.questions.join('\n\n');
    const gap = questions && (draft.passed || prose) ? '\n\n' : '';
    const rest = prose + gap + questions;
    const text = this.#cutter.feed(rest && opening + rest) + this.#cutter.end();
    if (text) yield [this.#show(text)];
    return verdict;
  }

  /** A claimed thread that turns out to be gone or out of reach has taken nothing, so a new one may take over. */
  async *#firstTurn(hold: boolean): Events<Streamed> {
    const { conversation, lease } = this.job;
    const images = imagesToSend(conversation, lease.seen);
    const compose = (missing: ReadonlySet<string>): string =>
      renderMessage({ conversation, tag: lease.tag, seen: lease.seen, missing });
    try {
      return yield* this.#turn({ compose, images }, hold, this.#unseenTokens());
    } catch (error) {
      const isGone = hasCode(error, 'thread_gone', 'api_changed');
      if (!lease.seen || this.#turns.length || !(isGone || isCredentialFailure(error))) throw error;
      if (isGone) lease.retire(false);
      else lease.giveBack();
      lease.startOver();
      return yield* this.#firstTurn(hold);
    }
  }

  async *#turn(
    message: Pick<TurnRequest, 'compose'> & { images?: Image[] },
    hold: boolean,
    input: number,
  ): Events<Streamed> {
    const { model, conversation, lease, upstream, signal } = this.job;
    const { compose, images = [] } = message;
    const label = `hyperagent-svc ${randomUUID()}`;
    const request = { model, thread: lease.thread, label, compose, attachments: attachmentsOf(images), signal };
    const draft: Draft = { text: '', questions: [], usedRemoteTool: false };
    const gate = new ProseGate(lease.tag);
    if (hold) gate.close();
    const tokens: TokenCounts = { input, output: 0 };
    let stage: 'unsent' | 'sending' | 'taken' = 'unsent';
    try {
      for await (const events of upstream.turn(request)) {
        const out: AnswerEvent[] = [];
        for (const event of events) {
          if (event.type === 'text') {
            draft.text += event.text;
            const text = this.#cutter.feed(gate.feed(event.text));
            if (text) out.push(this.#show(text));
          } else if (event.type === 'reasoning') {
            tokens.output += estimateText(event.text);
            out.push({ type: 'reasoning', text: event.text });
          } else if (event.type === 'question') {
            draft.questions.push(event.text);
          } else if (event.type === 'remote_tool') {
            draft.usedRemoteTool = true;
            if (conversation.tools.length) gate.close();
          } else if (event.type === 'thread') {
            lease.follow(event.thread);
          } else if (event.type === 'sending') {
            stage = 'sending';
            // If we die before this thread has an id, the name is the only way to find it.
            if (!event.thread) this.job.log.info('Starting a thread', { name: label });
          } else if (event.type === 'taken') {
            stage = 'taken';
            if (this.#turns.length) continue;
            const notice = missingImagesNotice(images, event.missing);
            out.push({ type: 'taken' }, ...(notice ? [this.#show(notice)] : []));
          }
        }
        this.#turnIsOpen = stage !== 'unsent';
        if (out.length) yield out;
      }
      this.#turnIsOpen = false;
    } catch (error) {
      if (stage === 'sending' && !BridgeError.from(error).billed) stage = 'unsent';
      throw error;
    } finally {
      tokens.output += estimateText(draft.text + draft.questions.join(''));
      if (stage !== 'unsent') this.#turns.push(tokens);
    }
    return { ...draft, passed: gate.passed };
  }

  #show(text: string): AnswerEvent {
    this.#shown += text;
    return { type: 'text', text };
  }

  /** Counted once, and on a reused thread only after the reply: it reads the whole history. */
  #historyTokens(): number {
    this.#historyEstimate ??= estimateHistory(this.job.conversation);
    return this.#historyEstimate;
  }

  #unseenTokens(): number {
    const { conversation, lease } = this.job;
    return lease.seen ? estimateMessages(conversation.messages.slice(lease.seen)) : this.#historyTokens();
  }

  #spending(): Spending {
    const { model, lease } = this.job;
    const savedTokens = this.#historyTokens() - this.#unseenTokens();
    return { model: model.alias, thread: lease.thread, turns: this.#turns, complete: !this.#turnIsOpen, savedTokens };
  }

  /** Clients compact by the input count, so it stands for the whole conversation. */
  #tokens(counted: TokenCounts | undefined): TokenCounts {
    const earlier = this.#turns.slice(0, -1).reduce((sum, turn) => sum + turn.output, 0);
    const last = counted?.output || (this.#turns.at(-1)?.output ?? 0);
    return { input: Math.max(counted?.input ?? 0, this.#historyTokens()), output: earlier + last };
  }
}

/** The same image twice is one file. */
function attachmentsOf(images: Image[]): Attachment[] {
  return [...new Map(images.flatMap((image) => ('link' in image ? [] : [[image.filename, image] as const]))).values()];
}

function noLocalCall(problem: string): BridgeError {
  return new BridgeError(
    'no_local_call',
    'The model gave no valid local tool call, even after a second try, so nothing was done on this computer.',
    'Ask again, perhaps in other words or with the other model.',
    { quote: problem },
  );
}
