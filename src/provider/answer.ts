import type { BridgeError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import type { AnswerEvent } from '../conversation/conversation.js';

/** One answer as it grows. Any number of listeners read it from its first word, each at its own pace. */
export class Answer {
  readonly id: string = newId();
  readonly events: AnswerEvent[] = [];
  /** The size of its text and calls. */
  chars = 0;
  state: 'running' | 'complete' | 'failed' = 'running';
  failure: BridgeError | undefined;
  /** The message may not have been taken, so no stream may open yet: the failure would lose its status. */
  isInDoubt = false;

  readonly #waiting = new Set<() => void>();

  add(event: AnswerEvent): void {
    this.events.push(event);
    if (event.type === 'done') {
      for (const call of event.calls) this.chars += call.arguments.length;
      this.state = 'complete';
    } else if (event.type === 'taken') this.isInDoubt = false;
    else this.chars += event.text.length;
    this.wakeListeners();
  }

  fail(failure: BridgeError): void {
    this.failure = failure;
    this.state = 'failed';
    this.wakeListeners();
  }

  /** Listeners wake after the code that added the events is done, so one network read becomes one write. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.#waiting.add(resolve));
  }

  wakeListeners(): void {
    for (const wake of this.#waiting) wake();
    this.#waiting.clear();
  }
}
