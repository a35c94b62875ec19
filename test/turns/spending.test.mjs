import { describe, expect } from 'vitest';
import { eventually, latch, TOOLS as tools, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

// Each turn at the stand-in costs $0.50.
const isUsage = ({ path }) => path.endsWith('/usage') && path.includes('/threads/');
const spent = (rig) => rig.inspect(({ usage }) => usage.totals(7)[0]?.cost_usd);
const untilSpent = (rig, dollars) => eventually(async () => (await spent(rig)) === dollars);

describe.concurrent('the books', () => {
  test('have a row for each turn, newest first, with no text', async ({ rig, standIn }) => {
    const host = await rig.mcpHere();
    const history = [user('confidential'), (await rig.ask('confidential', {}, { userAgent: 'my-tool/1.2' })).message];
    await untilSpent(rig, 0.5);
    standIn.script = ({ number, call }) => (number === 1 ? call('nothing') : 'OK');
    await rig.ask([...history, user('More')], { tools, model: 'fable-5:low' });
    await host.call('chat', { model: 'gpt-5.6-sol', prompt: 'confidential', effort: 'high' });
    const turns = await rig.books();
    expect(turns.slice(-2)).toMatchObject([
      { kind: 'completion', effort: 'low' },
      { kind: 'completion', client: 'my-tool', effort: 'max', outcome: 'completed', cost_usd: 0.5 },
    ]);
    expect(turns.slice(0, 2)).toMatchObject([{ kind: 'chat', client: 'node', effort: 'high' }, { kind: 'repair' }]);
    expect(JSON.stringify(turns)).not.toContain('confidential');
    expect((await rig.run(['usage', '--by', 'client'])).out).toMatch(/^my-tool +1 /m);
  });

  test('say that a message was accepted, and on which thread, before its answer comes', async ({ rig, standIn }) => {
    await rig.use('official');
    standIn.script = latch;
    const { bridge } = await rig.serveWithClock();
    void rig.ask('Hi');
    const { thread } = await eventually(() => standIn.turns[0]);
    await eventually(() => standIn.calls.some(({ body }) => body.params?.name === 'get_thread'));
    expect(bridge.books.lastIn(thread.id)).toMatchObject({ wasAccepted: true });
  });

  test('mark a total that lacks a cost, and book that after a restart', async ({ rig, standIn }) => {
    standIn.override = (call) => isUsage(call) && call.send(200, { calculating: true });
    const service = await rig.serve();
    await rig.ask([user('one'), (await rig.ask('one')).message, user('two')]);
    await service.crash();
    expect((await rig.json(['usage'])).usage).toMatchObject([{ turns: 2, turns_without_cost: 2 }]);
    standIn.override = () => false;
    await rig.serveHere();
    await untilSpent(rig, 1);
    expect((await rig.books())[0].cost_usd).toBe(1);
    expect((await rig.run(['usage', '--turns'])).out).toMatch(/incl/);
  });

  test('do not take a total that has not risen yet for a free turn', async ({ rig, standIn }) => {
    const { clock } = await rig.serveWithClock();
    const history = [user('one'), (await rig.ask('one')).message, user('two')];
    await untilSpent(rig, 0.5);
    standIn.override = (call) => isUsage(call) && call.send(200, { totals: { total_cost_usd: 0.5 } });
    await rig.ask(history);
    expect((await rig.json(['usage'])).usage).toMatchObject([{ turns: 2, turns_without_cost: 1 }]);
    standIn.override = () => false;
    await clock.windUntil(untilSpent(rig, 1));
  });

  test('keep day totals when the rows go, after 90 days', async ({ rig }) => {
    const { clock } = await rig.serveWithClock();
    await rig.ask('Hi');
    await untilSpent(rig, 0.5);
    clock.jump(91 * 86_400_000);
    await eventually(async () => !(await rig.books()).length);
    expect((await rig.json(['usage'])).usage).toMatchObject([{ cost_usd: 0.5 }]);
  });

  test('say that the agent chose the effort on the sign-in route, where a cap counts an assumed price', async ({
    rig,
  }) => {
    await rig.use('official');
    await rig.serveQuickly();
    await rig.run(['budget', '--usd', '0.2']);
    expect([(await rig.ask('Hi')).text, (await rig.ask('Ho')).error.code]).toEqual(['OK', 'budget_reached']);
    expect(await rig.books()).toMatchObject([{ effort: 'agent', route: 'official', cost_usd: null }]);
    for (const command of [['budget'], ['status', '--line']])
      expect((await rig.run(command)).out).toContain('$0.25 of $0.20 ($0.25 assumed)');
  });
});

describe.concurrent('a cap', () => {
  test('is saved for running processes, and the lower source is named', async ({ rig }) => {
    await rig.serveHere({ HYPERAGENT_DAILY_TURNS: '2' });
    await rig.run(['budget', '--turns', '1']);
    await rig.ask('one');
    expect((await rig.ask('two')).error).toMatchObject({
      status: 402,
      message: expect.stringContaining('budget --turns'),
    });
    await rig.run(['budget', '--off']);
    await rig.ask('two');
    expect((await rig.ask('three')).error.message).toContain('HYPERAGENT_DAILY_TURNS');
  });

  test('holds across processes that send at once', async ({ rig, standIn }) => {
    await rig.run(['budget', '--turns', '3']);
    const [, host] = await Promise.all([rig.serveHere(), rig.mcp()]);
    await Promise.all(
      [1, 2, 3, 4].flatMap((number) => [
        rig.ask(`Hi ${number}`),
        host.call('chat', { model: 'fable-5', prompt: 'Hi' }),
      ]),
    );
    expect(standIn.turns).toHaveLength(3);
  });

  test('that is reached makes no thread', async ({ rig, standIn }) => {
    await rig.serveWithClock({ HYPERAGENT_DAILY_TURNS: '1' });
    await rig.ask('one');
    expect((await rig.ask('two')).error.code).toBe('budget_reached');
    expect(standIn.calls.filter(({ path }) => path === '/api/threads')).toHaveLength(1);
  });

  test('counts a repair', async ({ rig, standIn }) => {
    standIn.script = ({ call }) => call('nothing');
    await rig.serveWithClock({ HYPERAGENT_DAILY_TURNS: '1' });
    expect((await rig.ask('Hi', { tools })).error.code).toBe('budget_reached');
    expect(standIn.turns).toHaveLength(1);
  });

  test('does not refuse a retry that joins its turn', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = () => held;
    await rig.serveWithClock({ HYPERAGENT_DAILY_TURNS: '1' });
    const ask = (onText) => rig.ask('Hi', {}, { headers: { 'idempotency-key': 'k' }, onText });
    void ask();
    await eventually(() => standIn.turns[0]);
    expect((await ask(() => held.release('Joined'))).text).toBe('Joined');
  });

  test('in dollars counts a turn of unknown cost at the average', async ({ rig, standIn }) => {
    await rig.serveWithClock({ HYPERAGENT_DAILY_USD: '1' });
    await rig.ask('one');
    await untilSpent(rig, 0.5);
    standIn.override = (call) => isUsage(call) && call.send(404);
    await rig.ask('two');
    expect((await rig.ask('three')).error.code).toBe('budget_reached');
  });

  test('in dollars counts a large turn of a model with no average by its size', async ({ rig, standIn }) => {
    standIn.facts.usage = false;
    await rig.serveWithClock();
    await rig.ask('word'.repeat(80_000));
    await eventually(async () => (await rig.books())[0].outcome === 'completed');
    expect((await rig.json(['budget'])).today).toMatchObject({ cost_usd: 0, assumed_usd: expect.closeTo(1, 2) });
  });

  test("makes no turn wait for another's price", async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = ({ number }) => (number ? 'Second' : held);
    await rig.serveWithClock({ HYPERAGENT_DAILY_USD: '20' });
    void rig.ask('one');
    await eventually(() => standIn.turns[0]);
    expect((await rig.ask('two')).text).toBe('Second');
  });

  test.for(['at once', 'before its thread is deleted'])(
    'does not count a message that is found not to have arrived %s',
    async (when, { rig, standIn }) => {
      const isDown = ({ path }) => path.endsWith('/chat') || (when !== 'at once' && path.endsWith('/messages'));
      standIn.override = (call) => isDown(call) && call.send(503);
      const { clock } = await rig.serveWithClock({ HYPERAGENT_DAILY_USD: '0.1', HYPERAGENT_DAILY_TURNS: '1' });
      await clock.windUntil(rig.ask('one'));
      standIn.override = () => false;
      if (when !== 'at once') await clock.windUntil(eventually(() => !standIn.threads.size));
      expect((await rig.ask('two')).text).toBe('OK');
      expect((await rig.books())[1]).toMatchObject({ outcome: 'not_sent', cost: 'none' });
      await untilSpent(rig, 0.5);
      expect((await rig.json(['usage'])).usage).toMatchObject([{ turns: 1, input_tokens: 900, turns_without_cost: 0 }]);
    },
  );

  test('in the shell is not shown as holding while the service lacks it, and stops launch', async ({ rig }) => {
    await rig.serveHere();
    await rig.ask('one');
    rig.write('bin/claude', '#!/bin/sh\necho opened\n', 0o755);
    const options = { env: { HYPERAGENT_DAILY_TURNS: '1' } };
    expect(await rig.json(['status'], options)).toMatchObject({ faults: [], budget: { caps: [] } });
    expect(await rig.run(['launch', 'claude'], options)).toMatchObject({
      out: '',
      all: expect.stringContaining('budget --turns 1'),
    });
  });

  test('is not saved for a profile that does not exist', async ({ rig }) => {
    const before = rig.files();
    expect((await rig.run(['budget', '--usd', '5', '--profile', 'wrok'])).all).toContain('There is no profile wrok');
    expect(rig.files()).toEqual(before);
  });

  test('ends with the local day', async ({ rig }) => {
    const { clock } = await rig.serveWithClock({ HYPERAGENT_DAILY_TURNS: '1' });
    await rig.ask('one');
    clock.wind(25 * 3_600_000);
    expect((await rig.ask('two')).text).toBe('OK');
  });

  test('gives a warning and a "reached" event, once each', async ({ rig }) => {
    const host = await rig.mcpHere({ HYPERAGENT_DAILY_TURNS: '5' });
    for (let number = 0; number < 7; number++) await rig.ask(`Hi ${number}`);
    const { events } = await host.call('events_claim');
    expect(events.map(({ topic }) => topic)).toEqual(['budget.warning', 'budget.reached']);
  });

  test("shows in status, beside the account's credit", async ({ rig }) => {
    await rig.run(['budget', '--usd', '20']);
    expect((await rig.run(['status'])).out).toMatch(/\$20\.00.*\$42\.50/s);
  });
});

