import { BridgeError } from '../base/errors.js';
import { digestOf } from '../base/ids.js';
import { LIMITS } from '../base/limits.js';
import type { ModelAtEffort } from '../base/models.js';
import { pollFor, SECOND } from '../base/time.js';
import type { Ask, Conversation } from '../conversation/conversation.js';
import { Fingerprints } from '../conversation/fingerprint.js';
import { refuseIfTooLong } from '../conversation/tokens.js';
import type { Turn, TurnParts } from '../turns/turn.js';
import { Answer } from './answer.js';
import { AnswerBoard, type Work } from './answer-board.js';
import { Completion } from './completion.js';
import { Janitor, type JanitorParts } from './janitor.js';
import { Listener } from './listener.js';
import type { RequestIdentity } from './open-requests.js';
import { ThreadHold } from './thread-hold.js';

export interface Question {
  model: ModelAtEffort;
  conversation: Conversation;
  ask: Ask;
  client: string;
  sessionId?: string;
  idempotencyKey?: string;
  /** The earlier request that this one may be a retry of, and the text that the client has of its answer. */
  resumes?: { conversation: Conversation; ask: Ask; heard: string };
}

export interface Hearing {
  listener: Listener;
  /** Settles when the provider no longer holds the request's content. */
  released: Promise<void>;
}

type Parts = TurnParts & JanitorParts;

/** An answer that the bridge gives by itself, for nothing. */
export function localAnswer(text: string): Hearing {
  const answer = new Answer();
  answer.add({ type: 'taken' });
  answer.add({ type: 'text', text });
  answer.add({ type: 'done', calls: [], tokens: { input: 0, output: 0 } });
  return { listener: new Listener(answer, () => {}), released: Promise.resolve() };
}

/** Answers conversations on threads of its own. A turn belongs to its request, and not to the connection that brought it. */
export class Provider {
  readonly janitor: Janitor;
  readonly #board: AnswerBoard;
  readonly #underWay = new Set<AbortController>();

  constructor(
    private readonly parts: Parts,
    private readonly settings: { threadIdleSeconds: number; recoverySeconds: number },
  ) {
    this.janitor = new Janitor(parts, settings.threadIdleSeconds);
    this.#board = new AnswerBoard(parts.clock);
  }

  answer(question: Question): Hearing {
    refuseIfTooLong(question.conversation, question.model);
    const { resumes } = question;
    return (resumes && this.#hear({ ...question, ...resumes }, resumes.heard)) ?? (this.#hear(question) as Hearing);
  }

  /** Leaves the turns under way running, and in the ledger. */
  async stop(): Promise<void> {
    for (const controller of this.#underWay)
      controller.abort(new BridgeError('shutting_down', 'The service is stopping.', ''));
    await pollFor(SECOND, () => !this.#underWay.size);
  }

  /** With `heard`, it only goes on with a turn that there is already. */
  #hear(question: Question, heard?: string): Hearing | undefined {
    const { model, conversation, sessionId = '', idempotencyKey } = question;
    const fingerprints = new Fingerprints(model, conversation);
    const identity = {
      request: fingerprints.ofRequest(sessionId),
      idempotencyKey: idempotencyKey && digestOf(idempotencyKey),
    };
    const listener = this.#board.join(identity, heard);
    if (listener) return { listener, released: Promise.resolve() };
    if (heard !== undefined && !this.parts.openRequests.findLeft(identity)) return undefined;
    if (this.#underWay.size >= LIMITS.completionsAtOnce) {
      const reason = `${LIMITS.completionsAtOnce} completions are under way, which is the limit. Nothing was sent.`;
      throw new BridgeError('too_many_turns', reason, 'Wait for one to end.');
    }
    return this.#start(question, identity, fingerprints, heard ?? '');
  }

  #start(
    { model, conversation, ask, client }: Question,
    identity: RequestIdentity,
    fingerprints: Fingerprints,
    heard: string,
  ): Hearing {
    const { threadIdleSeconds, recoverySeconds } = this.settings;
    const [answer, controller] = [new Answer(), new AbortController()];
    const hold = new ThreadHold(this.parts, identity, fingerprints, threadIdleSeconds);
    const work = new CompletionWork(this.parts, hold, controller, this.janitor);
    const job = { model, conversation, ask, client, heard, hold, answer, recoveryMs: recoverySeconds * SECOND };
    this.#underWay.add(controller);
    const ended = new Completion(this.parts, { ...job, signal: controller.signal, onTurn: work.follow })
      .run()
      .then(() => {
        this.#underWay.delete(controller);
        work.end();
      });
    return { listener: this.#board.post(identity, answer, work, ended, heard), released: ended };
  }
}

/** What the board keeps of a completion. Once that has ended, it holds none of the conversation. */
class CompletionWork implements Work {
  #turns: Pick<Turn, 'id'>[] = [];
  #joinsBeforeBooking = 0;

  constructor(
    private readonly parts: Parts,
    private readonly hold: ThreadHold,
    private readonly controller: AbortController,
    private readonly janitor: Janitor,
  ) {}

  get isBilled(): boolean {
    return this.#turns.some(({ id }) => id !== undefined);
  }

  readonly follow = (turn: Turn): void => void this.#turns.push(turn);

  end(): void {
    this.#turns = this.#turns.map(({ id }) => ({ id }));
    for (; this.#joinsBeforeBooking > 0 && this.isBilled; this.#joinsBeforeBooking--) this.joined();
    if (!this.hold.thread) this.janitor.wake();
  }

  interrupt(): void {
    this.controller.abort(new BridgeError('cancelled', 'The client went away.', ''));
  }

  joined(): void {
    const turnId = this.#turns.find(({ id }) => id !== undefined)?.id;
    if (turnId === undefined) this.#joinsBeforeBooking++;
    else this.parts.store.writeEventually(() => this.parts.books.countJoin(turnId));
  }

  settle(delivered: boolean): void {
    this.hold.release(delivered);
    this.janitor.wake(200);
  }
}
