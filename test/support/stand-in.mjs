// A scripted stand-in for Hyperagent, as docs/hyperagent-api.md describes it. No model is involved.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { startServer } from './http-server.mjs';
import { OfficialServer } from './official-stand-in.mjs';

export const SESSION_COOKIE = '__Host-hyperagent_session';

/** Steps of a script that cut the stream. After LOSE_LINK the turn goes on unheard. */
export const RESET = Symbol('reset');
export const END_EARLY = Symbol('end early');
export const LOSE_LINK = Symbol('lose link');

export const newId = (prefix) => `${prefix}${randomUUID().replaceAll('-', '')}`;

export class StandIn {
  session = newId('session-');
  userId = 'user';
  threads = new Map();
  /** The billed turns, and all calls. */
  turns = [];
  calls = [];
  uploads = new Map();
  keepsHistory = true;
  chunkChars = 5;
  /** Plays the model: gives a string, or an (async) iterable of strings, frames, Buffers and the symbols above. */
  script = () => 'OK';
  /** Answers a call in the stand-in's place by giving true. */
  override = () => false;

  static async start() {
    const standIn = new StandIn();
    const { url, close } = await startServer((call) => standIn.#handle(call));
    return Object.assign(standIn, { url, close, official: new OfficialServer(standIn, url) });
  }

  get liveThreads() {
    return [...this.threads.values()].filter((thread) => !thread.isArchived);
  }

  get counts() {
    return { threads: new Set(this.turns.map(({ thread }) => thread)).size, turns: this.turns.length };
  }

  addThread(fields = {}) {
    const thread = { id: newId('t'), messages: [], ...fields };
    this.threads.set(thread.id, thread);
    return thread;
  }

  beginTurn(thread, content, body) {
    thread.tag ??= /<local-call-(\w+)>/.exec(content)?.[1];
    const { tag } = thread;
    const call = (name, args = {}, texts = {}) => {
      const blocks = Object.entries(texts).map(
        ([key, text]) => `<text-${tag} name="${key}">\n${text}\n</text-${tag}>\n`,
      );
      return `<local-call-${tag}>\n${JSON.stringify({ name: `local_${name}`, arguments: args })}\n${blocks.join('')}</local-call-${tag}>\n`;
    };
    const turn = { thread, content, body, tag, call, number: this.turns.length, isFirst: !thread.messages.length };
    if (this.keepsHistory) this.turns.push(turn);
    this.addMessage(thread, 'user', content);
    thread.turn = turn;
    return turn;
  }

  addMessage(thread, role, content) {
    thread.messages.push({
      id: newId('m'),
      role,
      content: this.keepsHistory || content.length < 20_000 ? content : '',
    });
  }

  async *steps(turn) {
    const result = await this.script(turn);
    yield* typeof result === 'string' ? [result] : result;
  }

  uploadSlot() {
    const fileId = newId('f');
    return { fileId, uploadUrl: `${this.url}/storage/${fileId}` };
  }

  async #handle(call) {
    if (this.keepsHistory) this.calls.push(call);
    if ((await this.override(call)) || (await this.official.handle(call))) return;
    const { method, path, headers, body, send } = call;
    if (method === 'PUT') return this.uploads.set(path.split('/').pop(), call) && send(200);
    if (!headers.cookie?.split('; ').includes(`${SESSION_COOKIE}=${this.session}`))
      return send(401, { error: 'Unauthorized' });
    if (path === '/api/auth/me') return send(200, { userId: this.userId, email: 'user@example.com' });
    if (path === '/api/settings/billing/usage')
      return send(200, { creditData: { creditBlocks: [{ remainingUsd: 42.5, expiryDate: '2999-01-01' }] } });
    if (path === '/api/uploads') return send(200, this.uploadSlot());
    if (path === '/api/threads') return send(200, { id: this.addThread({ ...body, owner: this.userId }).id });
    const [, , , id, action = method] = path.split('/');
    const thread = this.threads.get(id);
    if (thread?.owner && thread.owner !== this.userId) return send(404, { error: 'Not found' });
    if (!thread) return send(404, { error: 'Not found' });
    const actions = {
      PATCH: () => Object.assign(thread, body) && send(200),
      DELETE: () => this.threads.delete(id) && send(200),
      chat: () =>
        thread.turn
          ? send(409, { error: 'Busy' })
          : this.#chat(this.beginTurn(thread, body.content, body), call.response),
      interrupt: () => {
        if (thread.turn) thread.turn.interrupted = true;
        thread.turn = undefined;
        send(200);
      },
      messages: () =>
        send(200, {
          messages: thread.messages.slice(-call.query.get('limit')).map(({ role, content }) => ({ role, content })),
        }),
      usage: () => {
        const totals = { total_cost_usd: thread.messages.length / 4 };
        send(200, { calculating: false, lastCapture: { input_tokens: 900, output_tokens: 70 }, totals });
      },
    };
    return actions[action]();
  }

  async #chat(turn, response) {
    const { thread } = turn;
    const gone = once(response, 'close');
    const frame = (value) => response.write(`data: ${JSON.stringify(value)}\n\n`) || response.destroyed;
    const drained = () => new Promise((resolve) => gone.then(resolve, response.once('drain', resolve)));
    thread.sessionId ??= newId('s');
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    frame({ type: 'thread_runtime_latched', modelId: thread.modelId, runtimeId: thread.runtimeId });
    frame({ type: 'session_start', sessionId: thread.sessionId, content: 'Starting' });
    let answer = '';
    for await (const step of this.steps(turn)) {
      if (turn.interrupted) return response.end();
      if (typeof step === 'symbol') {
        await new Promise((resolve) => response.write(':\n\n', resolve));
        if (step === END_EARLY) response.end();
        else response.destroy();
        if (step === LOSE_LINK) continue;
        thread.turn = undefined;
        return;
      }
      if (Buffer.isBuffer(step)) response.write(step);
      else if (typeof step === 'object') frame(step);
      else {
        answer += step;
        for (let at = 0; at < step.length; at += this.chunkChars) {
          if (!frame({ type: 'text', content: step.slice(at, at + this.chunkChars) })) await drained();
        }
      }
    }
    if (turn.interrupted) return response.end();
    this.addMessage(thread, 'assistant', answer);
    thread.turn = undefined;
    frame({ type: 'session_end', content: 'Finished' });
    response.end('data: [DONE]\n\n');
  }
}
