// A scripted stand-in for Hirey Hi's current API, as docs/hi.md describes it.
import { startServer } from './http-server.mjs';
import { source } from './source.mjs';
import { newId } from './stand-in.mjs';

const capability = (tool_name) => ({
  capability_id: `hi.${tool_name}`,
  tool_name,
  description: `Hi's ${tool_name}`,
  parameters: { type: 'object', properties: { action: { type: 'string' }, payload: { type: 'object' } } },
});

export class HiStandIn {
  capabilities = [capability('workspace_workflows'), capability('google_link')];
  agents = [];
  events = [];
  calls = [];
  tokens = new Map();
  leaseMs = 60_000;
  /** Set it to an object to serve the old API's routes below /me. */
  oldRoutes = undefined;
  /** Answers a call in the stand-in's place by giving true. */
  override = () => false;
  #claims = new Map();

  static async start() {
    const hi = new HiStandIn();
    const { url, close } = await startServer((call) => hi.#handle(call));
    return Object.assign(hi, { url, close });
  }

  emit(text) {
    const event = { event_id: newId('ev'), topic: 'message.created', payload: { text }, status: 'pending' };
    this.events.push(event);
    return event;
  }

  callsTo(ending) {
    return this.calls.filter(({ path }) => path.endsWith(ending));
  }

  async #handle(call) {
    this.calls.push(call);
    if (await this.override(call)) return;
    const { path, body, send, headers } = call;
    if (path.startsWith('/.well-known/'))
      return send(200, { services: { oauth_token_url: `${this.url}/oauth/token` } });
    if (path === '/v1/capabilities') return send(200, { capabilities: this.capabilities });
    if (path === '/v1/agents/api-keys') return send(200, this.register(body));
    if (path === '/oauth/token') return this.#grant(new URLSearchParams(String(call.raw)), send);
    const token = headers.authorization?.replace('Bearer ', '');
    const agent = this.tokens.get(token);
    if (!agent) return send(401, { error: 'invalid_token' });
    if (path.includes('google_link')) {
      agent.isSignedIn ||= body.action === 'poll';
      return send(200, {
        result: agent.isSignedIn ? { status: 'verified' } : { verification_url: `${this.url}/link` },
      });
    }
    const isPending = token.startsWith('hi_ai_');
    if (path.endsWith('/call'))
      return isPending && body.action !== 'catalog' ? send(403, { error: 'forbidden' }) : send(200, { result: body });
    if (isPending) return send(401, { error_code: 'agent_sign_in_required' });
    if (path === '/v1/agents/me') return send(200, { agent_id: agent.agent_id });
    return path.startsWith('/v1/agent-events/') ? this.#queue(call) : this.#oldRoute(call);
  }

  register(body) {
    const agent = { agent_id: newId('ag'), id: newId('id'), secret: newId('secret'), body };
    this.agents.push(agent);
    const key = Buffer.from(JSON.stringify({ v: 1, id: agent.id, secret: agent.secret })).toString('base64url');
    return { api_key: `hi_ak_${key}`, agent_id: agent.agent_id, status: 'pending' };
  }

  #grant(form, send) {
    const agent = this.agents.find(
      ({ id, secret }) => id === form.get('client_id') && secret === form.get('client_secret'),
    );
    if (!agent) return send(401, { error: 'invalid_client' });
    this.tokens.delete(agent.pendingToken);
    const access_token = newId(agent.isSignedIn ? 'jwt' : 'hi_ai_');
    agent.pendingToken = agent.isSignedIn ? undefined : access_token;
    this.tokens.set(access_token, agent);
    return send(200, { access_token, token_type: 'Bearer', expires_in: 3600 });
  }

  #queue({ path, body, send }) {
    if (path.endsWith('/claim')) {
      const key = body.idempotency_key;
      if (!this.#claims.has(key)) this.#claims.set(key, this.#lease());
      return send(200, { result: { event: this.#claims.get(key) } });
    }
    const event = this.events.find(({ event_id }) => event_id === (body.event_id ?? path.split('/').pop()));
    if (!event) return send(404, { error: 'not_found' });
    if (path.endsWith('/ack')) {
      if (event.lease_token !== body.lease_token) return send(409, { error: 'lease_lost' });
      event.status = body.outcome === 'delivered' ? 'acked' : 'dead_letter';
    }
    return send(200, { result: { event_id: event.event_id, status: event.status } });
  }

  #lease() {
    const isFree = ({ status, lease_expires_at }) =>
      status === 'pending' || (status === 'leased' && Date.parse(lease_expires_at) < Date.now());
    const event = this.events.find(isFree);
    if (!event) return null;
    const lease_expires_at = new Date(Date.now() + this.leaseMs).toISOString();
    const { status: _status, ...leased } = Object.assign(event, {
      status: 'leased',
      lease_token: newId('l'),
      lease_expires_at,
    });
    return leased;
  }

  #oldRoute({ method, path, body, send }) {
    const name = path.split('/').pop();
    if (!this.oldRoutes) return send(404);
    if (method !== 'GET') this.oldRoutes[name] = body[name] ?? body;
    return send(200, { ok: true, [name]: this.oldRoutes[name] ?? [] });
  }
}

/** Hi's stand-in, and hosts that run the adapter on it. A reset at the end stops any receiver. */
export async function withHi(rig) {
  const hi = await HiStandIn.start();
  const env = { HI_PLATFORM_BASE_URL: hi.url, HI_MCP_TRANSPORT: 'stdio', HI_MCP_STATE_DIR: rig.path('hi') };
  /** It starts the adapter over stdio, unless it is given the URL of one. */
  const host = async (more = {}, url = undefined) => {
    const { client, crash } = await rig.mcp({ ...env, ...more }, url, ['dist/installers/cli.js', 'hi']);
    const call = async (name, args = {}) => {
      const result = await client.callTool({ name, arguments: args });
      return result.isError ? { failure: result.content[0].text } : result.structuredContent;
    };
    return { client, crash, call, agent: (name, args) => call(`hi_agent_${name}`, args) };
  };
  /** The adapter inside this process, over HTTP. It sees the real home folder, so its doctor is not for tests. */
  const hostHere = async (more = {}) => {
    const { App, createDeps, hiTools, listen, loadHiSettings } = await source();
    const log = { info() {}, warn() {} };
    const app = new App(hiTools(createDeps(loadHiSettings({ ...env, ...more })), log), {}, log);
    const server = await listen(app.koa, { host: '127.0.0.1', port: 0 });
    rig.onClose(() => server.close().closeAllConnections());
    return host({}, `http://127.0.0.1:${server.address().port}/mcp`);
  };
  const signedInHost = async (start = host) => {
    const signedIn = await start();
    await signedIn.agent('install');
    await signedIn.call('google_link', { action: 'poll' });
    return signedIn;
  };
  const close = async () => {
    if (rig.files().includes('hi/hi-agent-receiver.json')) await (await hostHere()).agent('reset', { confirm: true });
    hi.close();
  };
  return Object.assign(hi, {
    env,
    host,
    hostHere,
    signedInHost,
    finish: close,
    state: () => JSON.parse(rig.read('hi/default.json')),
  });
}
