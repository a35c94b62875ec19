import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect } from 'vitest';
import { cookieRow, eventually, holdAfterFirstWord, latch, sleep } from '../support/rig.mjs';
import { LOSE_LINK } from '../support/stand-in.mjs';
import { ROUTES, test } from '../support/test.mjs';

const start = (host, fields) => host.call('run_start', { model: 'fable-5', prompt: 'Work', ...fields });

describe.concurrent('a run', () => {
  test('shows its text so far, and its answer can be read in parts', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = async function* () {
      yield 'ab🙂';
      yield await held;
    };
    const host = await rig.mcpHere();
    const { run_id } = await start(host, { request_key: 'k' });
    expect(await start(host, { request_key: 'k', prompt: 'Other' })).toMatchObject({
      run_id,
      note: expect.stringContaining('earlier run'),
    });
    await eventually(async () => (await host.call('run_get', { run_id })).response === 'ab🙂');
    held.release('cd');
    expect(await host.finished(run_id)).toMatchObject({ state: 'completed', response: 'ab🙂cd', error: null });
    expect(await host.call('run_get', { run_id, max_chars: 3 })).toMatchObject({
      response: 'ab',
      next_offset: 2,
      total_chars: 6,
    });
    expect((await host.call('run_get', { run_id, offset: 2 })).response).toBe('🙂cd');
    expect((await rig.json(['runs', 'show', run_id])).response).toBe('ab🙂cd');
    expect((await host.call('run_get', { run_id: 'nothing' })).failure).toContain('no such run');
  });

  test('that fails is a normal result, with an event', async ({ rig, standIn }) => {
    standIn.script = () => [{ type: 'error', content: '503 overloaded' }];
    const host = await rig.mcpHere();
    const { run_id } = await start(host);
    expect(await host.finished(run_id)).toMatchObject({
      state: 'failed',
      error: expect.stringContaining('503 overloaded'),
    });
    expect((await host.call('events_claim')).events).toMatchObject([{ topic: 'run.failed', run_id }]);
  });

  test('waits for the one before it on its thread, even one that is being cancelled', async ({ rig, standIn }) => {
    const [one, two] = await Promise.all([rig.mcp(), rig.mcp()]);
    const { thread_id } = await one.call('chat', { model: 'fable-5', prompt: 'Open' });
    standIn.script = ({ content }) => (content === 'stuck' ? latch() : sleep(200, content));
    const runs = [
      await start(one, { thread_id, prompt: 'stuck' }),
      await start(two, { thread_id, prompt: 'b' }),
      await start(one, { thread_id, prompt: 'c' }),
    ];
    await eventually(() => standIn.turns[1]);
    expect((await rig.run(['runs', 'cancel', runs[0].run_id])).status).toBe(0);
    const ends = await Promise.all(runs.map(({ run_id }) => two.finished(run_id)));
    expect(ends).toMatchObject([{ state: 'cancelled' }, { response: 'b' }, { response: 'c' }]);
    expect(standIn.turns.map(({ content }) => content)).toEqual(['Open', 'stuck', 'b', 'c']);
  });

  test('is never handed to a service with other credentials', async ({ rig, standIn }) => {
    await rig.serveHere({ HYPERAGENT_COOKIES_FILE: rig.write('other.md', cookieRow('another-account')) });
    const host = await rig.mcp();
    expect((await host.finished((await start(host)).run_id)).state).toBe('completed');
    expect(
      standIn.calls.filter(({ method, headers }) => method === 'POST' && headers.cookie.includes('another')),
    ).toEqual([]);
  });

  test('that is found long after its timeout is still recovered, by two processes at once and past a network fault', async ({
    rig,
    standIn,
  }) => {
    const held = latch();
    standIn.script = () => held;
    const host = await rig.mcp({ HYPERAGENT_ROUTE: 'session' });
    const { run_id } = await start(host);
    await eventually(() => standIn.turns[0]);
    await host.crash();
    held.release('Paid for');
    const database = new DatabaseSync(`${rig.stateDir}/state.db`);
    database.exec('UPDATE run_records SET deadline = deadline - 86400000');
    database.close();
    let faults = 2;
    standIn.override = ({ path, send }) => path.endsWith('/messages') && faults-- > 0 && send(503);
    const [next] = await Promise.all([rig.mcp(), rig.serve()]);
    expect(await next.finished(run_id)).toMatchObject({ state: 'completed', response: 'Paid for' });
  });

  test('on the official route never gets the answer of the cancelled run before it', async ({ rig, standIn }) => {
    await rig.use('official');
    standIn.script = ({ content }) => sleep(content === 'open' ? 0 : 1000, `to ${content}`);
    const host = await rig.mcpHere({}, 'serveQuickly');
    const { thread_id } = await host.call('chat', { model: 'fable-5', prompt: 'open' });
    const { run_id } = await start(host, { thread_id, prompt: 'slow' });
    await eventually(() => standIn.turns[1]);
    await host.call('run_cancel', { run_id });
    expect((await host.call('chat', { model: 'fable-5', prompt: 'next', thread_id })).response).toBe('to next');
  });

  test.for(ROUTES)(
    "on the %s route recovers this turn's answer after kill -9, though the prompt is a repeat",
    async (route, { rig, standIn }) => {
      await rig.use(route);
      const thread_id = standIn.addThread().id;
      for (const [role, content] of [
        ['user', 'Work'],
        ['assistant', 'The old answer'],
      ])
        standIn.addMessage(standIn.threads.get(thread_id), role, content);
      const host = await rig.mcp();
      const held = latch();
      standIn.script = () => held;
      const { run_id } = await start(host, { thread_id });
      await eventually(() => standIn.turns[0]);
      await host.crash();
      const next = await rig.mcpHere({}, 'serveQuickly');
      // That is some 30 s for the service, and more than any answer needs to settle.
      expect((await next.call('run_get', { run_id, wait_seconds: 1 })).state).toBe('running');
      held.release('The new answer');
      expect([(await next.finished(run_id)).response, standIn.turns.length]).toEqual(['The new answer', 1]);
    },
  );

  test('that cannot be recovered fails at its timeout, naming the thread', async ({ rig, standIn }) => {
    standIn.script = latch;
    const host = await rig.mcp();
    const { run_id } = await start(host, { timeout_seconds: 10 });
    const { thread } = await eventually(() => standIn.turns[0]);
    await host.crash();
    expect(await (await rig.mcpHere({}, 'serveQuickly')).finished(run_id)).toMatchObject({
      state: 'failed',
      error: expect.stringContaining(thread.id),
    });
    expect(standIn.turns).toHaveLength(1);
  });

  test('goes on through a stop of the service', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = () => held;
    const service = await rig.serve();
    const { run_id } = await start(await rig.mcp({}, `${rig.url}/mcp`));
    const turn = await eventually(() => standIn.turns[0]);
    service.kill();
    await service.ended;
    held.release('Late');
    expect([(await (await rig.mcpHere()).finished(run_id)).response, turn.interrupted]).toEqual(['Late', undefined]);
  });

  test('is interrupted by a reset, which needs its confirmation', async ({ rig, standIn }) => {
    standIn.script = latch;
    const host = await rig.mcpHere({ HYPERAGENT_MCP_TOOLS: 'runs,admin' });
    await start(host);
    const turn = await eventually(() => standIn.turns[0]);
    expect([(await host.call('reset')).failure, (await rig.run(['reset'])).status]).toEqual([
      expect.stringContaining('confirm'),
      2,
    ]);
    expect(await host.call('reset', { confirm: true })).toMatchObject({ runs: 1 });
    await eventually(() => turn.interrupted);
  });

  test('and its event are forgotten after 30 days', async ({ rig }) => {
    const host = await rig.mcp();
    const [old, recent] = [
      await host.finished((await start(host)).run_id),
      await host.finished((await start(host)).run_id),
    ];
    const database = new DatabaseSync(`${rig.stateDir}/state.db`, { timeout: 5000 });
    const age = database.prepare('UPDATE run_records SET finished_at = finished_at - ? * 86400000 WHERE id = ?');
    age.run(31, old.run_id);
    age.run(29, recent.run_id);
    database.close();
    const next = await rig.mcp();
    expect((await next.call('runs_list')).runs).toMatchObject([{ run_id: recent.run_id }]);
    expect((await next.call('events_claim')).events).toMatchObject([{ run_id: recent.run_id }]);
  });
});

