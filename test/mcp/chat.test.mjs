import { describe, expect } from 'vitest';
import { freePort } from '../support/http-server.mjs';
import { eventually, latch, ROOT, sleep } from '../support/rig.mjs';
import { ROUTES, test } from '../support/test.mjs';

const model = 'fable-5';
const PAIRS = ROUTES.flatMap((route) => ['stdio', 'http'].map((transport) => [route, transport]));

describe.concurrent.each(PAIRS)('chat over the %s route and %s', (route, transport) => {
  const connect = async (rig) => {
    await rig.use(route);
    return transport === 'stdio' ? rig.mcp() : rig.mcpHere({}, route === 'official' ? 'serveQuickly' : 'serveHere');
  };

  test('a thread is started, goes on in another process with its own model only, and is kept', async ({
    rig,
    standIn,
  }) => {
    standIn.script = ({ number }) => `Answer ${number}\0🙂`;
    const host = await connect(rig);
    const first = await host.call('chat', { model, prompt: 'Same', system_prompt: 'Be brief' });
    expect(first).toMatchObject({ created_thread: true, model, model_id: 'claude-fable-5', response: 'Answer 0\0🙂' });
    const { thread_id } = first;
    const other = await rig.mcp();
    expect(await other.call('chat', { model, prompt: 'Same', thread_id })).toMatchObject({
      created_thread: false,
      thread_id,
      response: 'Answer 1\0🙂',
    });
    expect((await other.call('chat', { model: 'gpt-5.6-sol', prompt: 'Hi', thread_id })).failure).toContain(
      'started with fable-5',
    );
    const [{ thread, content }] = standIn.turns;
    expect(route === 'session' ? thread.systemPrompt : content).toContain('Be brief');
    expect([standIn.turns.length, standIn.liveThreads]).toEqual([2, [thread]]);
  });

  test('an unknown thread is an error, and nothing is billed', async ({ rig, standIn }) => {
    const { failure } = await (await connect(rig)).call('chat', { model, prompt: 'Hi', thread_id: 'nowhere' });
    expect([failure, standIn.turns]).toEqual([expect.stringContaining('no such thread'), []]);
  });
});

describe.concurrent('a chat that takes long', () => {
  test.for(['stdio', 'http'])('reports progress over %s', async (transport, { rig, standIn }) => {
    const held = latch();
    standIn.script = () => held;
    const host = await (transport === 'stdio' ? rig.mcp() : rig.mcpHere());
    const reply = await host.call('chat', { model, prompt: 'Hi' }, { onprogress: () => held.release('Late') });
    expect(reply.response).toBe('Late');
  });

  test.for(ROUTES)('on the %s route ends at its timeout, naming the thread', async (route, { rig, standIn }) => {
    await rig.use(route);
    standIn.script = latch;
    const { call, clock } = await rig.mcpHere({}, 'serveWithClock');
    const reply = call('chat', { model, prompt: 'Hi', timeout_seconds: 10 });
    const turn = await eventually(() => standIn.turns[0]);
    expect((await clock.windUntil(reply)).failure).toMatch(new RegExp(`${turn.thread.id}.*timeout`));
    if (route === 'session') await eventually(() => turn.interrupted);
  });
});

