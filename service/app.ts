import { setMaxListeners } from 'node:events';
import { Router } from '@koa/router';
import Koa, { type Middleware } from 'koa';
import { BridgeError, shuttingDown } from '../src/base/errors.js';
import { type Log, logFailure } from '../src/base/log.js';
import { pollFor, SECOND } from '../src/base/time.js';
import { callerOf } from '../src/clients/caller.js';
import { answerOverHttp } from '../src/mcp/http.js';
import type { ToolServer } from '../src/mcp/toolbox.js';
import { chatCompletions } from '../src/protocols/chat/index.js';
import { invitesRetry } from '../src/protocols/errors.js';
import type { Protocol } from '../src/protocols/protocol.js';
import { type AccessKey, admit, refuseWebPages } from './access.js';
import { readJsonBody } from './json-body.js';
import { RequestMemory } from './request-memory.js';

/** An HTTP server's requests: who gets in, MCP, errors and the end. Its owner may add routes of its own. */
export class App {
  readonly koa = new Koa();
  /** Routes that need no key. */
  readonly open = new Router();
  readonly guarded = new Router();
  readonly memory = new RequestMemory();
  readonly #stopping = new AbortController();
  #isRefusing = false;
  #underWay = 0;

  constructor(
    tools: ToolServer,
    key: AccessKey,
    private readonly log: Log,
    private readonly protocols: Protocol[] = [],
  ) {
    setMaxListeners(0, this.#stopping.signal);
    this.open.get('/healthz', (ctx) => {
      ctx.body = { status: 'ok' };
    });
    this.guarded.post('/mcp', async (ctx) => {
      const share = this.memory.heap.share();
      try {
        const body = await readJsonBody(ctx.req, this.memory, share);
        ctx.respond = false;
        const link = { stopping: this.#stopping.signal, host: callerOf(ctx.req.headers).name };
        await answerOverHttp(tools, { request: ctx.req, response: ctx.res, body, ...link });
      } finally {
        share.release();
      }
    });
    // MCP clients probe for an event stream, and take exactly this status for "there is none".
    this.guarded.all('/mcp', (ctx) => {
      ctx.status = 405;
      ctx.set('allow', 'POST');
    });

    // What is left for Koa to report is clients that hang up.
    this.koa.silent = true;
    this.koa
      .use(this.#handleErrors)
      .use(refuseWebPages)
      .use(this.open.routes())
      .use(admit(key))
      .use(this.guarded.routes());
    this.koa.use(({ method, path }) => {
      const routes = [
        ...protocols.map((protocol) => `POST ${protocol.path}`),
        ...(protocols.length ? ['GET /v1/models'] : []),
        'POST /mcp',
      ];
      throw new BridgeError(
        'not_found',
        `There is no route ${method} ${path.slice(0, 200)}.`,
        `This service has ${routes.join(', ')}.`,
      );
    });
  }

  /** Takes no more requests, gives the open ones some time, and then lets `endTurns` and the MCP calls end theirs. */
  async finish(graceMs: number, endTurns?: () => Promise<void>): Promise<void> {
    this.#isRefusing = true;
    await pollFor(graceMs, () => !this.#underWay);
    this.#stopping.abort(shuttingDown());
    await endTurns?.();
    await pollFor(1.5 * SECOND, () => !this.#underWay);
  }

  /** The one place where an error becomes HTTP, in the form of the protocol that was spoken. */
  readonly #handleErrors: Middleware = async (ctx, next) => {
    const { req: request, res: response } = ctx;
    this.#underWay++;
    response.once('close', () => this.#underWay--);
    try {
      if (this.#isRefusing) throw shuttingDown();
      await next();
    } catch (thrown) {
      const error = BridgeError.from(thrown);
      ctx.respond = false;
      // Every client sends a request again whose connection was dropped, and the next process has its answer.
      if (error.code === 'shutting_down') return void response.destroy();
      if (error.code === 'cancelled') return this.log.info('A client went away before its answer');
      if (ctx.method !== 'HEAD' && ctx.path !== '/favicon.ico') logFailure(this.log, 'A request failed', thrown);
      if (response.headersSent) return void response.end();
      const protocol =
        this.protocols.find(({ path, otherPath }) => ctx.path.startsWith(path) || ctx.path === otherPath) ??
        chatCompletions;
      const { status, body } = protocol.refuse(error, callerOf(request.headers));
      response.writeHead(status, {
        'content-type': `${typeof body === 'string' ? 'text/plain' : 'application/json'}; charset=utf-8`,
        ...(!invitesRetry(status) && { 'x-should-retry': 'false' }),
        ...(status === 429 && { 'retry-after': String(Math.ceil(error.retryAfterMs / SECOND) || 5) }),
      });
      response.end(typeof body === 'string' ? body : JSON.stringify(body));
    }
  };
}
