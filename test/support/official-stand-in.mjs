// The stand-in's OAuth and MCP side. A refresh token that is used twice revokes the sign-in.
import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

export class OfficialServer {
  agents = [
    { id: 'mail', name: 'Mail', executionMode: 'auto' },
    { id: 'fable', name: 'FABLE 5', executionMode: 'auto' },
    { id: 'sol', name: 'gpt-5.6-sol', executionMode: 'auto' },
  ];
  tools = [{ name: 'list_agents', inputSchema: { type: 'object' } }];
  accessTokens = new Set();
  revoked = false;
  /** Laid over the OAuth server's description, and over the query that the browser comes back with. */
  metadata = {};
  answer = {};
  startMs = 300;
  /** The query of the last authorisation request. */
  asked;
  #refreshToken;

  constructor(standIn, url) {
    this.standIn = standIn;
    this.url = url;
  }

  async handle(call) {
    const { url } = this;
    const { path, send, body, query } = call;
    if (path === '/.well-known/oauth-protected-resource') {
      return send(200, {
        resource: `${url}/api/mcp`,
        authorization_servers: [url],
        scopes_supported: ['approvals:write'],
      });
    }
    if (path === '/.well-known/oauth-authorization-server') {
      const endpoints = {
        authorization_endpoint: 'authorize',
        token_endpoint: 'token',
        registration_endpoint: 'register',
      };
      const urls = Object.entries(endpoints).map(([key, name]) => [key, `${url}/api/oauth/${name}`]);
      return send(200, {
        issuer: url,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
        ...Object.fromEntries(urls),
        ...this.metadata,
      });
    }
    if (path.startsWith('/.well-known/')) return send(404);
    if (path === '/api/oauth/register') return send(201, { ...body, client_id: randomUUID() });
    if (path === '/api/oauth/authorize') {
      this.asked = query;
      return send(
        302,
        {},
        {
          location: `${query.get('redirect_uri')}?${new URLSearchParams({ code: 'the-code', state: query.get('state'), ...this.answer })}`,
        },
      );
    }
    if (path === '/api/oauth/token') return this.#token(new URLSearchParams(call.raw.toString()), send);
    return path === '/api/mcp' && this.#rpc(call);
  }

  async #token(form, send) {
    if (form.get('grant_type') === 'refresh_token') this.revoked ||= form.get('refresh_token') !== this.#refreshToken;
    else
      this.revoked =
        createHash('sha256').update(form.get('code_verifier')).digest('base64url') !== this.asked.get('code_challenge');
    if (this.revoked || form.get('resource') !== `${this.url}/api/mcp`) return send(400, { error: 'invalid_grant' });
    this.#refreshToken = `refresh-${randomUUID()}`;
    const tokens = { access_token: `access-${randomUUID()}`, refresh_token: this.#refreshToken };
    this.accessTokens.add(tokens.access_token);
    await sleep(30);
    return send(200, { ...tokens, token_type: 'Bearer', expires_in: 900 });
  }

  #rpc({ headers, body: { id, method, params }, send }) {
    if (this.revoked || !this.accessTokens.has(headers.authorization?.replace('Bearer ', ''))) return send(401);
    if (id === undefined) return send(202, '');
    const answer = (fields) => send(200, { jsonrpc: '2.0', id, ...fields });
    if (method === 'initialize') {
      return answer({
        result: { ...params, capabilities: { tools: {} }, serverInfo: { name: 'stand-in', version: '0' } },
      });
    }
    if (method === 'tools/list') return answer({ result: { tools: this.tools } });
    if (params.name === 'broken') return answer({ error: { code: -32602, message: 'No such tool' } });
    const value = this.#run(params.name, params.arguments);
    return answer({
      result: {
        content: [{ type: 'text', text: value ? JSON.stringify(value) : 'Thread not found' }],
        isError: !value,
      },
    });
  }

  #run(name, args) {
    const { standIn } = this;
    if (name === 'list_agents') return { agents: this.agents };
    if (name === 'create_attachment_upload')
      return { ...standIn.uploadSlot(), requiredHeaders: { 'x-required': 'yes' } };
    const thread =
      name === 'create_thread'
        ? standIn.addThread({ agentId: args.agentId, name: args.namingHint })
        : standIn.threads.get(args.threadId);
    if (!thread) return undefined;
    if (name === 'get_thread') {
      return {
        messages: thread.messages.slice(-args.messageLimit),
        isRunning: !!thread.turn,
        awaitingApproval: thread.awaitingApproval,
      };
    }
    void this.#turn(thread, args);
    return { threadId: thread.id };
  }

  /** The turn begins late, so the first look finds a thread at rest that ends with the old answer. */
  async #turn(thread, args) {
    await sleep(this.startMs);
    let answer = '';
    for await (const step of this.standIn.steps(this.standIn.beginTurn(thread, args.message, args))) {
      if (typeof step === 'string') answer += step;
      else if (step.type === 'tool_start') this.standIn.addMessage(thread, 'assistant', '[1 tool call]');
    }
    this.standIn.addMessage(thread, 'assistant', answer);
    thread.turn = undefined;
  }
}
