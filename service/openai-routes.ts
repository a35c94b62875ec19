import type { Router } from '@koa/router';
import type { Context } from 'koa';
import { BridgeError } from '../src/base/errors.js';
import { LIMITS } from '../src/base/limits.js';
import type { Log } from '../src/base/log.js';
import { findModel } from '../src/base/models.js';
import { MINUTE, untilAborted } from '../src/base/time.js';
import type { AnswerEvent } from '../src/conversation/conversation.js';
import { type ChatRequest, readRequest } from '../src/protocols/chat/read-request.js';
import { chunkEncoder, wholeCompletion, wireModel, wireModels } from '../src/protocols/chat/write-reply.js';
import type { Provider } from '../src/provider/provider.js';
import { EventStream } from './event-stream.js';
import { readJsonBody } from './json-body.js';
import type { OpenRequests } from './open-requests.js';

export function addOpenAiRoutes(router: Router, provider: Provider, requests: OpenRequests, log: Log): void {
  router.get('/v1/models', (ctx) => {
    ctx.body = wireModels();
  });

  router.get('/v1/models/:id', (ctx) => {
    ctx.body = wireModel(findModel(ctx.params.id ?? ''));
  });

  router.post('/v1/chat/completions', async (ctx) => {
    const request = readRequest(await readJsonBody(ctx));
    log.debug('Request', shapeOf(request));
    const controller = requests.open(ctx.res);
    const { signal } = controller;
    const timer = setTimeout(() => controller.abort(tookTooLong()), LIMITS.completionMinutes * MINUTE);
    const startedAt = Date.now();
    const answer = provider.answer(request.model, request.conversation, signal);
    const replied = request.stream ? stream(ctx, request, answer, signal) : reply(ctx, request, answer);
    // The client hears of an interruption at once, while the turn's clean-up goes on.
    await untilAborted(replied, signal).finally(() => clearTimeout(timer));
    log.info('Answered', { model: request.model.alias, ms: Date.now() - startedAt });
  });
}

async function reply(ctx: Context, request: ChatRequest, answer: AsyncIterable<AnswerEvent[]>): Promise<void> {
  ctx.body = await wholeCompletion(request, answer);
}

async function stream(
  ctx: Context,
  request: ChatRequest,
  answer: AsyncIterable<AnswerEvent[]>,
  signal: AbortSignal,
): Promise<void> {
  const events = new EventStream(ctx.res);
  const encode = chunkEncoder(request);
  try {
    for await (const batch of answer) await events.send(encode(batch), signal);
  } finally {
    events.close();
  }
  ctx.respond = false;
  ctx.res.end();
}

function tookTooLong(): BridgeError {
  const reason = `The turn ran for ${LIMITS.completionMinutes} minutes, which is the limit, and was interrupted.`;
  return new BridgeError('time_limit', reason, 'Ask for less at a time.', { billed: true });
}

/** Roles, counts and tool names; never text. */
function shapeOf({ model, stream, conversation: { messages, tools, choice } }: ChatRequest): object {
  const roles = messages.slice(-20).map(({ role }) => role);
  return { model: model.alias, stream, messages: messages.length, roles, tools: tools.map(({ name }) => name), choice };
}
