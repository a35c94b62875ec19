// A scripted stand-in for Hyperagent, as docs/hyperagent-api.md describes it. No model is involved.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { startServer } from './http-server.mjs';
import { OfficialServer } from './official-stand-in.mjs';

export const SESSION_COOKIE = '__Host-hyperagent_session';

/** Steps of a script that cut the stream. After LOSE_LINK the turn goes on, and after the others it has failed. */
export const RESET = Symbol('reset');
export const END_EARLY = Symbol('end early');
export const LOSE_LINK = Symbol('lose link');

export const newId = (prefix) => `${prefix}${randomUUID().replaceAll('-', '')}`;

/**
 * What only one public client reports of Hyperagent, as that client reports it. A test turns each off or changes it,
 * since the product has to be right either way.
 */
export const FACTS = {
  // Calls that exist.
  status: true,
  thread: true,
  messages: true,
  interrupt: true,
  delete: true,
  usage: true,
  credit: true,
  uploads: true,
  // Fields that a thread takes.
  source: true,
  runtimeId: true,
  integrationMode: true,
  fastMode: true,
  systemPrompt: true,
  isArchived: true,
  toolSettings: true,
  enableKnowledgeDiscovery: true,
  enableMemorySuggestions: true,
  enableSkillSuggestions: true,
  enablePromptSuggestions: true,
  // Frames and fields that come back.
  latchedFrame: true,
  sessionFrame: true,
  pings: true,
  calculating: true,
  cacheCounts: true,
  /** Otherwise a search brings no frame. */
  search: true,
  /** Otherwise the search tool is `WebSearch`. */
  exaNames: true,
  /** Otherwise `searchMode` can have any value. */
  checksSearchMode: true,
  /** Otherwise a thread doesn't tell its switches. */
  showsSwitches: true,
  /** Otherwise the model is spelled with a vendor and a date. */
  echoesModel: true,
  /** Otherwise the answer is one JSON object. */
  streams: true,
  /** Otherwise a busy thread answers 409. */
  queues: true,
  /** Otherwise an answer shows in `messages` only when it is whole. */
  showsPartial: true,
  /** Otherwise a missing thread is a 400. */
  missingIs404: true,
};

