import type { ServerResponse } from 'node:http';
import { BridgeError, clientGone } from '../src/base/errors.js';
import { SECOND } from '../src/base/time.js';
import type { AnswerEvent } from '../src/conversation/conversation.js';
import { type Exchange, wholeAnswerOf } from '../src/protocols/protocol.js';
import type { Subscription } from '../src/provider/subscription.js';

const SILENCE_MS = 15 * SECOND;
/** A client that reads nothing for this long is dropped. Its turn is then one that nobody listens to. */
const UNREAD_MS = 60 * SECOND;

/** Carries an answer to one connection. It throws a failure, after writing it if the headers have gone. */
export async function relay(
  subscription: Subscription,
  exchange: Exchange,
  response: ServerResponse,
  takesInterim: boolean,
): Promise<void> {
  const { socket } = response;
  let isWhole = false;
  if (response.closed) subscription.close(false);
  response
    .once('finish', () => subscription.close(isWhole && !socket?.destroyed))
    .once('close', () => subscription.close(false));
  const last = await (exchange.isStreamed
    ? stream(subscription, exchange, response)
    : collect(subscription, exchange, response, takesInterim));
  if (last === undefined) throw clientGone();
  isWhole = true;
  response.end(last);
  if (response.writableLength) dropIfUnread(response);
}

function dropIfUnread(response: ServerResponse): void {
  response.setTimeout(UNREAD_MS, () => response.destroy());
}

async function collect(
  subscription: Subscription,
  exchange: Exchange,
  response: ServerResponse,
  takesInterim: boolean,
): Promise<string | undefined> {
  const timer = takesInterim ? setInterval(() => response.writeProcessing(), SILENCE_MS) : undefined;
  const batches: AnswerEvent[][] = [];
  try {
    while (batches.at(-1)?.at(-1)?.type !== 'done') {
      const events = await subscription.next();
      if (!events) return undefined;
      batches.push(events);
    }
  } finally {
    clearInterval(timer);
  }
  const body = exchange.whole(subscription.answer.id, wholeAnswerOf(batches.flat()));
  response.writeHead(200, {
    'content-type': 'application/json; charset=utf-8',
    'content-length': Buffer.byteLength(body),
  });
  return body;
}

/** The headers wait for the first write, so that an early failure can have its real status. Returns the last frames. */
async function stream(
  subscription: Subscription,
  exchange: Exchange,
  response: ServerResponse,
): Promise<string | undefined> {
  const writer = exchange.stream(subscription.answer.id);
  const open = (): unknown =>
    response.headersSent ||
    response.writeHead(200, { 'content-type': 'text/event-stream; charset=utf-8', 'cache-control': 'no-cache' });
  const timer = setInterval(() => {
    if (response.writableNeedDrain || (subscription.answer.isUnsure && !response.headersSent)) return;
    open();
    response.write(writer.keepAlive());
  }, SILENCE_MS);
  try {
    for (let events = await subscription.next(); events; events = await subscription.next()) {
      const text = events.map((event) => writer.write(event)).join('');
      if (!text) continue;
      open();
      timer.refresh();
      if (events.at(-1)?.type === 'done') return text;
      // Node would send it only after all pending promise callbacks, which may include the end of the turn.
      // It has to be the socket that is corked: from Node 22 on, a corked response never emits `drain`.
      response.socket?.cork();
      const hasRoom = response.write(text);
      response.socket?.uncork();
      if (!hasRoom) await drained(response);
    }
    return undefined;
  } catch (thrown) {
    const error = BridgeError.from(thrown);
    if (response.headersSent && error.code !== 'shutting_down') response.end(writer.fail(error));
    throw thrown;
  } finally {
    clearInterval(timer);
  }
}

async function drained(response: ServerResponse): Promise<void> {
  if (response.destroyed) return;
  const drop = (): unknown => response.destroy();
  response.setTimeout(UNREAD_MS, drop);
  await new Promise<void>((resolve) => {
    const done = (): void => {
      response.off('drain', done).off('close', done).off('timeout', drop).setTimeout(0);
      resolve();
    };
    response.on('drain', done).on('close', done);
  });
}