describe.concurrent("a chat in the user's thread", () => {
  const chat = (host, fields) => host.call('chat', { model: 'fable-5', prompt: 'Work', ...fields });

  /** Starts a run that waits for the browser's turn. `finish` ends that turn, and gives the run's result. */
  async function waitBehindBrowser({ standIn }, host) {
    const thread = standIn.addThread({ modelId: 'claude-fable-5' });
    standIn.beginTurn(thread, 'Typed in the browser');
    const { run_id } = await host.call('run_start', { model: 'fable-5', prompt: 'Work', thread_id: thread.id });
    await eventually(() => standIn.calls.some(({ path }) => path.endsWith(`${thread.id}/status`)));
    return () => {
      standIn.addMessage(thread, 'assistant', 'For the browser');
      thread.turn = undefined;
      return host.finished(run_id);
    };
  }

  test("is held to its MCP server's own cap, though the service executes it", async ({ rig, standIn }) => {
    await rig.serveHere();
    const host = await rig.mcp({ HYPERAGENT_DAILY_TURNS: '1' });
    expect((await chat(host)).response).toBe('OK');
    expect((await chat(host)).failure).toContain('HYPERAGENT_DAILY_TURNS');
    expect(standIn.turns).toHaveLength(1);
  });

  test('is held to a cap that was lowered while it waited', async ({ rig }) => {
    await rig.run(['budget', '--turns', '100']);
    const host = await rig.mcpHere();
    await chat(host);
    const finish = await waitBehindBrowser(rig, host);
    await rig.run(['budget', '--turns', '1']);
    expect((await finish()).error).toContain('cap is reached');
  });

  test('is not refused for the place that a dead process held for it', async ({ rig }) => {
    await rig.run(['budget', '--turns', '1']);
    const service = await rig.serve();
    const finish = await waitBehindBrowser(rig, await rig.mcp());
    await service.crash();
    expect((await finish()).state).toBe('completed');
  });

  test("is not charged for the browser's turn that it waited for", async ({ rig, standIn }) => {
    let total = 0;
    standIn.override = (call) => isUsage(call) && call.send(200, { totals: { total_cost_usd: total } });
    standIn.script = () => `Now at ${++total}`;
    const finish = await waitBehindBrowser(rig, await rig.mcpHere({ HYPERAGENT_DAILY_USD: '5' }));
    total = 8;
    await finish();
    expect(await eventually(() => spent(rig))).toBe(1);
  });

  test("waits for a browser's turn that begins while the cost so far is read", async ({ rig, standIn }) => {
    const thread = standIn.addThread({ modelId: 'claude-fable-5' });
    standIn.override = (call) => isUsage(call) && !thread.turn && !standIn.beginTurn(thread, 'Typed in the browser');
    const host = await rig.mcpHere();
    await host.call('run_start', { model: 'fable-5', prompt: 'Work', thread_id: thread.id });
    await eventually(() => standIn.calls.filter(({ path }) => /\/(?:status|chat)$/.test(path)).length > 1);
    expect(standIn.calls.filter(({ path }) => path.endsWith('/chat'))).toEqual([]);
  });

  test("does not drop a late rise in the previous turn's cost", async ({ rig, standIn }) => {
    let total = 0;
    standIn.override = (call) => isUsage(call) && call.send(200, { totals: { total_cost_usd: total } });
    standIn.script = () => `Now at ${++total}`;
    const host = await rig.mcpHere();
    const { thread_id } = await chat(host);
    await untilSpent(rig, 1);
    total = 5;
    await chat(host, { thread_id });
    await eventually(async () => (await spent(rig)) > 1);
    expect(await spent(rig)).toBe(6);
  });
});

