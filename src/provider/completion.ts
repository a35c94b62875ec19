import { BridgeError, hasCode } from '../base/errors.js';
import { digestOf } from '../base/ids.js';
import { LIMITS } from '../base/limits.js';
import { type Log, logFailure } from '../base/log.js';
import type { ModelAtEffort } from '../base/models.js';
import { backoffMs, retry } from '../base/retry.js';
import { MINUTE, SECOND, within } from '../base/time.js';
import {
  type Conversation,
  type Draft,
  type Intent,
  mentions,
  type Reply,
  type TokenCounts,
} from '../conversation/conversation.js';
import {
  type Accepted,
  expectsCall,
  type JudgeContext,
  judge,
  type Rejection,
  repairMessage,
} from '../conversation/judge.js';
import { receiptOf } from '../conversation/receipt.js';
import { remainderAfter } from '../conversation/remainder.js';
import { attachmentsToSend, missingNotice, renderMessage, uploadsOf } from '../conversation/render.js';
import { estimateHistory, estimateMessages, estimateText } from '../conversation/tokens.js';
import { isLockedOut, isTransient } from '../hyperagent/failures.js';
import { emptyTurn, Turn, type TurnDeps, type TurnEvent, type TurnMessage } from '../turns/turn.js';
import type { OpenRequest } from './open-request.js';
import { ReplyText } from './reply-text.js';
import type { RequestRecords } from './request-records.js';
import type { SentTurn } from './retry-policy.js';
import { answersDiffer } from './subscription.js';
import type { ThreadLease } from './thread-lease.js';

/** How long a reply waits for Hyperagent's token counts. */
const COUNTS_WAIT_MS = 300;
const LONGEST_REPAIR_WAIT_MS = MINUTE;

const RECOVERY_NOTICE = {
  broken: "The stream of this turn was lost. The bridge is waiting for the answer to appear in the turn's thread.",
  silent: "Hyperagent has been silent for two minutes. The bridge is waiting, and watches the turn's thread too.",
  unconfirmed: 'The answer was read from its thread, and Hyperagent did not confirm its end. It may be incomplete.',
};

const LOST_QUESTION = '[The model ended this turn with a question. If it is not above, ask for it again.]';

export type CompletionDeps = TurnDeps & { requestRecords: RequestRecords; log: Log };

export interface CompletionRequest {
  model: ModelAtEffort;
  conversation: Conversation;
  intent: Intent;
  client: string;
  /** The reply's reasoning ends with a line that says which local tools ran. */
  showsReceipt?: boolean;
  /** No reasoning may follow any text. */
  reasonsFirst?: boolean;
}

interface CompletionJob extends CompletionRequest {
  request: OpenRequest;
  lease: ThreadLease;
  /** The text that the client has from an earlier connection, when its turn is recovered. */
  received: string;
  /** The fingerprint that the client's history will have with this reply. */
  historyWith(reply: Reply): string;
  recoveryMs: number;
}

/** One request from top to bottom: render, send, read, judge, repair once, reply. */
export class Completion {
  readonly #text: ReplyText;
  readonly #turns: Turn[] = [];
  readonly #deadline: number;
  #historyEstimate: number | undefined;

