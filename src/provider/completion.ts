import { ourCommand } from '../base/advice.js';
import { BridgeError, hasCode, tryOr } from '../base/errors.js';
import { idFrom } from '../base/ids.js';
import { LIMITS } from '../base/limits.js';
import type { Log } from '../base/log.js';
import type { ModelAtEffort } from '../base/models.js';
import { backoffMs, retry } from '../base/retry.js';
import { safeQuote } from '../base/secrets.js';
import { MINUTE, SECOND, within } from '../base/time.js';
import {
  type AnswerEnd,
  type Conversation,
  type Draft,
  type Intent,
  leadingSystem,
  mentions,
  type Reply,
  type TokenCounts,
} from '../conversation/conversation.js';
import { type Accepted, expectsCall, judge, type Rejection, repairMessage } from '../conversation/judge.js';
import { receiptOf } from '../conversation/receipt.js';
import { remainderAfter } from '../conversation/remainder.js';
import { attachmentsToSend, missingNotice, renderMessage, uploadsOf } from '../conversation/render.js';
import { withReplyHash } from '../conversation/thread-memory.js';
import type { ThreadQuery } from '../conversation/thread-query.js';
import { messagesOf } from '../conversation/thread-update.js';
import { estimateHistory, estimateMessages, estimateText } from '../conversation/tokens.js';
import { isLockedOut, isTransient, judgedBySize } from '../hyperagent/failures.js';
import { AGENT_DECIDES_ON_SEARCH, type Thread } from '../hyperagent/upstream.js';
import type { SentTurn, WhyNew } from '../turns/books.js';
import { emptyTurn, Turn, type TurnDeps, type TurnEvent, type TurnMessage } from '../turns/turn.js';
import type { UsageReadings } from '../turns/usage-readings.js';
import { WHY_NEW } from '../turns/why-new.js';
import { type Lease, newLease } from './lease.js';
import type { ProviderThreads } from './provider-threads.js';
import { ReplyText } from './reply-text.js';
import type { Request } from './request.js';
import type { RequestRecords } from './request-records.js';
import type { AnswerDetails } from './retry-policy.js';
import { answersDiffer } from './subscription.js';

/** How long a reply waits for Hyperagent's token counts. */
const COUNTS_WAIT_MS = 300;
/** How long a repair waits for the size of the thread's context. */
const SIZE_WAIT_MS = SECOND;
/** From this size on, the user is told when a history is sent again. */
const LARGE_HISTORY_TOKENS = 10_000;
const LONGEST_REPAIR_WAIT_MS = MINUTE;

const RECOVERY_NOTICE = {
  broken: "The stream of this turn was lost. The bridge is waiting for the answer to appear in the turn's thread.",
  silent: "Hyperagent has been silent for two minutes. The bridge is waiting, and watches the turn's thread too.",
  unconfirmed: 'The answer was read from its thread, and Hyperagent did not confirm its end. It may be incomplete.',
};

const LOST_QUESTION = '[The model ended this turn with a question. If it is not above, ask for it again.]';

export type CompletionDeps = TurnDeps & {
  requestRecords: RequestRecords;
  providerThreads: ProviderThreads;
  readings: UsageReadings;
  log: Log;
};

export interface CompletionRequest {
  model: ModelAtEffort;
  conversation: Conversation;
  intent: Intent;
  client: string;
  launchId?: string;
  /** The reply's reasoning ends with a line that says which local tools ran. */
  showsReceipt?: boolean;
  /** No reasoning may follow any text. */
  reasonsFirst?: boolean;
  /** Picks those of the reply's calls that the client gets with it. */
  handOut?(calls: AnswerEnd['calls'], tokens: TokenCounts, requestId: string): AnswerEnd['calls'];
}

interface CompletionJob extends CompletionRequest {
  /** It has its lease by now. */
  request: Request;
  query: ThreadQuery;
  recoveryMs: number;
}

/** One request from top to bottom: render, send, read, judge, repair once, reply. */
export class Completion {
  readonly #text: ReplyText;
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

