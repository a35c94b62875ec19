import { bodyParser } from '@koa/bodyparser';
import type { Context } from 'koa';
import { BridgeError } from '../src/base/errors.js';
import { nestsTooDeep, parseJson } from '../src/base/json.js';
import { LIMITS, MIB } from '../src/base/limits.js';

// Read as text, so that the nesting is known before the cost of parsing.
const readAsText = bodyParser({
  enableTypes: ['text'],
  extendTypes: { text: ['application/json'] },
  textLimit: LIMITS.requestBytes,
});

export async function readJsonBody(ctx: Context): Promise<unknown> {
  if (ctx.request.type.trim().toLowerCase() !== 'application/json') {
    throw new BridgeError('not_json', 'The body is not declared as JSON.', 'Send Content-Type: application/json.');
  }
  const refuse = (cause: string): BridgeError =>
    new BridgeError('bad_request', `The body ${cause}.`, 'Correct the request.');
  await readAsText(ctx, async () => {}).catch(({ status }: { status?: number }) => {
    // Reading on lets a client that is still sending get the refusal.
    ctx.req.resume();
    if (status !== 413) throw refuse('could not be read to its end');
    throw new BridgeError('too_large', `The request is over ${LIMITS.requestBytes / MIB} MiB.`, 'Send less.');
  });
  const text = ctx.request.rawBody ?? '';
  // The context lives as long as the turn does.
  Object.assign(ctx.request, { body: undefined, rawBody: undefined });
  if (nestsTooDeep(text)) throw refuse(`nests deeper than ${LIMITS.nesting} levels`);
  const body = parseJson(text);
  if (body === undefined) throw refuse('is not valid JSON');
  return body;
}
