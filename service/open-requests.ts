import type { ServerResponse } from 'node:http';
import { BridgeError } from '../src/base/errors.js';
import { pollFor } from '../src/base/time.js';

/** The requests under way, each with a signal that fires when its client leaves or the service stops. */
export class OpenRequests {
  #refusing = false;
  readonly #controllers = new Set<AbortController>();

  open(response: ServerResponse): AbortController {
    if (this.#refusing) throw new BridgeError('shutting_down', 'The service is stopping.', 'Resend once it is back.');
    const controller = new AbortController();
    const close = (): void => {
      this.#controllers.delete(controller);
      if (!response.writableFinished) controller.abort(new BridgeError('cancelled', 'The client went away.', ''));
    };
    this.#controllers.add(controller);
    if (response.closed) close();
    else response.once('close', close);
    return controller;
  }

  /** Takes no more, gives the open ones some time, and interrupts the rest. */
  async finish(graceMs: number): Promise<void> {
    this.#refusing = true;
    await pollFor(graceMs, () => !this.#controllers.size);
    const reason = 'The service was stopped in mid-turn, and the turn was interrupted.';
    const error = new BridgeError('shutting_down', reason, 'Resend once it is back.', { billed: true });
    for (const controller of this.#controllers) controller.abort(error);
    await pollFor(1500, () => !this.#controllers.size);
  }
}
