import { pause } from '../base/clock.js';
import { BridgeError, hasCode } from '../base/errors.js';
import { digestOf } from '../base/ids.js';
import { LIMITS } from '../base/limits.js';
import type { Log } from '../base/log.js';
import type { ModelAtEffort } from '../base/models.js';
import { MINUTE, SECOND, within } from '../base/time.js';
import type { Ask, Conversation, Draft, TokenCounts } from '../conversation/conversation.js';
import { type Accepted, type Fault, judge, repairMessage, type Situation } from '../conversation/judge.js';
import { markersOf } from '../conversation/markers.js';
import { isPlainRequest } from '../conversation/plain-request/index.js';
import { endsInCall } from '../conversation/read-reply.js';
import { attachmentsToSend, missingNotice, renderMessage, uploadsOf } from '../conversation/render.js';
import { StopCutter } from '../conversation/stop-sequences.js';
import { estimateHistory, estimateMessages, estimateText } from '../conversation/tokens.js';
import { isCredentialFailure, isTransient } from '../hyperagent/failures.js';
import { emptyTurn, Turn, type TurnMessage, type TurnParts, type TurnResult } from '../turns/turn.js';
import type { Answer } from './answer.js';
import { answersDiffer } from './listener.js';
import type { SentMessage } from './open-requests.js';
import { ReplyText } from './reply-text.js';
import type { ThreadHold } from './thread-hold.js';

/** How long a reply waits for Hyperagent's token counts. */
const COUNTS_WAIT_MS = 300;
const LONGEST_REPAIR_WAIT_MS = MINUTE;

const WAITING_NOTICE = {
  broken:
    "\n[The stream from Hyperagent broke. The bridge is waiting for the answer to appear in the turn's thread.]\n",
  silent: "\n[Hyperagent has been silent for two minutes. The bridge is waiting, and watches the turn's thread too.]\n",
};

export interface CompletionJob {
  model: ModelAtEffort;
  conversation: Conversation;
  ask: Ask;
  client: string;
  /** The text that the client has from an earlier connection. */
  heard: string;
  hold: ThreadHold;
  answer: Answer;
  recoveryMs: number;
  signal: AbortSignal;
  /** Hears of each turn before it is sent. */
  onTurn(turn: Turn): void;
}

/** One request from top to bottom: render, send, read, judge, repair once, reply. */
export class Completion {
  readonly #text: ReplyText;
  readonly #turns: Turn[] = [];
  readonly #deadline: number;
  #missing: ReadonlySet<string> = new Set();
  #historyEstimate: number | undefined;

  constructor(
    private readonly parts: TurnParts & { log: Log },
    private readonly job: CompletionJob,
  ) {
    this.#text = new ReplyText(job.answer, job.conversation);
    this.#deadline = parts.clock.now() + LIMITS.completionMinutes * MINUTE;
  }

  /** Never rejects: a failure goes into the answer. */
  async run(): Promise<void> {
    const { hold, answer, model, client } = this.job;
    const startedAt = this.parts.clock.now();
    try {
      const { calls: made, hasDroppedCalls } = await this.#acceptedReply();
      const { shown, stoppedBy } = this.#text;
      const idOf = (place: number): string =>
        Buffer.from(digestOf(`${hold.id} ${place}`), 'base64url').toString('hex', 0, 12);
      const calls = stoppedBy ? [] : made.map((call, place) => ({ ...call, id: idOf(place) }));
      // A thread that said more than the client got has another history.
      if (!stoppedBy && !hasDroppedCalls) hold.goOnFrom({ role: 'assistant', text: shown, calls });
      const tokens = await this.#tokens();
      answer.add({ type: 'done', calls, tokens, stoppedBy });
      const fields = {
        model: model.alias,
        effort: model.effort,
        client,
        tokens_in: tokens.input,
        tokens_out: tokens.output,
      };
      const ms = this.parts.clock.now() - startedAt;
      // After the reply has gone out.
      setImmediate(() =>
        this.parts.log.info('Answered', { ...fields, reused: !hold.whyNew, why_not: hold.whyNew, ms }),
      );
    } catch (thrown) {
      const error = BridgeError.from(thrown);
      const billed = this.#turns.filter(({ id }) => id !== undefined);
      const mayBeRunning = billed.some((turn) => turn.mayBeRunning);
      // At a shutdown the turn goes on, and the next process answers the retry from its thread.
      if (!billed.length) hold.giveBack();
      else if (error.code !== 'shutting_down')
        hold.discard(error.code === 'cancelled' ? 'dropped' : 'failed', mayBeRunning);
      answer.fail(error.withBilled(billed.length > 0));
    }
  }