  constructor(
    private readonly deps: CompletionDeps,
    private readonly job: CompletionJob,
  ) {
    this.#text = new ReplyText(
      job.request.answer,
      job.conversation,
      job.reasonsFirst ? () => this.#receipt() : undefined,
    );
    this.#deadline = deps.clock.awake() + LIMITS.completionMinutes * MINUTE;
  }

  /** Fills in the request's answer, or throws. The lease has its thread by now. */
  async run(): Promise<void> {
    const { request, lease, model, client } = this.job;
    const { record, answer } = request;
    const startedAt = this.deps.clock.awake();
    const verdict = await this.#acceptedReply();
    const { stoppedBy } = this.#text;
    // The ids come from the record's, so that a retry gets the same ones after a restart.
    const idOf = (place: number): string =>
      Buffer.from(digestOf(`${record.id} ${place}`), 'base64url').toString('hex', 0, 12);
    const calls = stoppedBy ? [] : verdict.calls.map((call, place) => ({ ...call, id: idOf(place) }));
    const tokens = await this.#tokens();
    if (!calls.length && !(this.job.reasonsFirst && answer.text)) this.#text.addReasoning(this.#receipt());
    answer.add({ type: 'done', calls, tokens, stoppedBy });

    const reply: Reply = { role: 'assistant', text: answer.text, calls };
    // The client got a cut reply, so its history no longer matches the thread's.
    if (stoppedBy || verdict.hasDroppedCalls) lease.retire();
    else if (mentions([reply], lease.tag)) lease.retire('tag_in_message');
    else lease.release(this.job.historyWith(reply));

    const fields = {
      model: model.alias,
      effort: model.effort,
      client,
      tokens_in: tokens.input,
      tokens_out: tokens.output,
    };
    const outcome = { reused: !lease.whyNew, why_not: lease.whyNew, ms: this.deps.clock.awake() - startedAt };
    setImmediate(() => this.deps.log.info('Answered', { ...fields, ...outcome }));
  }

  /**
   * Stops the remote turn after a failure, and keeps the thread if its conversation can go on there. Returns true if
   * the turn is left as a crash would leave it, so that a retry can still get its answer.
   */
  async cleanUp(error: BridgeError): Promise<boolean> {
    const { lease, request } = this.job;
    if (!request.record.turn) lease.restore();
    // At a shutdown the turn goes on, and the next process answers the retry from its thread.
    if (!request.record.turn || error.code === 'shutting_down') return false;
    const turn = this.#turns.findLast(({ isBilled }) => isBilled);
    const isOutOfReach = turn?.isAccepted === true && isLockedOut(error);
    if (!lease.mayWrite) return isOutOfReach;
    // This needs no database, so it works while that is locked or full.
    const refusal = isOutOfReach ? undefined : await turn?.interrupt().then(() => undefined, BridgeError.from);
    if (refusal) logFailure(this.deps.log, 'A turn could not be interrupted', refusal);
    if (isOutOfReach || (error.code === 'cancelled' && refusal && !refusal.billed)) {
      lease.disown();
      return true;
    }
    const hasStopped = turn !== undefined && !refusal;
    if (hasStopped && turn.isAccepted && this.#isThreadSound(error)) lease.release(null);
    else lease.retire('turn_failed', !hasStopped);
    return false;
  }

  /** Whether we still know what the thread has seen, after this failure. */
  #isThreadSound({ code }: BridgeError): boolean {
    // A thread that fails twice in a row may be broken for good.
    if (code === 'turn_failed') return this.job.lease.update.note !== 'cut';
    const wasRepairRefused = !this.#turns.at(-1)?.isBilled && code !== 'thread_gone';
    return wasRepairRefused || ['cancelled', 'no_local_call', 'bad_json_output'].includes(code);
  }

  async #acceptedReply(): Promise<Accepted> {
    const { conversation, intent, lease, request } = this.job;
    const { choice, format, prefill, tools } = conversation;
    const sent = request.record.turn;
    // Prose that may have to be taken back, or cut at its start, is not streamed.
    const holdsProse =
      expectsCall(intent, conversation) || choice !== 'auto' || format !== undefined || prefill !== undefined;
    let draft = await (sent ? this.#recover(sent, holdsProse) : this.#firstTurn(holdsProse));
    if (!draft.text.trim() && !draft.questions.length && !tools.length && !prefill) throw emptyTurn();

    const context: JudgeContext = { conversation, intent, tag: lease.tag };
    let verdict = judge(draft, { ...context, repairing: sent?.repairing, hasStopped: !!this.#text.stoppedBy });
    // An answer that was complete once is only read again, and never paid for again.
    if ('problem' in verdict && !sent?.repairing && request.record.state === 'running') {
      // If the reply has no call in our form, a compaction may have dropped our instructions, so the repair repeats them.
      const needsBriefing = lease.update.hasContract || sent !== null;
      draft = await this.#repair(
        repairMessage(verdict, context, needsBriefing && !draft.text.includes(`call-${lease.tag}`)),
        verdict.kind,
      );
      verdict = judge(draft, { ...context, repairing: verdict.kind, hasStopped: !!this.#text.stoppedBy });
    }
    if ('problem' in verdict) throw unrepaired(verdict);
    this.#text.finish(verdict, draft.questions);
    return verdict;
  }

  /** If a reused thread is gone or belongs to other credentials, nothing was billed, so it starts again on a new one. */
  async #firstTurn(holdsProse: boolean): Promise<Draft> {
    const { conversation, lease } = this.job;
    const files = attachmentsToSend(conversation, lease.update);
    const message = {
      compose: (missing: ReadonlySet<string>): string => renderMessage(conversation, lease.update, lease.tag, missing),
      attachments: uploadsOf(files),
      whyNew: lease.whyNew,
      inputTokens: this.#newTokens(),
    };
    try {
      return await this.#send(message, holdsProse, (missing) => ({ notice: missingNotice(files, missing) }));
    } catch (error) {
      const isGone = hasCode(error, 'thread_gone', 'api_changed');
      if (lease.whyNew || BridgeError.from(error).billed || !(isGone || isLockedOut(error))) throw error;
      if (isGone) lease.retire();
      else lease.restore();
      lease.startOver(isGone ? 'thread_gone' : 'credentials_changed');
      return this.#firstTurn(holdsProse);
    }
  }

  /** The first turn is paid for, so a repair that is refused for free, as by a 429, is retried. */
  #repair(text: string, repairing: Rejection['kind']): Promise<Draft> {
    const { record, answer, signal } = this.job.request;
    const message = { compose: () => text, whyNew: undefined, inputTokens: estimateText(text) };
    const details = { notice: record.turn?.notice ?? '', repairing, earlierChars: answer.text.length };
    const delayMs = (error: BridgeError, attempt: number): number | undefined => {
      const wait = Math.max(backoffMs(attempt, SECOND, Number.POSITIVE_INFINITY), error.retryAfterMs);
      const mayRetry = !error.billed && (isTransient(error) || error.code === 'store_failed');
      return mayRetry && wait <= LONGEST_REPAIR_WAIT_MS ? wait : undefined;
    };
    const send = (): Promise<Draft> => this.#send(message, true, () => details);
    return retry(send, { delayMs, signal, clock: this.deps.clock }).catch((error: BridgeError) => {
      throw error.billed
        ? error
        : error.withReason(`The model's reply was billed, and needed a repair. ${error.reason}`);
    });
  }

  async #send(
    message: Pick<TurnMessage, 'compose' | 'attachments' | 'whyNew' | 'inputTokens'>,
    holdsProse: boolean,
    detailsOf: (missing: ReadonlySet<string>) => Pick<SentTurn, 'notice' | 'repairing' | 'earlierChars'>,
  ): Promise<Draft> {
    const { store, requestRecords } = this.deps;
    const { model, client, lease, request } = this.job;
    const { record } = request;
    const earlier = { turn: record.turn, digest: lease.previousDigest };
    const turn = this.#newTurn(holdsProse);
    const events = turn.send({
      ...message,
      model,
      client,
      kind: earlier.turn ? 'repair' : 'completion',
      label: labelOf(request),
      previousDigest: earlier.digest,
      onBooked: (id, { route, thread, locator, missing }) => {
        record.turn = { id, route, trace: locator, ...detailsOf(missing) };
        record.threadId = thread?.id ?? null;
        requestRecords.save(record);
        lease.recordMessage(id, locator.digests[0], missing.size > 0);
      },
    });
    try {
      return await this.#follow(turn, events);
    } finally {
      if (!turn.isBilled && record.turn !== earlier.turn) {
        record.turn = earlier.turn;
        void store.writeEventually(() => {
          if (!earlier.turn || hasCode(request.signal.reason, 'cancelled')) return requestRecords.delete(record.id);
          requestRecords.save(record);
          lease.recordMessage(earlier.turn.id, earlier.digest);
        });
      }
    }
  }

  #recover(
    { id, trace: locator, repairing, earlierChars, hadQuestion }: SentTurn,
    holdsProse: boolean,
  ): Promise<Draft> {
    const { request, lease, received } = this.job;
    const laterMessages = lease.thread && !lease.mayWrite ? this.deps.books.turnsSince(id, lease.thread.id) : 0;
    // Only the repair's reply can be recovered, so the answer starts with what the client has of the first reply.
    if (repairing && received) this.#text.startWith(received.slice(0, earlierChars));
    const turn = this.#newTurn(holdsProse || repairing !== undefined);
    if (hadQuestion) turn.result.questions.push(LOST_QUESTION);
    return this.#follow(turn, turn.resume(id, { ...locator, laterMessages }, labelOf(request)));
  }

  #newTurn(holdsProse: boolean): Turn {
    const { lease, request, recoveryMs } = this.job;
    const isFirst = !request.record.turn;
    this.#text.beginTurn(lease.tag, holdsProse);
    const turn = new Turn(this.deps, {
      thread: lease.thread,
      isPrivate: true,
      deadline: this.#deadline,
      timeoutError,
      recoveryMs,
      waitsForCredentials: false,
      signal: request.signal,
      savedTokens: () => (isFirst ? this.#historyTokens() - this.#newTokens() : 0),
    });
    this.#turns.push(turn);
    return turn;
  }

  async #follow(turn: Turn, events: AsyncIterable<TurnEvent>): Promise<Draft> {
    const { store, requestRecords } = this.deps;
    const { conversation, lease, request, received } = this.job;
    const { record, answer } = request;
    for await (const event of events) {
      if (event.type === 'text') this.#text.feed(event.text);
      else if (event.type === 'reasoning') this.#text.addReasoning(event.text);
      else if (event.type === 'accepted') this.#text.start(record.turn?.notice ?? '');
      else if (event.type === 'remote_tool' && conversation.tools.length) this.#text.holdBack(received);
      else if (event.type === 'unsure') answer.isUnsure = !answer.events.length;
      else if (event.type === 'recovery')
        this.#text.addReasoning(`\n[${RECOVERY_NOTICE[event.stage]}]\n`, event.stage === 'unconfirmed');
      else if (event.type === 'thread') {
        lease.setThread(event.thread);
        // The official route tells a thread's id only after its first message.
        const wasUnknown = record.turn && record.threadId === null && !request.signal.aborted;
        record.threadId = event.thread.id;
        if (wasUnknown) void store.writeEventually(() => requestRecords.save(record));
      }
    }
    const { result } = turn;
    if (record.turn && result.questions.length) record.turn.hadQuestion = true;
    // A stored answer may replace the streamed one only if the client has none of that.
    if (result.differs && this.#text.passed) throw answersDiffer();
    const { prefill } = conversation;
    return prefill ? { ...result, text: remainderAfter(prefill, result.text) ?? result.text } : result;
  }

  #receipt(): string {
    const { conversation, intent, showsReceipt, request } = this.job;
    if (!showsReceipt || !conversation.tools.length) return '';
    const lines = [receiptOf(intent), this.deps.budget.warning()].filter(Boolean);
    const gap = request.answer.events.some(({ type }) => type === 'reasoning') ? '\n\n' : '';
    return `${gap}[${lines.join(' ')}]`;
  }

  /** Counted once, and on a reused thread only after the reply, since it reads the whole history. */
  #historyTokens(): number {
    this.#historyEstimate ??= estimateHistory(this.job.conversation);
    return this.#historyEstimate;
  }

  #newTokens(): number {
    const { whyNew, update } = this.job.lease;
    return whyNew ? this.#historyTokens() : estimateMessages(update.messages);
  }

  /** Clients decide by the input count when to compact, so it covers the whole conversation, not only what was sent. */
  async #tokens(): Promise<TokenCounts> {
    const last = this.#turns.at(-1) as Turn;
    const counted = last.countedTokens && (await within(COUNTS_WAIT_MS, last.countedTokens, this.deps.clock));
    const earlier = this.#turns.slice(0, -1).reduce((sum, turn) => sum + turn.estimatedOutput, 0);
    return {
      ...counted,
      input: Math.max(counted?.input ?? 0, this.#historyTokens()),
      output: earlier + (counted?.output || last.estimatedOutput),
    };
  }
}

function labelOf({ record }: OpenRequest): string {
  return `hyperagent-svc ${record.id}`;
}

function timeoutError(): BridgeError {
  const reason = `The turn ran for ${LIMITS.completionMinutes} minutes, which is the limit, and was interrupted.`;
  return new BridgeError('time_limit', reason, 'Ask for less at a time.');
}

function unrepaired({ kind, problem }: Rejection): BridgeError {
  const nextStep = 'Ask again, perhaps in other words or with another model.';
  if (kind === 'json') {
    const reason = 'The model gave no JSON that fits the format, even after a second try.';
    return new BridgeError('bad_json_output', reason, nextStep, { quote: problem });
  }
  const reason =
    'The model gave no valid local tool call, even after a second try, so nothing was done on this computer.';
  return new BridgeError('no_local_call', reason, nextStep, { quote: problem });
}