describe.concurrent('a turn under way', () => {
  async function startWithTurn(rig) {
    const held = latch();
    rig.standIn.script = () => held;
    rig.hideServiceManagers();
    await rig.run(['start']);
    const reply = rig.ask('Hi');
    await eventually(() => rig.standIn.turns[0]);
    return { held, reply };
  }

  test.for(['stop', 'uninstall'])('shows in status, and %s waits for it', async (command, { rig }) => {
    const { held, reply } = await startWithTurn(rig);
    expect((await rig.run(['status'])).out).toMatch(/under way.*fable-5/is);
    const stop = rig.start([command]);
    await eventually(() => /wait.*--now/is.test(stop.all));
    expect(await rig.health()).toBeDefined();
    held.release('Whole');
    expect((await reply).text).toBe('Whole');
    expect(await stop.ended).toBe(0);
  });

  test('is not waited for by stop --now', async ({ rig }) => {
    await startWithTurn(rig);
    await rig.run(['stop', '--now']);
    expect(await rig.health()).toBeUndefined();
  });
});

test.concurrent('a message that Hyperagent refuses leaves no row, and no mark on the cap', async ({ rig, standIn }) => {
  await rig.run(['budget', '--turns', '1']);
  await rig.serveHere();
  standIn.override = ({ path, send }) => path.endsWith('/chat') && send(429);
  expect((await rig.ask('One')).error.code).toBe('rate_limited');
  standIn.override = () => false;
  expect((await rig.ask('Two')).text).toBe('OK');
  expect(await rig.books()).toHaveLength(1);
  expect((await rig.ask('Three')).error.message).toContain('1 of 1 turn today, set by `hyperagent-svc budget`');
});