  async #acceptedReply(): Promise<Accepted> {
    const { conversation, ask, hold } = this.job;
    const left = await hold.acquire(conversation);
    const plainRequest = isPlainRequest(ask, conversation.tools);
    const holdsProse = plainRequest || conversation.choice !== 'auto' || conversation.format !== undefined;
    let draft = await (left ? this.#resume(left, holdsProse) : this.#firstTurn(holdsProse));
    if (!draft.text.trim() && !draft.questions.length && !conversation.tools.length) throw emptyTurn();

    const situation: Situation = { conversation, ask, tag: hold.tag, plainRequest };
    let verdict = this.#judge(draft, { ...situation, repairing: left?.repairing });
    if ('problem' in verdict && !left?.repairing) {
      draft = await this.#repair(repairMessage(verdict, situation), verdict.kind);
      verdict = this.#judge(draft, { ...situation, repairing: verdict.kind });
    }
    if ('problem' in verdict) throw unrepaired(verdict);
    this.#text.finish(verdict, draft.questions);
    return verdict;
  }

  /** The first turn is paid for, so a refusal that cost nothing is waited out. */
  async #repair(message: string, kind: Fault['kind']): Promise<Draft> {
    for (let wait = SECOND; ; wait *= 2) {
      try {
        return this.#checked(await this.#newTurn(true, kind).send(this.#message(() => message, estimateText(message))));
      } catch (thrown) {
        const error = BridgeError.from(thrown);
        const mayPass = !error.billed && (isTransient(error) || hasCode(error, 'store_failed'));
        if (!mayPass || Math.max(wait, error.retryAfterMs) > LONGEST_REPAIR_WAIT_MS) throw thrown;
        await pause(this.parts.clock, Math.max(wait, error.retryAfterMs), this.job.signal);
      }
    }
  }

  /** What follows a stop sequence was never said, so it can be neither a call nor a fault. */
  #judge(draft: Draft, situation: Situation): Accepted | Fault {
    const { stopSequences, format } = situation.conversation;
    if (format || !stopSequences.length) return judge(draft, situation);
    const cutter = new StopCutter(stopSequences);
    const said = cutter.feed(draft.text.split(markersOf(situation.tag).callOpen, 1)[0] ?? '') + cutter.end();
    if (!cutter.stoppedBy) return judge(draft, situation);
    const verdict = judge({ ...draft, text: said }, situation);
    if (!('problem' in verdict)) return { ...verdict, prose: verdict.prose + cutter.stoppedBy };
    return this.#text.stoppedBy || !said.trim() ? { prose: said + cutter.stoppedBy, calls: [] } : verdict;
  }

  /** A claimed thread that turns out to be gone or out of reach has taken nothing, so a new one may take over. */
  async #firstTurn(holdsProse: boolean): Promise<Draft> {
    const { conversation, hold } = this.job;
    const compose = (missing: ReadonlySet<string>): string =>
      renderMessage({ conversation, tag: hold.tag, seen: hold.seen, missing });
    const attachments = uploadsOf(attachmentsToSend(conversation, hold.seen));
    const message = { ...this.#message(compose, this.#unseenTokens()), attachments, whyNew: hold.whyNew };
    try {
      return this.#checked(await this.#newTurn(holdsProse).send(message));
    } catch (error) {
      const isGone = hasCode(error, 'thread_gone', 'api_changed');
      const isLockedOut = isCredentialFailure(error) || hasCode(error, 'other_account');
      if (!hold.seen || BridgeError.from(error).billed || !(isGone || isLockedOut)) throw error;
      hold.startOver(isGone ? 'thread_gone' : 'credentials_changed');
      return this.#firstTurn(holdsProse);
    }
  }

  async #resume({ turnId, trace, label, missing, repairing }: SentMessage, holdsProse: boolean): Promise<Draft> {
    const { store, books } = this.parts;
    this.#missing = new Set(missing);
    store.writeEventually(() => books.countJoin(turnId));
    // The turn before a repair can't be read again, so what the client has of it stands.
    if (repairing && this.job.heard) this.#text.startWith(this.job.heard);
    return this.#checked(await this.#newTurn(holdsProse || !!repairing, repairing).resume(turnId, trace, label));
  }

  #message(compose: TurnMessage['compose'], inputTokens: number): TurnMessage {
    const { hold } = this.job;
    return {
      label: this.#label(),
      compose,
      mayRepeat: (digest) => hold.mayRepeat(digest),
      whyNew: undefined,
      inputTokens,
    };
  }

  #label(): string {
    return `hyperagent-svc ${this.job.hold.id}`;
  }

  #newTurn(holdsProse: boolean, repairing?: Fault['kind']): Turn {
    const { model, conversation, client, hold, answer, recoveryMs, signal } = this.job;
    const text = this.#text;
    text.beginTurn(hold.tag, holdsProse);
    const turn = new Turn(
      this.parts,
      {
        ...{ model, client, recoveryMs, signal, thread: hold.thread, deadline: this.#deadline, timeIsUp },
        kind: repairing ? 'repair' : 'completion',
        isComplete: (stored) => endsInCall(stored, hold.tag),
        savedTokens: () => (repairing ? 0 : this.#historyTokens() - this.#unseenTokens()),
      },
      {
        thread: (thread) => hold.follow(thread),
        booking: (turnId, { thread, trace, missing }) => {
          if (!repairing) this.#missing = missing;
          hold.noteSending(thread, {
            turnId,
            trace,
            label: this.#label(),
            seen: hold.seen,
            missing: [...this.#missing],
            repairing,
          });
        },
        doubt: () => {
          answer.isInDoubt = !answer.events.length;
        },
        taken: () => text.open(missingNotice(attachmentsToSend(conversation, hold.seen), this.#missing)),
        text: (piece) => text.feed(piece),
        reasoning: (piece) => answer.add({ type: 'reasoning', text: piece }),
        remoteTool: () => conversation.tools.length && text.holdBack(),
        waiting: (cause) => answer.add({ type: 'reasoning', text: WAITING_NOTICE[cause] }),
      },
    );
    this.#turns.push(turn);
    this.job.onTurn(turn);
    return turn;
  }

  /** A stored answer may replace the streamed one only if the client has none of that. */
  #checked(result: TurnResult): Draft {
    if (result.differs && this.#text.passed) throw answersDiffer();
    return result;
  }

  /** Counted once, and on a reused thread only after the reply: it reads the whole history. */
  #historyTokens(): number {
    this.#historyEstimate ??= estimateHistory(this.job.conversation);
    return this.#historyEstimate;
  }

  #unseenTokens(): number {
    const { conversation, hold } = this.job;
    return hold.seen ? estimateMessages(conversation.messages.slice(hold.seen)) : this.#historyTokens();
  }

  /** Clients compact by the input count, so it stands for the whole conversation. */
  async #tokens(): Promise<TokenCounts> {
    const last = this.#turns.at(-1) as Turn;
    const counted = last.countedTokens && (await within(COUNTS_WAIT_MS, last.countedTokens));
    const earlier = this.#turns.slice(0, -1).reduce((sum, turn) => sum + turn.estimatedOutput, 0);
    return {
      input: Math.max(counted?.input ?? 0, this.#historyTokens()),
      output: earlier + (counted?.output || last.estimatedOutput),
    };
  }
}

function timeIsUp(): BridgeError {
  const reason = `The turn ran for ${LIMITS.completionMinutes} minutes, which is the limit, and was interrupted.`;
  return new BridgeError('time_limit', reason, 'Ask for less at a time.');
}

function unrepaired({ kind, problem }: Fault): BridgeError {
  const [code, reason] =
    kind === 'json'
      ? (['bad_json_output', 'The model gave no JSON that fits the format, even after a second try.'] as const)
      : ([
          'no_local_call',
          'The model gave no valid local tool call, even after a second try, so nothing was done on this computer.',
        ] as const);
  return new BridgeError(code, reason, 'Ask again, perhaps in other words or with the other model.', {
    quote: problem,
  });
}
