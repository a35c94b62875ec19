import type { BridgeError } from '../base/errors.js';
import { Answer } from './answer.js';
import type { RequestRecord } from './retry-policy.js';

/** A request that this process holds: its record, and what can't be stored, which is the text and the listeners. */
export class OpenRequest {
  readonly answer: Answer;
  listeners = 0;
  /** When its last listener left, while its answer was still running. */
  clientLeftAt: number | undefined;
  /** Retries that joined before the request had a turn in the books to count them on. */
  uncountedJoins = 0;
  readonly #controller = new AbortController();

  constructor(readonly record: RequestRecord) {
    this.answer = new Answer(record.id);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  abort(reason: BridgeError): void {
    this.#controller.abort(reason);
  }
}
