import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { SECOND } from '../src/base/time.js';

const SILENCE_MS = 15 * SECOND;

/** An SSE response whose headers wait for the first write, so that an early failure can have its real status. */
export class EventStream {
  readonly #keepAlive: NodeJS.Timeout = setInterval(() => this.#write(': waiting\n\n'), SILENCE_MS);

  constructor(private readonly response: ServerResponse) {}

  /** Gives a promise only when the client is behind, which then holds back the reading of the upstream. */
  send(text: string, signal: AbortSignal): Promise<unknown> | undefined {
    this.#keepAlive.refresh();
    return this.#write(text) ? undefined : once(this.response, 'drain', { signal });
  }

  close(): void {
    clearInterval(this.#keepAlive);
  }

  #write(text: string): boolean {
    const { response } = this;
    if (response.writableEnded) return true;
    if (!response.headersSent) {
      response.writeHead(200, { 'content-type': 'text/event-stream; charset=utf-8', 'cache-control': 'no-cache' });
    }
    return response.write(text);
  }
}