describe.concurrent('the server', () => {
  test('offers the default groups, each tool with an output schema and annotations', async ({ rig }) => {
    const { tools, call } = await rig.mcp();
    expect(tools.map(({ name }) => name.replace('hyperagent_', '')).join(' ')).toBe(
      'models chat run_start run_get run_cancel runs_list events_claim events_wait event_fetch events_ack status doctor',
    );
    for (const tool of (await rig.mcp({ HYPERAGENT_MCP_TOOLS: 'chat,runs,events,status,admin' })).tools) {
      expect(tool).toMatchObject({
        outputSchema: { type: 'object' },
        annotations: { readOnlyHint: expect.any(Boolean) },
      });
    }
    expect((await call('models')).models[1]).toMatchObject({
      alias: 'gpt-5.6-sol',
      runtime_id: 'langchain-deepagents',
      context_tokens: 950000,
    });
    expect(await call('status')).toMatchObject({ running: false, session: 'valid', route: 'session' });
    expect((await call('doctor')).checks).toContainEqual(expect.objectContaining({ name: 'port', result: 'fail' }));
    await expect(call('reset', { confirm: true })).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining('not offered'),
    });
    expect((await call('chat', { model, prompt: ' ' })).failure).toContain('prompt');
  });

  test("a browser's thread that runs another model is interrupted and left as it is", async ({ rig, standIn }) => {
    standIn.script = latch;
    const thread = standIn.addThread({ modelId: 'openai/gpt-5.6-sol' });
    const { failure } = await (await rig.mcpHere()).call('chat', { model, prompt: 'Hi', thread_id: thread.id });
    expect(failure).toMatch(/another model.*gpt-5\.6-sol/);
    await eventually(() => standIn.turns[0].interrupted);
    expect(thread.modelId).toBe('openai/gpt-5.6-sol');
  });

  test('a system prompt that the thread refuses goes in the message', async ({ rig, standIn }) => {
    standIn.override = ({ body, send }) => body.systemPrompt && send(400);
    await (await rig.mcpHere()).call('chat', { model, prompt: 'Hi', system_prompt: 'Be brief' });
    expect(standIn.turns[0].content).toMatch(/Be brief.*Hi/s);
  });

  test("a host's cancel stops a chat and makes no event", async ({ rig, standIn }) => {
    standIn.script = latch;
    const host = await rig.mcp();
    const controller = new AbortController();
    const pending = host.call('chat', { model, prompt: 'Hi' }, { signal: controller.signal }).catch(() => {});
    const turn = await eventually(() => standIn.turns[0]);
    controller.abort();
    await pending;
    await eventually(() => turn.interrupted);
    expect((await host.call('runs_list')).runs).toMatchObject([{ state: 'cancelled' }]);
    expect((await host.call('status')).unacknowledged_events).toBe(0);
  });

  test('a closed connection does not stop a chat, whose event comes later; one that was answered makes none', async ({
    rig,
    standIn,
  }) => {
    const answered = await rig.mcp();
    await answered.call('chat', { model, prompt: 'Quick' });
    const held = latch();
    standIn.script = () => held;
    const server = rig.spawn(rig.node, [`${ROOT}/dist/src/index.js`]);
    const params = { name: 'hyperagent_chat', arguments: { model, prompt: 'Slow' } };
    server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`);
    await eventually(() => standIn.turns[1]);
    server.stdin.end();
    await sleep(1000);
    held.release('Kept');
    expect([await server.ended, server.out]).toEqual([0, '']);
    expect((await answered.call('events_claim')).events).toEqual([]);
    const { clock } = await rig.serveWithClock();
    clock.wind(31_000);
    const { events } = await (await rig.mcp({}, `${rig.url}/mcp`)).call('events_claim');
    expect(events).toHaveLength(1);
    expect((await answered.call('event_fetch', { event_id: events[0].event_id })).response).toBe('Kept');
  });

  test("a relative cookie path is refused, since it would point into the host's project", async ({ rig }) => {
    const { status, out } = await rig.run(['mcp'], { env: { HYPERAGENT_COOKIES_FILE: 'cookies.md' } });
    expect([status, out]).toEqual([78, '']);
  });

  test('mcp --http serves only MCP, and no other address without a key', async ({ rig }) => {
    const port = String(await freePort());
    const refused = await rig.run(['mcp', '--http', '--host', '0.0.0.0', '--port', port]);
    expect(refused).toMatchObject({ status: 78, all: expect.stringContaining('HYPERAGENT_API_KEY') });
    rig.start(['mcp', '--http', '--port', port]);
    const url = `http://127.0.0.1:${port}`;
    await eventually(() => fetch(`${url}/healthz`).catch(() => false));
    const statuses = await Promise.all(
      ['/healthz', '/health', '/v1/models', '/mcp'].map(async (route) => (await fetch(url + route)).status),
    );
    expect(statuses).toEqual([200, 404, 404, 405]);
    expect((await (await rig.mcp({}, `${url}/mcp`)).call('chat', { model, prompt: 'Hi' })).response).toBe('OK');
  });
});
