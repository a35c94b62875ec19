import type { Router } from '@koa/router';
import type { Context } from 'koa';
import { clientGone } from '../src/base/errors.js';
import { exactJson } from '../src/base/exact-json.js';
import type { Log } from '../src/base/log.js';
import { type Effort, findModel, isOurModel, type ModelAtEffort, type Models } from '../src/base/models.js';
import { callerOf, launchOf, sessionIdOf, takesInterimStatus } from '../src/clients/caller.js';
import type { Caller } from '../src/clients/habits.js';
import { answerLocally, interpret } from '../src/clients/interpret.js';
import { estimateHistory } from '../src/conversation/tokens.js';
import { wireModel, wireModels } from '../src/protocols/models.js';
import type { Exchange, Protocol } from '../src/protocols/protocol.js';
import { localReply, type ProviderReply } from '../src/provider/provider.js';
import type { Stepper } from '../src/provider/stepper.js';
import { readJsonBody } from './json-body.js';
import { relay } from './relay.js';
import type { RequestMemory, Share } from './request-memory.js';

interface Deps {
  stepper: Stepper;
  protocols: Protocol[];
  memory: RequestMemory;
  models(): Models;
  defaultEffort: Effort;
  log: Log;
}

/** One route for every protocol: parse, ask the provider, relay. */
export function addProviderRoutes(router: Router, deps: Deps): void {
  router.get('/v1/models', (ctx) => {
    ctx.body = wireModels(deps.models());
  });
  router.get('/v1/models/:id', (ctx) => {
    ctx.body = wireModel(findModel(deps.models(), ctx.params.id ?? '', deps.defaultEffort));
  });

  for (const protocol of deps.protocols) {
    const { tokenCount, routes = [] } = protocol;
    for (const { method, path, reply } of routes) {
      router[method](protocol.path + path, (ctx) => {
        ctx.body = exactJson(reply(ctx.params.id ?? ''));
        ctx.type = 'json';
      });
    }
    if (tokenCount) {
      router.post(protocol.path + tokenCount.path, async (ctx) => {
        const caller = callerOf(ctx.req.headers);
        const share = deps.memory.heap.share();
        const exchange = await readExchange(ctx, protocol, caller, deps.memory, share).finally(share.release);
        modelFor(exchange, caller, deps);
        ctx.body = tokenCount.reply(Math.max(1, estimateHistory(exchange.conversation)));
      });
    }
    router.post([protocol.path, protocol.otherPath ?? []].flat(), async (ctx) => {
      const caller = callerOf(ctx.req.headers);
      const share = deps.memory.heap.share();
      let reply: ProviderReply | undefined;
      try {
        const exchange = await readExchange(ctx, protocol, caller, deps.memory, share);
        reply = await askProvider(ctx, exchange, caller, deps);
        ctx.respond = false;
        await relay(reply.subscription, exchange, ctx.res, takesInterimStatus(caller));
      } finally {
        // A turn that goes on without its client still holds the request.
        void Promise.resolve(reply?.released).then(share.release);
      }
    });
  }
}

/** A function of its own, so that the parsed body is let go before the turn. */
async function readExchange(
  ctx: Context,
  protocol: Protocol,
  caller: Caller,
  memory: RequestMemory,
  share: Share,
): Promise<Exchange> {
  return protocol.read(await readJsonBody(ctx.req, memory, share, true), caller);
}

async function askProvider(ctx: Context, exchange: Exchange, caller: Caller, deps: Deps): Promise<ProviderReply> {
  if (ctx.res.closed) throw clientGone();
  const model = modelFor(exchange, caller, deps);
  deps.log.debug('Request', { model: model.alias, client: caller.name, ...shapeOf(exchange) });
  const local = answerLocally(exchange.conversation, caller, exchange.maxTokens);
  if (local !== undefined) return localReply(local);
  const isCodingClient = caller.client !== undefined;
  return deps.stepper.answer({
    model,
    ...interpret(exchange.conversation, caller),
    client: caller.name,
    launchId: launchOf(caller).id,
    isCodingClient,
    needsSteps: caller.client?.runsCalls === 'at once',
    showsReceipt: isCodingClient || exchange.keepsReasoningApart,
    reasonsFirst: caller.client?.losesTextBeforeReasoning,
    sessionId: sessionIdOf(caller),
    idempotencyKey: ctx.get('idempotency-key') || undefined,
  });
}

function modelFor({ model, effort }: Exchange, caller: Caller, deps: Deps): ModelAtEffort {
  const models = deps.models();
  const alias = isOurModel(models, model) ? undefined : caller.client?.aliasFor?.(model);
  return findModel(models, alias ?? model, effort ?? launchOf(caller).effort ?? deps.defaultEffort);
}

/** Roles, counts and tool names; never text. */
function shapeOf({ isStreamed, conversation: { messages, tools, choice } }: Exchange): object {
  const roles = messages.slice(-20).map(({ role }) => role);
  return { stream: isStreamed, messages: messages.length, roles, tools: tools.map(({ name }) => name), choice };
}