  get #lease(): Lease {
    return this.job.request.lease as Lease;
  }

  /** Fills in the request's answer, or throws. Returns why the conversation can't go on in its thread, if it can't. */
  async run(): Promise<WhyNew | undefined> {
    const { request, query, model, client } = this.job;
    const { record, answer } = request;
    const startedAt = this.deps.clock.awake();
    const verdict = await this.#acceptedReply().catch((error) => Promise.reject(this.#explained(error)));
    const lease = this.#lease;
    const { stoppedBy } = this.#text;
    // The ids come from the record's, so that a retry gets the same ones after a restart.
    const idOf = (place: number): string => idFrom(`${record.id} ${place}`, 24);
    const allCalls = stoppedBy ? [] : verdict.calls.map((call, place) => ({ ...call, id: idOf(place) }));
    const tokens = await this.#tokens();
    const calls = this.job.handOut?.(allCalls, tokens, record.id) ?? allCalls;
    if (!calls.length && !(this.job.reasonsFirst && answer.text)) this.#text.addReasoning(this.#receipt());
    answer.add({ type: 'done', calls, tokens, stoppedBy });

    const fields = {
      model: model.alias,
      effort: model.effort,
      client,
      tokens_in: tokens.input,
      tokens_out: tokens.output,
    };
    const outcome = {
      reused: !lease.whyNew,
      why_not: lease.whyNew,
      ms: Math.round(this.deps.clock.awake() - startedAt),
    };
    setImmediate(() => this.deps.log.info('Answered', { ...fields, ...outcome }));

    const reply: Reply = { role: 'assistant', text: request.replyText(), calls };
    lease.memory = withReplyHash(lease.memory, (query.beforeBrokenReply ?? query.fingerprints).after(reply));
    if (stoppedBy || verdict.hasDroppedCalls || request.turns.at(-1)?.result.stored?.isFollowed)
      return 'history_changed';
    return mentions([{ ...reply, calls: allCalls }], lease.tag) ? 'tag_in_message' : undefined;
  }

  #explained(thrown: unknown): BridgeError {
    const { thread, whyNew } = this.#lease;
    const known = thread && !whyNew ? tryOr(undefined, () => this.deps.readings.contextOf(thread.id)) : undefined;
    const tokens = known === undefined ? this.#historyTokens() : known + this.#newTokens();
    return judgedBySize(BridgeError.from(thrown), tokens, this.job.model);
  }

  /** A turn that an earlier process sent is read from its thread, and goes through the same steps as a new one. */
  async #acceptedReply(): Promise<Accepted> {
    const { conversation, intent, request } = this.job;
    const { choice, format, prefill, tools } = conversation;
    const { record, sent } = request;
    // Prose that may have to be taken back, or cut at its start, is not streamed.
    const holdsProse =
      expectsCall(intent, conversation) || choice !== 'auto' || format !== undefined || prefill !== undefined;
    const mostChars = holdsProse ? 0 : Number.POSITIVE_INFINITY;
    const [first, repair] = ['completion', 'repair'].map((kind) => sent.find((turn) => turn.kind === kind));
    const verdictOn = (draft: Draft, repairing?: Rejection['kind']): Accepted | Rejection =>
      judge(draft, { conversation, intent, tag: this.#lease.tag, repairing, hasStopped: !!this.#text.stoppedBy });

    let draft: Draft;
    let verdict: Accepted | Rejection;
    if (repair) {
      const { kind, shownChars = 0 } = record.details.repair ?? {};
      if (first && shownChars) await this.#recover(first, shownChars);
      draft = await this.#recover(repair, 0);
      verdict = verdictOn(draft, kind);
    } else {
      draft = await (first ? this.#recover(first, mostChars) : this.#firstTurn(mostChars));
      if (!draft.text.trim() && !draft.questions.length && !tools.length && !prefill) throw emptyTurn();
      verdict = verdictOn(draft);
      // An answer that was complete once is only read again, and never paid for again.
      if ('problem' in verdict && record.state === 'running') {
        const { kind } = verdict;
        draft = await this.#repair(verdict, draft);
        verdict = verdictOn(draft, kind);
      }
    }
    if ('problem' in verdict) throw unrepaired(verdict, request.turns, this.#lease.tag);
    this.#text.finish(verdict, draft.questions);
    return verdict;
  }

  /** If a reused thread is gone or belongs to other credentials, nothing was billed, so it starts again on a new one. */
  async #firstTurn(mostChars: number): Promise<Draft> {
    const { store, providerThreads } = this.deps;
    const { conversation, request, query } = this.job;
    const lease = this.#lease;
    const files = attachmentsToSend(conversation, lease.update);
    const message = {
      kind: 'completion' as const,
      compose: (missing: ReadonlySet<string>): string => renderMessage(conversation, lease.update, lease.tag, missing),
      attachments: uploadsOf(files),
      switchesSearch: lease.update.search !== undefined,
      whyNew: lease.whyNew,
      inputTokens: this.#newTokens(),
    };
    try {
      return await this.#send(message, mostChars, (missing) => ({ notice: missingNotice(files, missing) }));
    } catch (error) {
      const isGone = hasCode(error, 'thread_gone', 'api_changed');
      if (lease.whyNew || BridgeError.from(error).billed || !(isGone || isLockedOut(error))) throw error;
      void store.writeEventually(() => providerThreads.leave(lease, undefined, isGone ? 'retired' : 'restored'));
      request.lease = newLease(query, isGone ? 'thread_gone' : 'credentials_changed');
      return this.#firstTurn(mostChars);
    }
  }

  /** The first turn is paid for, so a repair that is refused for free, as by a 429, is retried. */
  async #repair(rejection: Rejection, draft: Draft): Promise<Draft> {
    const { conversation, intent, request } = this.job;
    const { record, signal } = request;
    const { tag } = this.#lease;
    const needsBriefing = !draft.text.includes(`call-${tag}`) && (await this.#mayHaveLostContract());
    const text = repairMessage(rejection, { conversation, intent, tag }, needsBriefing);
    const message = {
      kind: 'repair' as const,
      compose: () => text,
      whyNew: undefined,
      inputTokens: estimateText(text),
    };
    const details = { notice: record.details.notice, repair: { kind: rejection.kind, shownChars: this.#text.passed } };
    const delayMs = (error: BridgeError, attempt: number): number | undefined => {
      const wait = Math.max(backoffMs(attempt, SECOND, Number.POSITIVE_INFINITY), error.retryAfterMs);
      const mayRetry = !error.billed && (isTransient(error) || error.code === 'store_failed');
      return mayRetry && wait <= LONGEST_REPAIR_WAIT_MS ? wait : undefined;
    };
    const send = (): Promise<Draft> => this.#send(message, 0, () => details);
    return retry(send, { delayMs, signal, clock: this.deps.clock }).catch((error: BridgeError) => {
      throw error.billed
        ? error
        : error.withReason(`The model's reply was billed, and needed a repair. ${error.reason}`);
    });
  }

  /** Whether Hyperagent has compacted our instructions out of the thread, or may have for all we know. */
  async #mayHaveLostContract(): Promise<boolean> {
    const { readings, clock } = this.deps;
    const { turns, sent } = this.job.request;
    const { thread, update, memory } = this.#lease;
    if (!thread || (!update.hasContract && !sent.length)) return false;
    await within(SIZE_WAIT_MS, Promise.resolve(turns.at(-1)?.countedTokens), clock);
    const compactions = tryOr(undefined, () =>
      readings.isCurrent(thread.id) ? readings.compactionsOf(thread.id) : undefined,
    );
    return compactions === undefined || compactions > memory.compactions;
  }

  async #send(
    message: Pick<TurnMessage, 'kind' | 'compose' | 'attachments' | 'switchesSearch' | 'whyNew' | 'inputTokens'>,
    mostChars: number,
    detailsOf: (missing: ReadonlySet<string>) => AnswerDetails,
  ): Promise<Draft> {
    const { requestRecords, providerThreads } = this.deps;
    const { model, client, intent, launchId, request } = this.job;
    const { record } = request;
    const lease = this.#lease;
    let digest: string | undefined;
    const turn = this.#newTurn(mostChars);
    const events = turn.send({
      ...message,
      model,
      client,
      owner: record.id,
      purpose: intent.purpose,
      launchId,
      previousDigest: lease.previousDigest,
      onBooked: ({ thread, locator, missing }) => {
        [digest] = locator.digests;
        record.details = detailsOf(missing);
        lease.memory.mayLackFiles ||= missing.size > 0;
        requestRecords.save(record);
        if (thread) providerThreads.save({ ...lease, thread, requestId: record.id }, 'busy');
      },
    });
    const draft = await this.#follow(turn, events);
    lease.previousDigest = digest;
    return draft;
  }

  #recover(sent: SentTurn, mostChars: number): Promise<Draft> {
    const { record, sent: all } = this.job.request;
    const turn = this.#newTurn(mostChars);
    if (record.details.hadQuestion && sent === all.at(-1)) turn.result.questions.push(LOST_QUESTION);
    return this.#follow(turn, turn.resume(sent), Number.isFinite(mostChars));
  }

  /** `mostChars` of its prose may reach the client before the verdict. */
  #newTurn(mostChars: number): Turn {
    const { request, conversation, recoveryMs } = this.job;
    const isFirst = !request.isBilled;
    this.#text.beginTurn(this.#lease.tag, mostChars);
    const turn = new Turn(this.deps, {
      thread: this.#lease.thread,
      isPrivate: true,
      canSearch: conversation.search !== undefined,
      deadline: this.#deadline,
      timeoutError,
      recoveryMs,
      waitsForCredentials: false,
      signal: request.signal,
      savedTokens: () => (isFirst ? this.#historyTokens() - this.#newTokens() : 0),
    });
    request.turns.push(turn);
    return turn;
  }

  /** `isShareKnown`: how much of its prose the client gets was decided when it was first read. */
  async #follow(turn: Turn, events: AsyncIterable<TurnEvent>, isShareKnown = false): Promise<Draft> {
    const { conversation, request } = this.job;
    const { record, answer } = request;
    for await (const event of events) {
      if (event.type === 'text') this.#text.feed(event.text);
      else if (event.type === 'reasoning') this.#text.addReasoning(event.text);
      else if (event.type === 'search') answer.add(event);
      else if (event.type === 'accepted') this.#start(turn);
      else if (event.type === 'remote_tool' && conversation.tools.length && !isShareKnown)
        this.#text.holdBack(request.received.own);
      else if (event.type === 'unsure') answer.isUnsure = !answer.events.length;
      else if (event.type === 'thread') this.#noteThread(event.thread, turn);
      else if (event.type === 'recovery')
        this.#text.addReasoning(`\n[${RECOVERY_NOTICE[event.stage]}]\n`, event.stage === 'unconfirmed');
    }
    const { result } = turn;
    if (result.questions.length) record.details.hadQuestion = true;
    // A stored answer may replace the streamed one only if the client has none of that.
    if (result.differs && this.#text.passed) throw answersDiffer();
    const { prefill } = conversation;
    return prefill ? { ...result, text: remainderAfter(prefill, result.text) ?? result.text } : result;
  }

  #start({ route }: Turn): void {
    const { request, conversation } = this.job;
    const { whyNew, update } = this.#lease;
    if (this.#text.hasStarted) return;
    const history = conversation.messages.slice(leadingSystem(conversation.messages).length);
    const isLarge = whyNew && whyNew !== 'first_message' && estimateMessages(history) >= LARGE_HISTORY_TOKENS;
    const size = isLarge && (Math.round(this.#historyTokens() / 1000) * 1000).toLocaleString('en-US');
    const resent =
      size && `[The whole history, about ${size} tokens, is sent again to a new thread: ${WHY_NEW[whyNew].label}.]\n\n`;
    this.#text.start(request.record.details.notice, resent || '');
    const notices = [...((whyNew && conversation.notices) || [])];
    if (route === 'official' && update.search === 'on') notices.push(AGENT_DECIDES_ON_SEARCH);
    for (const notice of notices) this.#text.addReasoning(`[${notice}]\n\n`, true);
  }

  /** A new thread is recorded as soon as it has an id, or a crash would keep it from ever being deleted. */
  #noteThread(thread: Thread, turn: Turn): void {
    const { store, providerThreads } = this.deps;
    const lease = this.#lease;
    const { thread: former, tag, memory } = lease;
    lease.thread = thread;
    if (former?.id === thread.id) return void store.defer(() => providerThreads.setSession(thread));
    // The official route tells a thread's id only after its first message.
    const sent = turn.isBilled && { memory, requestId: this.job.request.record.id };
    void store.writeEventually(() => {
      // The other route has taken over.
      if (former) providerThreads.retire(former.id);
      providerThreads.save({ thread, tag, ...sent }, 'busy');
    });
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
    const { whyNew, update } = this.#lease;
    return whyNew ? this.#historyTokens() : estimateMessages(messagesOf(update, this.job.conversation));
  }

  /** Clients decide by the input count when to compact, so it covers the whole conversation, not only what was sent. */
  async #tokens(): Promise<TokenCounts> {
    const { turns } = this.job.request;
    const last = turns.at(-1) as Turn;
    const counted = last.countedTokens && (await within(COUNTS_WAIT_MS, last.countedTokens, this.deps.clock));
    const earlier = turns.slice(0, -1).reduce((sum, turn) => sum + turn.estimatedOutput, 0);
    return {
      ...counted,
      input: Math.max(counted?.input ?? 0, this.#historyTokens()),
      output: earlier + (counted?.output || last.estimatedOutput),
    };
  }
}

function timeoutError(): BridgeError {
  const reason = `The turn ran for ${LIMITS.completionMinutes} minutes, which is the limit, and was interrupted.`;
  return new BridgeError('time_limit', reason, 'Ask for less at a time.');
}

/** Both replies were paid for, so the user learns what they said. */
function unrepaired({ kind, problem }: Rejection, turns: Turn[], tag: string): BridgeError {
  const billed = turns.filter(({ isBilled }) => isBilled);
  const start = billed
    .map(({ result }) => result.text.trim())
    .find(Boolean)
    ?.replaceAll(tag, 'TAG');
  const quote = start ? `${problem} The reply began: ${safeQuote(start)}` : problem;
  const commands = billed.map(({ id }) => ourCommand(`show ${id}`)).join(' and ');
  const nextStep = `Read all of it with ${commands}. Then ask again, perhaps in other words or with another model.`;
  if (kind === 'json') {
    const reason = 'The model gave no JSON that fits the format, even after a second try.';
    return new BridgeError('bad_json_output', reason, nextStep, { quote });
  }
  const reason =
    'The model gave no valid local tool call, even after a second try, so nothing was done on this computer.';
  return new BridgeError('no_local_call', reason, nextStep, { quote });
}
