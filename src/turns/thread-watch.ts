import type { Clock } from '../base/clock.js';
import { hasCode } from '../base/errors.js';
import { SECOND } from '../base/time.js';
import { remainderAfter } from '../conversation/remainder.js';
import type { StoredTurn, Thread, Trace, Upstream } from '../hyperagent/upstream.js';

/** Nothing on the cookie route marks a stored message as final, so it has to stay the thread's last for this long. */
const SETTLE_MS = 20 * SECOND;

export type Sighting =
  /** Our message is not in the thread. */
  | 'absent'
  | 'unanswered'
  /** There is an answer that may not be final. */
  | 'settling'
  /** The thread can't be read now, or ever. */
  | 'offline'
  | 'unreadable'
  | StoredTurn;

export interface StreamState {
  /** The text that the stream has brought so far. */
  text: string;
  /** `ended` is a proper end, after which the thread will not change. */
  state: 'open' | 'broken' | 'ended';
}

export function joinedText({ texts }: StoredTurn): string {
  return texts.join('\n\n');
}

/** Looks in a thread for the answer to one message, and knows when that answer is final. */
export class ThreadWatch {
  #candidate: { text: string; since: number } | undefined;

  constructor(
    private readonly parts: { upstream: Upstream; clock: Clock },
    private readonly trace: Trace,
    /** Whether a text is final by its own shape. */
    private readonly isComplete: (text: string) => boolean,
  ) {}

  /** `stream` is read after the call, since it may have moved on meanwhile. */
  async look(thread: Thread | undefined, stream: () => StreamState): Promise<Sighting> {
    // Without a mark, an earlier turn's answer could pass for this one's.
    if (!thread || !this.trace.mark) return 'unreadable';
    try {
      const turn = await this.parts.upstream.storedTurn(thread, this.trace);
      return turn ? this.#judge(turn, stream()) : 'absent';
    } catch (error) {
      if (hasCode(error, 'awaiting_approval')) throw error;
      return hasCode(error, 'thread_gone', 'api_changed', 'refused') ? 'unreadable' : 'offline';
    }
  }

  #judge(turn: StoredTurn, stream: StreamState): Sighting {
    const text = joinedText(turn);
    const lagsBehind = Boolean(remainderAfter(text, stream.text)?.trim());
    const goesBeyond = Boolean(remainderAfter(stream.text, text)?.trim());
    const mayBeFinal = turn.endsInText || turn.isOver || stream.state === 'ended';
    if (!text || !mayBeFinal || lagsBehind || (stream.state === 'open' && !goesBeyond)) {
      this.#candidate = undefined;
      return 'unanswered';
    }
    if (turn.isOver || stream.state === 'ended' || this.isComplete(text)) return turn;
    const now = this.parts.clock.now();
    if (this.#candidate?.text !== text) this.#candidate = { text, since: now };
    return now - this.#candidate.since >= SETTLE_MS ? turn : 'settling';
  }
}