describe.concurrent('a run under way', () => {
  const untilStreamed = (host, run_id) => eventually(async () => (await host.call('run_get', { run_id })).response);

  /** `cancel` returns once the run's worker has let go of it. */
  async function startStreaming(rig) {
    holdAfterFirstWord(rig.standIn);
    const host = await rig.mcpHere({}, 'serveWithClock');
    const { run_id } = await start(host);
    await untilStreamed(host, run_id);
    const cancel = async () => {
      await host.call('run_cancel', { run_id });
      await eventually(() => rig.inspect(({ runs }) => !runs.get(run_id).worker));
    };
    return { clock: host.clock, cancel };
  }

  test('is not failed by another process that wakes first after a long sleep', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn);
    const worker = await rig.mcp();
    const { run_id } = await start(worker);
    await untilStreamed(worker, run_id);
    const { clock } = await rig.serveWithClock();
    clock.jump(3_600_000);
    held.release();
    expect(await worker.finished(run_id)).toMatchObject({ state: 'completed', response: 'First and last' });
  });

  test('is interrupted if it is cancelled while its message is on its way', async ({ rig, standIn }) => {
    const [left, arrived] = [latch(), latch()];
    standIn.script = latch;
    standIn.override = async ({ path }) => {
      if (path.endsWith('/messages')) setTimeout(arrived.release, 100);
      if (!path.endsWith('/chat')) return false;
      left.release();
      await arrived;
      return false;
    };
    const host = await rig.mcpHere();
    const { run_id } = await start(host);
    await left;
    await host.call('run_cancel', { run_id });
    await eventually(() => standIn.turns[0]?.interrupted);
    expect(standIn.turns).toHaveLength(1);
  });

  test("is cancelled without touching the browser's later turn, though its dead stream looks open", async ({
    rig,
    standIn,
  }) => {
    const { clock, cancel } = await startStreaming(rig);
    clock.jump(60_000);
    const { thread } = standIn.turns[0];
    thread.turn = undefined;
    const later = standIn.beginTurn(thread, 'Typed in the browser');
    await cancel();
    expect(later.interrupted).toBeUndefined();
  });

  test("is interrupted while it streams, though the browser's message is stored behind it", async ({
    rig,
    standIn,
  }) => {
    const { cancel } = await startStreaming(rig);
    standIn.addMessage(standIn.turns[0].thread, 'user', 'Typed in the browser');
    await cancel();
    expect(standIn.turns[0].interrupted).toBe(true);
  });

  test('names the cookies if they have expired and its time runs out', async ({ rig, standIn }) => {
    standIn.script = async function* () {
      yield 'First';
      standIn.session = 'another-session';
      yield LOSE_LINK;
    };
    const host = await rig.mcpHere({}, 'serveQuickly');
    const { error } = await host.finished((await start(host, { timeout_seconds: 30 })).run_id);
    expect(error).toMatch(/cookies.*look there/s);
  });

  test("is not confirmed on the sign-in route if the browser's message follows its talk", async ({ rig, standIn }) => {
    await rig.use('official');
    standIn.script = ({ thread }) => {
      standIn.addMessage(thread, 'assistant', 'Let me look.');
      standIn.addMessage(thread, 'user', 'Typed in the browser');
      return 'The answer';
    };
    const host = await rig.mcpHere();
    expect(await host.finished((await start(host)).run_id)).toMatchObject({ end_confirmed: false });
  });

  test('that timed out under a locked database is not completed by the next process', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    const preload = rig.write(
      'late.cjs',
      `const { now } = Date; Date.now = () => now() + (require('fs').existsSync(${JSON.stringify(rig.path('late'))}) ? 12e3 : 0);`,
    );
    const host = await rig.mcp({ NODE_OPTIONS: `--require ${preload}` });
    const { run_id } = await start(host, { timeout_seconds: 10 });
    await untilStreamed(host, run_id);
    const unlock = rig.lockDatabase();
    rig.write('late', '');
    await eventually(() => standIn.turns[0].interrupted);
    await host.crash();
    unlock();
    expect((await (await rig.mcp()).finished(run_id)).state).toBe('failed');
  });

  test("is read with the same user's new cookies, though it began before the user was known", async ({
    rig,
    standIn,
  }) => {
    const [known, renewed] = [latch(), latch()];
    standIn.override = ({ path }) => path === '/api/auth/me' && known.then(() => false);
    standIn.script = async function* () {
      yield 'First';
      await renewed;
      yield LOSE_LINK;
      yield ' and last';
    };
    const host = await rig.mcp();
    const { run_id } = await start(host);
    known.release();
    await untilStreamed(host, run_id);
    standIn.session = 'renewed-session';
    rig.write(rig.cookies, cookieRow(standIn.session));
    renewed.release();
    expect((await host.finished(run_id)).response).toBe('First and last');
  });

  test('keeps its system prompt out of an error that echoes it', async ({ rig, standIn }) => {
    standIn.script = ({ thread }) => [{ type: 'error', content: `Invalid: ${thread.systemPrompt}` }];
    const host = await rig.mcpHere();
    const { run_id } = await start(host, { system_prompt: 'You advise on the confidential merger with Acme' });
    const { error } = await host.finished(run_id);
    expect(error).toContain('Invalid');
    expect(error).not.toContain('Acme');
  });
});

