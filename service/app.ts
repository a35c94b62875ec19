import { Router } from '@koa/router';
import Koa, { type Middleware } from 'koa';
import { BridgeError } from '../src/base/errors.js';
import { type Log, logFailure } from '../src/base/log.js';
import { RUNNING } from '../src/base/package-info.js';
import type { Bridge } from '../src/bridge.js';
import { answerOverHttp } from '../src/mcp/http.js';
import type { Toolbox } from '../src/mcp/server.js';
import { wireError } from '../src/protocols/chat/write-error.js';
import type { Provider } from '../src/provider/provider.js';
import type { Health } from '../src/status/health.js';
import { admit, refuseWebPages } from './access.js';
import { readJsonBody } from './json-body.js';
import type { OpenRequests } from './open-requests.js';
import { addOpenAiRoutes } from './openai-routes.js';

/** Without a provider, the app serves only MCP and /healthz. */
export function createApp(bridge: Bridge, toolbox: Toolbox, requests: OpenRequests, provider?: Provider): Koa {
  const { settings, log } = bridge;

  const open = new Router();
  open.get('/healthz', (ctx) => {
    ctx.body = { status: 'ok' };
  });

  const guarded = new Router();
  guarded.post('/mcp', async (ctx) => {
    const body = await readJsonBody(ctx);
    const { signal } = requests.open(ctx.res);
    ctx.respond = false;
    await answerOverHttp(toolbox, { request: ctx.req, response: ctx.res, body, stopping: signal });
  });
  // MCP clients probe for an event stream, and take exactly this status for "there is none".
  guarded.all('/mcp', (ctx) => {
    ctx.status = 405;
    ctx.set('allow', 'POST');
  });

  if (provider) {
    open.get('/health', (ctx) => {
      const { session, upstream } = bridge;
      const state = { session: session.state, route: upstream.route, profile: settings.profile };
      ctx.body = { status: 'ok', ...RUNNING, pid: process.pid, ...state } satisfies Health;
    });
    addOpenAiRoutes(guarded, provider, requests, log);
  }

  const app = new Koa();
  // What is left for Koa to report is clients that hang up.
  app.silent = true;
  app
    .use(answerErrors(log))
    .use(refuseWebPages)
    .use(open.routes())
    .use(admit(settings.apiKey))
    .use(guarded.routes())
    .use(() => {
      const routes = provider ? 'GET /v1/models, POST /v1/chat/completions and POST /mcp' : 'POST /mcp';
      throw new BridgeError('not_found', 'There is no such route.', `This service has ${routes}.`);
    });
  return app;
}

function answerErrors(log: Log): Middleware {
  return async (ctx, next) => {
    try {
      await next();
    } catch (thrown) {
      const error = BridgeError.from(thrown);
      if (error.code === 'cancelled') log.info('A client went away before its answer');
      else logFailure(log, 'A request failed', thrown);
      const { status, body } = wireError(error);
      ctx.respond = false;
      if (ctx.res.headersSent) ctx.res.end(`data: ${JSON.stringify(body)}\n\n`);
      else ctx.res.writeHead(status, { 'content-type': 'application/json; charset=utf-8' }).end(JSON.stringify(body));
    }
  };
}
