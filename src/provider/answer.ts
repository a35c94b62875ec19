import type { BridgeError } from '../base/errors.js';
import type { AnswerEvent } from '../conversation/conversation.js';
import { remainderAfter } from '../conversation/remainder.js';

/** One answer as it grows. Any number of subscriptions read it from its first word, each at its own pace. */
export class Answer {
  readonly events: AnswerEvent[] = [];
  text = '';
  /** The size of its text, reasoning and calls. */
  chars = 0;
  state: 'running' | 'complete' | 'failed' = 'running';
  failure: BridgeError | undefined;
  /** The message may not have been accepted, so no stream may open yet: a failure would lose its HTTP status. */
  isUnsure = false;

  readonly #waiting = new Set<() => void>();

  constructor(readonly id: string) {}

  add(event: AnswerEvent): void {
    this.events.push(event);
    if (event.type === 'done') {
      for (const call of event.calls) this.chars += call.arguments.length;
      this.state = 'complete';
    } else if (event.type === 'start') this.isUnsure = false;
    else this.chars += (event.type === 'search' ? event.query : event.text).length;
    if (event.type === 'text') this.text += event.text;
    this.notify();
  }

  fail(failure: BridgeError): void {
    this.failure = failure;
    this.state = 'failed';
    this.notify();
  }

  /** Whether it is clear by now that this answer does not begin with `start`. */
  contradicts(start: string): boolean {
    if (!start || remainderAfter(start, this.text) !== undefined) return false;
    return this.state === 'complete' || remainderAfter(this.text, start) === undefined;
  }

  changed(): Promise<void> {
    return new Promise((resolve) => this.#waiting.add(resolve));
  }

  notify(): void {
    for (const wake of this.#waiting) wake();
    this.#waiting.clear();
  }
}