export class StandIn {
  facts = { ...FACTS };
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
    Object.assign(thread, { turn, hasFailed: false });
    thread.turnCount = (thread.turnCount ?? 0) + 1;
    return turn;
  }

  addMessage(thread, role, content) {
    thread.messages.push({ id: newId('m'), role, content: this.#kept(content) });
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
    const { facts } = this;
    if (method === 'PUT') return this.uploads.set(path.split('/').pop(), call) && send(200);
    if (!headers.cookie?.split('; ').includes(`${SESSION_COOKIE}=${this.session}`))
      return send(401, { error: 'Unauthorized' });
    const stranger = !path.endsWith('/chat') && Object.keys(body).find((field) => facts[field] === false);
    if (stranger) return send(400, { error: `Unknown field ${stranger}` });
    if (path === '/api/auth/me') return send(200, { userId: this.userId, email: 'user@example.com' });
    if (path === '/api/settings/billing/usage' && facts.credit)
      return send(200, { creditData: { creditBlocks: [{ remainingUsd: 42.5, expiryDate: '2999-01-01' }] } });
    if (path === '/api/uploads' && facts.uploads) return send(200, this.uploadSlot());
    if (path === '/api/threads') return send(200, { id: this.addThread({ ...body, owner: this.userId }).id });
    const [, , , id, action = { GET: 'thread' }[method] ?? method.toLowerCase()] = path.split('/');
    const thread = this.threads.get(id);
    if (facts[action] === false) return send(404, { error: 'No such route' });
    if (!thread || (thread.owner && thread.owner !== this.userId))
      return send(facts.missingIs404 ? 404 : 400, { error: 'Not found' });
    return this.#threadActions(thread, call)[action]();
  }

  #threadActions(thread, { body, query, send, response }) {
    const { facts } = this;
    const count = thread.turnCount ?? 0;
    const time = (step) => (step > 0 ? new Date(1.8e12 + step).toISOString() : null);
    return {
      patch: () => Object.assign(thread, body) && send(200),
      delete: () => this.threads.delete(thread.id) && send(200),
      thread: () => {
        const switches = Object.entries(thread).filter(
          ([key]) => facts.showsSwitches && /^enable|^toolSettings/.test(key),
        );
        send(200, {
          modelId: thread.modelId,
          lastMessageIsError: thread.hasFailed ?? false,
          ...Object.fromEntries(switches),
        });
      },
      status: () =>
        send(200, {
          lastEnqueuedAt: time(2 * count - 1),
          turnCompleteAt: time(2 * (thread.turn ? count - 1 : count)),
          pendingQueue: Array(thread.queued ?? 0).fill({}),
          runningTurnSource: count ? 'chat' : null,
        }),
      chat: async () => {
        if (facts.checksSearchMode && !['native', 'exa', undefined].includes(body.searchMode))
          return send(400, { error: 'Bad searchMode' });
        if (thread.turn && !facts.queues) return send(409, { error: 'Busy' });
        if (facts.streams) response.writeHead(200, { 'content-type': 'text/event-stream' });
        thread.queued = (thread.queued ?? 0) + 1;
        for (; thread.turn && this.threads.has(thread.id); await sleep(20, 0, { ref: false })) response.flushHeaders();
        thread.queued--;
        const turn = this.beginTurn(thread, body.content, body);
        return facts.streams ? this.#stream(turn, response) : this.#answerAtOnce(turn, send);
      },
      interrupt: () => {
        if (thread.turn) thread.turn.interrupted = true;
        thread.turn = undefined;
        send(200);
      },
      messages: () =>
        send(200, {
          messages: thread.messages.slice(-query.get('limit')).map(({ role, content }) => ({ role, content })),
        }),
      usage: () => {
        const ended = thread.turn ? count - 1 : count;
        const cache = facts.cacheCounts && { cache_read_tokens: 600, cache_create_tokens: 200 };
        const counts = { input_tokens: cache ? 100 : 900, output_tokens: 69 + ended, ...cache };
        const totals = { total_cost_usd: count / 2 };
        send(200, { ...(facts.calculating && { calculating: false }), lastCapture: ended ? counts : null, totals });
      },
    };
  }

  #kept(content) {
    return this.keepsHistory || content.length < 20_000 ? content : '';
  }

  async #answerAtOnce(turn, send) {
    let content = '';
    for await (const step of this.steps(turn)) content += step;
    this.addMessage(turn.thread, 'assistant', content);
    turn.thread.turn = undefined;
    send(200, { content });
  }

  async #stream(turn, response) {
    const { thread } = turn;
    const { facts } = this;
    const gone = once(response, 'close');
    const frame = (value) => response.write(`data: ${JSON.stringify(value)}\n\n`) || response.destroyed;
    const drained = () => new Promise((resolve) => gone.then(resolve, response.once('drain', resolve)));
    const modelId = facts.echoesModel ? thread.modelId : `vendor/${thread.modelId.split('/').pop()}-20260901`;
    thread.sessionId ??= newId('s');
    response.flushHeaders();
    if (facts.latchedFrame) frame({ type: 'thread_runtime_latched', modelId, runtimeId: thread.runtimeId });
    if (facts.sessionFrame) frame({ type: 'session_start', sessionId: thread.sessionId, content: 'Starting' });
    if (facts.pings) frame({ type: 'ping', content: 'Still here' });
    let answer = '';
    const stored = { id: newId('m'), role: 'assistant' };
    const store = () => {
      if (stored.content === undefined) thread.messages.push(stored);
      stored.content = this.#kept(answer);
    };
    for await (const step of this.steps(turn)) {
      if (turn.interrupted) return response.end();
      if (typeof step === 'symbol') {
        await new Promise((resolve) => response.write(':\n\n', resolve));
        if (step === END_EARLY) response.end();
        else response.destroy();
        if (step === LOSE_LINK) continue;
        Object.assign(thread, { turn: undefined, hasFailed: true });
        return;
      }
      if (Buffer.isBuffer(step)) response.write(step);
      else if (typeof step === 'object') {
        thread.hasFailed ||= step.type === 'error';
        if (step.toolName !== 'mcp__t__ExaSearch') frame(step);
        else if (facts.search) frame({ ...step, toolName: facts.exaNames ? step.toolName : 'WebSearch' });
      } else {
        answer += step;
        if (facts.showsPartial) store();
        for (let at = 0; at < step.length; at += this.chunkChars) {
          if (!frame({ type: 'text', content: step.slice(at, at + this.chunkChars) })) await drained();
        }
      }
    }
    if (turn.interrupted) return response.end();
    store();
    thread.turn = undefined;
    frame({ type: 'session_end', content: 'Finished' });
    response.end('data: [DONE]\n\n');
  }
}