describe.concurrent('events', () => {
  test('what is not acknowledged comes back, and a lapsed lease cannot end it once it is taken', async ({ rig }) => {
    const host = await rig.mcpHere();
    for (let count = 0; count < 2; count++) await host.finished((await start(host)).run_id);
    const { lease_id, events } = await host.call('events_claim', { lease_seconds: 1 });
    const [first, second] = events.map(({ event_id }) => event_id);
    expect(await host.call('events_ack', { lease_id, event_ids: [first] })).toEqual({ acknowledged: [first] });
    expect((await host.call('events_wait')).events).toMatchObject([{ event_id: second }]);
    expect((await host.call('events_ack', { lease_id })).failure).toContain('another lease');
  });

  test('a failure that says nothing of the cookies makes none, whatever its process saw last', async ({
    rig,
    standIn,
  }) => {
    const [stale, fresh] = [await rig.mcp(), await rig.mcpHere()];
    standIn.session = 'a-new-session';
    await stale.call('doctor');
    rig.write(rig.cookies, cookieRow(standIn.session));
    await eventually(async () => (await rig.inspect(({ events }) => events.countUnacknowledged())) === 2);
    standIn.override = ({ send }) => send(400);
    await stale.call('doctor');
    const { events } = await fresh.call('events_claim');
    expect(events.map(({ topic }) => topic)).toEqual(['session.expired', 'session.restored']);
  });

  test('each change of the session makes one, however many processes see it', async ({ rig, standIn }) => {
    await rig.serveHere();
    const host = await rig.mcp();
    const probe = () => Promise.all([rig.ask('Hi'), rig.ask('Hi'), host.call('doctor')]);
    await probe();
    standIn.session = 'a-new-session';
    await probe();
    rig.write(rig.cookies, cookieRow(standIn.session));
    await probe();
    expect((await host.call('events_claim')).events.map(({ topic }) => topic)).toEqual([
      'session.expired',
      'session.restored',
    ]);
  });
});
