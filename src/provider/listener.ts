import { BridgeError } from '../base/errors.js';
import type { AnswerEvent } from '../conversation/conversation.js';
import { remainderAfter } from '../conversation/remainder.js';
import type { Answer } from './answer.js';

export function answersDiffer(): BridgeError {
  return new BridgeError(
    'stream_broke',
    "The reply broke off, and the answer in Hyperagent's thread does not go on from the text that you have.",
    'It was billed, so it was not sent again. Send it again if you want to.',
    { billed: true },
  );
}

/** One connection's place in an answer. */
export class Listener {
  #position = 0;
  #hasLeft = false;
  /** Text that is held back until it is known to go beyond what the client has. */
  #repeated = '';

  constructor(
    readonly answer: Answer,
    private readonly onLeave: (delivered: boolean) => void,
    /** What the client got on an earlier connection, and must not get again. */
    private heard = '',
  ) {}

  /** The events since the last call. Undefined after the last one, or once the listener has left. */
  async next(): Promise<AnswerEvent[] | undefined> {
    const { answer } = this;
    while (!this.#hasLeft) {
      const events = answer.events.slice(this.#position);
      this.#position += events.length;
      if (events.length) return this.heard ? events.flatMap((event) => this.#unheard(event)) : events;
      if (answer.failure) throw answer.failure;
      if (answer.state === 'complete') break;
      await answer.changed();
    }
    return undefined;
  }

  leave(delivered: boolean): void {
    if (this.#hasLeft) return;
    this.#hasLeft = true;
    this.answer.wakeListeners();
    this.onLeave(delivered);
  }

  #unheard(event: AnswerEvent): AnswerEvent[] {
    if (!this.heard || event.type === 'taken') return [event];
    if (event.type === 'reasoning') return [];
    if (event.type === 'done') throw answersDiffer();
    this.#repeated += event.text;
    if (this.#repeated.length < this.heard.length && this.heard.startsWith(this.#repeated)) return [];
    const rest = remainderAfter(this.heard, this.#repeated);
    if (rest === undefined && remainderAfter(this.#repeated, this.heard) === undefined) throw answersDiffer();
    if (rest !== undefined) this.heard = '';
    return rest ? [{ type: 'text', text: rest }] : [];
  }
}
