import fs from 'node:fs';
import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect } from 'vitest';
import { cookieRow, eventually, latch, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const MIRROR = { HYPERAGENT_MCP_TOOLS: 'chat,official' };
const isTool = (name) => (call) => call.body.params?.name === name;

describe.concurrent('signing in', () => {
  test('takes a pasted address, ignores a foreign state, asks for no approval scope, and logout forgets', async ({
    rig,
    standIn,
  }) => {
    const login = rig.start(['login', '--no-browser']);
    const link = await eventually(() => /^http\S+$/m.exec(login.out)?.[0]);
    const back = (await fetch(link, { redirect: 'manual' })).headers.get('location');
    expect((await fetch(back.replace('state=', 'state=x'))).status).toBe(400);
    login.stdin.write(`${back.replace('state=', 'state=x')}\n ${back} \n`);
    expect(await login.ended).toBe(0);
    expect(login.all).toMatch(/state differs.*bare agent.*can't be interrupted/s);
    expect(standIn.official.asked.get('scope')).toBe('threads:read threads:write offline_access');
    const file = `${rig.stateDir}/sign-in.json`;
    expect([fs.statSync(file).mode & 0o777, rig.read(file).includes('access-')]).toEqual([0o600, false]);
    await rig.run(['logout']);
    expect(fs.existsSync(file)).toBe(false);
  });

  test('a chosen agent is used and outlasts a new login, and none is ever guessed', async ({ rig, standIn }) => {
    fs.rmSync(rig.cookies);
    expect((await rig.login(['--agent', 'fable-5=nobody'])).status).toBe(1);
    expect((await rig.login(['--agent', 'fable-5=Mail', '--agent', 'gpt-5.6-sol=fable'])).status).toBe(0);
    await rig.login();
    await rig.serveQuickly();
    await rig.ask('Hi');
    await rig.ask('Hi', { model: 'gpt-5.6-sol' });
    standIn.official.agents.shift();
    expect((await rig.ask('Hi')).error.message).toMatch(/agent.*is gone/);
    expect(standIn.turns.map(({ thread }) => thread.agentId)).toEqual(['mail', 'fable']);
  });

  test('a network fault keeps the sign-in, and a revocation says to log in again', async ({ rig, standIn }) => {
    await rig.use('official');
    await rig.serveQuickly();
    standIn.override = ({ path, send }) => path.endsWith('/token') && send(503);
    expect((await rig.ask('Hi')).error.status).toBe(503);
    standIn.override = () => false;
    expect((await rig.ask('Hi')).text).toBe('OK');
    standIn.official.revoked = true;
    expect((await rig.ask('Hi')).error).toMatchObject({
      status: 401,
      message: expect.stringContaining('hyperagent-svc login'),
    });
  });

  test('processes that refresh at once stay signed in', async ({ rig, standIn }) => {
    await rig.use('official');
    const hosts = await Promise.all([1, 2, 3].map(() => rig.mcp(MIRROR)));
    for (let round = 0; round < 3; round++) {
      standIn.official.accessTokens.clear();
      const results = await Promise.all(
        [...hosts, ...hosts].map(({ client }) => client.callTool({ name: 'list_agents' })),
      );
      expect(results.filter(({ isError }) => isError)).toEqual([]);
    }
  });

  test('a new refresh token that cannot be saved yet is not thrown away', async ({ rig, standIn }) => {
    await rig.use('official');
    const { client } = await rig.mcp(MIRROR);
    const refreshAndCall = () => standIn.official.accessTokens.clear() ?? client.callTool({ name: 'list_agents' });
    const file = `${rig.stateDir}/sign-in.json`;
    const saved = rig.read(file);
    // No file can be renamed over a folder.
    standIn.override = ({ path }) => path.endsWith('/token') && (fs.rmSync(file) ?? fs.mkdirSync(file));
    await refreshAndCall();
    standIn.override = () => false;
    fs.rmdirSync(file);
    rig.write(file, saved);
    expect((await refreshAndCall()).isError).toBeFalsy();
    expect(standIn.official.revoked).toBe(false);
  });

  test('a sign-in for another base URL is not used', async ({ rig }) => {
    await rig.use('official');
    const calls = [];
    const { url } = await rig.server((call) => calls.push(call) && call.send(500));
    await rig.serveHere({ HYPERAGENT_BASE_URL: url, HYPERAGENT_ROUTE: 'official' });
    expect([(await rig.ask('Hi')).error.code, calls]).toEqual(['not_signed_in', []]);
  });
});

describe.concurrent('routes', () => {
  test('auto moves to the sign-in and back, says so, and keeps each thread on its route', async ({ rig, standIn }) => {
    await rig.signIn();
    const service = await rig.serveQuickly();
    const history = [user('one'), (await rig.ask('one')).message, user('two')];
    standIn.session = 'renewed-session';
    history.push((await rig.ask(history)).message, user('three'));
    expect((await rig.json(['status'])).route).toBe('official');
    rig.write(rig.cookies, cookieRow(standIn.session));
    await eventually(async () => (await rig.health()).route === 'session');
    await rig.ask(history);
    await rig.ask('new');
    expect(standIn.turns.map(({ thread, isFirst }) => [thread.agentId, isFirst])).toEqual([
      [undefined, true],
      ['fable', true],
      ['fable', false],
      [undefined, true],
    ]);
    expect(service.logged.join()).toMatch(/take the official route\.[^,]*expired.*take the session route/s);
  });

  test('with only a sign-in, the log does not say that cookies work', async ({ rig }) => {
    await rig.use('official');
    const { logged } = await rig.serveQuickly();
    await rig.ask('Hi');
    expect(logged).toContain('New threads now take the official route. There is no cookie file.');
  });

  test("a route that refused a browser's thread does not bind it", async ({ rig, standIn }) => {
    standIn.session = 'renewed-session';
    standIn.override = ({ path, send }) => path.endsWith('/messages') && send(404);
    const host = await rig.mcpHere({}, 'serveQuickly');
    const args = { model: 'fable-5', prompt: 'Hi', thread_id: standIn.addThread().id };
    expect((await host.call('chat', args)).failure).toContain('expired');
    await rig.signIn();
    expect((await host.call('chat', args)).response).toBe('OK');
  });

  test.for([
    ['a 502', (send) => send(502, '<html>', { 'content-type': 'text/html' })],
    ['a web page', (send) => send(200, '<html>', { 'content-type': 'text/html' })],
  ])(
    'a message that got %s may have been taken, and never moves to the other route',
    async ([, reply], { rig, standIn }) => {
      await rig.signIn();
      standIn.override = ({ path, send }) => path.endsWith('/chat') && reply(send);
      await rig.serveQuickly();
      expect((await rig.ask('Hi')).error.status).toBeOneOf([403, 400]);
      expect(standIn.calls.filter(isTool('create_thread'))).toEqual([]);
    },
  );

  test("a lost thread id fails the run under the run's own name, and nothing is sent again", async ({
    rig,
    standIn,
  }) => {
    await rig.use('official');
    standIn.override = (call) => isTool('create_thread')(call) && call.response.destroy();
    const host = await rig.mcpHere();
    const { run_id } = await host.call('run_start', { model: 'fable-5', prompt: 'Hi' });
    expect(await host.finished(run_id)).toMatchObject({ state: 'failed', error: expect.stringContaining(run_id) });
    expect(standIn.calls.filter(isTool('create_thread')).map(({ body }) => body.params.arguments.namingHint)).toEqual([
      `hyperagent-svc ${run_id}`,
    ]);
  });

  test('polling outlasts faults, and a thread that awaits approval is reported', async ({ rig, standIn }) => {
    await rig.use('official');
    let faults = 6;
    const refusal = ({ body: { id } }) => ({ jsonrpc: '2.0', id, error: { code: -32603, message: 'Oops' } });
    standIn.override = (call) =>
      isTool('get_thread')(call) && faults-- > 0 && call.send(faults ? 502 : 200, refusal(call));
    standIn.script = () => [...Array(205).fill({ type: 'tool_start' }), 'OK'];
    await rig.serveQuickly();
    expect((await rig.ask('Hi')).text).toBe('OK');
    standIn.script = ({ thread }) => Object.assign(thread, { awaitingApproval: true }) && latch();
    expect((await rig.ask('Hi', { stream: false })).error).toMatchObject({ status: 400, code: 'awaiting_approval' });
  });
});

describe.concurrent('the catalog', () => {
  test('passes tools, results and errors through, but no odd tool and none that would shadow ours', async ({
    rig,
    standIn,
  }) => {
    await rig.use('official');
    const inputSchema = { type: 'object', properties: { n: { oneOf: [{ const: 1 }] } } };
    standIn.official.tools.push(
      { name: 'hyperagent_run_get', inputSchema },
      { name: 'odd', inputSchema: 5 },
      { name: 'broken', inputSchema },
    );
    const { client } = await rig.mcp(MIRROR);
    const tools = await eventually(
      async () => (await client.listTools()).tools.slice(2)[0] && (await client.listTools()).tools,
    );
    expect(tools.map(({ name }) => name)).toEqual(['hyperagent_models', 'hyperagent_chat', 'list_agents', 'broken']);
    expect(tools[3].inputSchema).toEqual(inputSchema);
    expect(await client.callTool({ name: 'get_thread', arguments: {} })).toEqual({
      content: [{ type: 'text', text: 'Thread not found' }],
      isError: true,
    });
    await expect(client.callTool({ name: 'broken' })).rejects.toThrow(/^MCP error -32602: No such tool$/);
  });

  test('books a tool that starts a turn, and refuses it at the cap', async ({ rig, standIn }) => {
    await rig.use('official');
    const { client } = await rig.mcpHere({ ...MIRROR, HYPERAGENT_DAILY_TURNS: '1' });
    const create = () => client.callTool({ name: 'create_thread', arguments: { agentId: 'fable', message: 'Hi' } });
    expect((await create()).isError).toBeFalsy();
    expect((await create()).content[0].text).toContain('daily cap');
    expect(standIn.calls.filter(isTool('create_thread'))).toHaveLength(1);
  });

  test('a silent upstream gives the last catalog, and a later change is announced', async ({ rig, standIn }) => {
    await rig.use('official');
    const first = await rig.mcp(MIRROR);
    await eventually(async () => (await first.client.listTools()).tools.length === 3);
    const awake = latch();
    standIn.override = ({ body }) => body.method === 'tools/list' && awake;
    standIn.official.tools.push({ name: 'brand_new', inputSchema: { type: 'object' } });
    const { client, tools } = await rig.mcp(MIRROR);
    expect(tools.at(-1).name).toBe('list_agents');
    const announced = latch();
    client.setNotificationHandler(ToolListChangedNotificationSchema, announced.release);
    awake.release(false);
    await announced;
    expect((await client.listTools()).tools.at(-1).name).toBe('brand_new');
  });
});

describe.concurrent('login', () => {
  const calledFor = (standIn, name) => standIn.calls.find(({ path }) => path === `/api/oauth/${name}`);

  test.for([
    [{ issuer: 'http://127.0.0.1:1' }, /another issuer/],
    [{ code_challenge_methods_supported: undefined }, /S256/],
  ])('registers with no server whose description has %j', async ([metadata, words], { rig, standIn }) => {
    standIn.official.metadata = metadata;
    expect((await rig.run(['login', '--no-browser'])).all).toMatch(words);
    expect(calledFor(standIn, 'register')).toBeUndefined();
  });

  test.for([
    [{ iss: 'http://127.0.0.1:1' }, /another issuer/],
    [{}, /no issuer/],
  ])('redeems no code that comes back with %j', async ([answer, words], { rig, standIn }) => {
    Object.assign(standIn.official, { answer, metadata: { authorization_response_iss_parameter_supported: true } });
    expect((await rig.login()).all).toMatch(words);
    expect(calledFor(standIn, 'token')).toBeUndefined();
  });

  test('registers as a native application, and takes its own issuer', async ({ rig, standIn }) => {
    standIn.official.answer = { iss: standIn.url };
    expect((await rig.login()).status).toBe(0);
    expect(calledFor(standIn, 'register').body.application_type).toBe('native');
  });
});
