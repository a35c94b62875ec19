import type { Clock } from '../base/clock.js';
import { BridgeError, hasCode } from '../base/errors.js';
import { MINUTE, SECOND } from '../base/time.js';
import { remainderAfter } from '../conversation/remainder.js';
import type { Locator, StoredTurn, Thread, Upstream } from '../hyperagent/upstream.js';

/** How long a stored turn has to stay the same before it counts as final. */
const SETTLE_MS = {
  /** Hyperagent does not say whether the turn is over. */
  unconfirmed: 20 * SECOND,
  /** The messages may lag the status. */
  over: 1.5 * SECOND,
  /** The status can say "over" before the last message is stored. The official route also looks idle between two steps. */
  atRest: 3 * SECOND,
  /** The official route looks idle before a turn has started, too. */
  notStarted: 3 * MINUTE,
};

/** What one poll of a thread shows of our turn. */
type Finding =
  /** Our message is not in the thread. If it is `missing`, no turn runs there either. */
  | { state: 'absent' | 'missing' }
  /** `unanswered`: nothing tells whether its turn runs. */
  | { state: 'running' | 'unanswered' }
  /** The thread can't be read for now, or seems unreadable for good. */
  | { state: 'offline' | 'unreadable'; error?: BridgeError }
  /** There is an answer that will be final in `ms` unless it changes. */
  | { state: 'settling'; ms: number }
  | { state: 'final'; turn: StoredTurn };

/** A reply can be long on its way, so it shows that a state has lasted only until `askedAt`, in waking time. */
export type Observation = Finding & { askedAt: number };

/** What the turn's stream has brought, and whether it ended properly. */
export interface StreamState {
  text: string;
  state: 'open' | 'broken' | 'ended';
}

export function errorOf(seen: Observation): BridgeError | undefined {
  return 'error' in seen ? seen.error : undefined;
}

export function joinedText({ texts }: StoredTurn): string {
  return texts.join('\n\n');
}

/** Whether `text` goes on after all of `start`. */
export function goesBeyond(start: string, text: string): boolean {
  return Boolean(remainderAfter(start, text)?.trim());
}

/** How long the turn has to stay as it is to be final, or undefined if it can't be final like this. */
function settleMs(turn: StoredTurn, stream: StreamState, isLongOver: boolean): number | undefined {
  const text = joinedText(turn);
  const hasAnswer = text !== '' && !goesBeyond(text, stream.text);
  if (turn.status === 'failed') return 0;
  if (stream.state === 'ended') return text ? SETTLE_MS.over : 0;
  if (turn.status === 'over' && !hasAnswer) return SETTLE_MS.atRest;
  if (turn.status === 'over') return isLongOver ? 0 : SETTLE_MS.over;
  if (turn.status === 'idle') return turn.endsIn === 'nothing' ? SETTLE_MS.notStarted : SETTLE_MS.atRest;
  const mayBeFinal = hasAnswer && turn.endsIn === 'text' && (stream.state !== 'open' || goesBeyond(stream.text, text));
  return mayBeFinal ? SETTLE_MS.unconfirmed : undefined;
}

/** Polls a thread for the answer to one message, and decides when that answer is final. */
export class ThreadWatch {
  #candidate: { content: string; since: number } | undefined;

  constructor(
    private readonly deps: { upstream: Upstream; clock: Clock },
    readonly locator: Locator,
  ) {}

  async poll(thread: Thread | undefined, stream: StreamState): Promise<Observation> {
    const askedAt = this.deps.clock.awake();
    if (!thread || !this.locator.watermark) return { state: 'unreadable', askedAt };
    try {
      const turn = await this.deps.upstream.storedTurn(thread, this.locator);
      if (turn && turn.status !== 'missing') return { ...this.#judge(turn, stream, askedAt), askedAt };
      return { state: turn ? 'missing' : 'absent', askedAt };
    } catch (thrown) {
      if (hasCode(thrown, 'awaiting_approval')) throw thrown;
      const isLasting = hasCode(thrown, 'thread_gone', 'api_changed', 'refused');
      return { state: isLasting ? 'unreadable' : 'offline', error: BridgeError.from(thrown), askedAt };
    }
  }

  #judge(turn: StoredTurn, stream: StreamState, askedAt: number): Finding {
    const isRunning = turn.status === 'running' || turn.status === 'queued';
    const wait = isRunning ? undefined : settleMs(turn, stream, Boolean(this.locator.later?.length));
    if (wait === undefined) {
      this.#candidate = undefined;
      return { state: isRunning ? 'running' : 'unanswered' };
    }
    const now = this.deps.clock.awake();
    const content = `${turn.endsIn} ${joinedText(turn)}`;
    if (this.#candidate?.content !== content) this.#candidate = { content, since: now };
    const finalAt = this.#candidate.since + wait;
    return wait && askedAt < finalAt ? { state: 'settling', ms: Math.max(0, finalAt - now) } : { state: 'final', turn };
  }
}
