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
export class Subscription {
  #position = 0;
  #isClosed = false;
  /** Text that is held back until it is known to go beyond what the client has. */
  #repeated = '';

  constructor(
    readonly answer: Answer,
    private readonly onClose: (delivered: boolean) => void,
    /** What the client got on an earlier connection, and must not get again. */
    private received = '',
  ) {}

  /** The events since the last call. Undefined after the last one, or once it is closed. */
  async next(): Promise<AnswerEvent[] | undefined> {
    const { answer } = this;
    while (!this.#isClosed) {
      const events = answer.events.slice(this.#position);
      this.#position += events.length;
      if (events.length) return this.received ? events.flatMap((event) => this.#withoutReceived(event)) : events;
      if (answer.failure) throw answer.failure;
      if (answer.state === 'complete') break;
      await answer.changed();
    }
    return undefined;
  }

  close(delivered: boolean): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.answer.notify();
    this.onClose(delivered);
  }

  #withoutReceived(event: AnswerEvent): AnswerEvent[] {
    if (!this.received || event.type === 'start') return [event];
    if (event.type === 'reasoning') return event.isWarning ? [event] : [];
    if (event.type === 'search') return [];
    if (event.type === 'done') throw answersDiffer();
    this.#repeated += event.text;
    if (this.#repeated.length < this.received.length && this.received.startsWith(this.#repeated)) return [];
    const rest = remainderAfter(this.received, this.#repeated);
    if (rest === undefined && remainderAfter(this.#repeated, this.received) === undefined) throw answersDiffer();
    if (rest !== undefined) this.received = '';
    return rest ? [{ type: 'text', text: rest }] : [];
  }
}
