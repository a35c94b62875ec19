// However a request ends, its answer is whole, it is billed once, and its thread is left in a known state.
import { describe, expect } from 'vitest';
import { eventually, holdAfterFirstWord, latch, sleep, TOOLS as tools, user } from '../support/rig.mjs';
import { source } from '../support/source.mjs';
import { LOSE_LINK } from '../support/stand-in.mjs';
import { test } from '../support/test.mjs';

const WAITS = { HYPERAGENT_RECOVERY_SECONDS: '600' };
const said = (content) => ({ role: 'assistant', content });
const keyed = (key) => ({ headers: { 'idempotency-key': key } });
const callsTo = (standIn, action) => standIn.calls.filter(({ path }) => path.endsWith(action)).length;

describe.concurrent('a completion', () => {
  test('does not take a text for whole if the status changed while it was read', async ({ rig, standIn }) => {
    const { clock } = await rig.serveWithClock(WAITS);
    await rig.ask('Hi');
    const held = latch();
    standIn.script = async function* () {
      yield* ['Half', LOSE_LINK];
      yield await held;
    };
    const atRest = { lastEnqueuedAt: '2027-01-01', turnCompleteAt: '2027-01-02' };
    standIn.override = ({ path, send }) =>
      path.endsWith('/status') && callsTo(standIn, '/status') % 2 === 1 && send(200, atRest);
    const reply = rig.ask([user('Hi'), said('OK'), user('More')]);
    await clock.windUntil(Promise.race([reply, eventually(() => callsTo(standIn, '/messages') > 5)]));
    standIn.override = () => false;
    held.release(' and the rest');
    expect((await clock.windUntil(reply)).text).toBe('Half and the rest');
  });

  test('is not paid for if its client leaves before the message does', async ({ rig, standIn }) => {
    const [held, leaving] = [latch(), new AbortController()];
    standIn.override = ({ path }) => path === '/api/threads' && (leaving.abort() ?? held);
    const { clock, leavings } = await rig.serveWithClock();
    await rig.ask('Hi', {}, { signal: leaving.signal });
    await eventually(leavings);
    held.release(false);
    await eventually(() => callsTo(standIn, '/chat') || standIn.calls.some(({ method }) => method === 'DELETE'));
    clock.wind(11_000);
    expect([standIn.turns, await rig.books()]).toEqual([[], []]);
  });

  test('leaves a thread that has failed twice in a row', async ({ rig, standIn }) => {
    await rig.serveWithClock();
    const history = [user('Hi'), (await rig.ask('Hi')).message];
    standIn.script = () => [{ type: 'error', content: 'Boom' }];
    for (const words of ['One', 'Two', 'Three']) await rig.ask(history.push(user(words)) && history);
    expect(standIn.turns.map(({ isFirst }) => isFirst)).toEqual([true, false, false, true]);
  });

  test('whose repair was refused is repaired by the next process', async ({ rig, standIn }) => {
    standIn.script = ({ number, tag, call }) => (number ? call('read', { path: 'a' }) : `<local-call-${tag}>\n{`);
    standIn.override = ({ path, send }) =>
      path.endsWith('/chat') && standIn.turns.length > 0 && send(429, {}, { 'retry-after': '30' });
    const first = await rig.serveWithClock(WAITS);
    const lost = rig.ask('Hi', { tools });
    await eventually(async () => callsTo(standIn, '/chat') === 2 && (await rig.books()).length === 1);
    const { clock } = await first.restart();
    await lost;
    standIn.override = () => false;
    const { calls } = await clock.windUntil(rig.ask('Hi', { tools }), 250);
    expect([calls, standIn.counts]).toEqual([[['read', { path: 'a' }]], { threads: 1, turns: 2 }]);
  });

  test('is not booked with counts that may be those of the turn before', async ({ rig, standIn }) => {
    const lastCapture = () => (standIn.turns.length > 1 ? { input_tokens: 5000, output_tokens: 7 } : null);
    standIn.override = ({ path, send }) => path.endsWith('/usage') && send(200, { lastCapture: lastCapture() });
    await rig.serveWithClock();
    await rig.ask('Hi');
    await rig.ask([user('Hi'), said('OK'), user('More')]);
    expect((await rig.books()).map((turn) => turn.tokens_estimated)).toEqual([true, true]);
  });
});

describe.concurrent('a run', () => {
  test('is on the disk as sent before its message leaves', async ({ rig, standIn }) => {
    const { bridge, call, finished } = await rig.mcpHere({}, 'serveWithClock');
    const flushed = latch();
    bridge.store.flush = async () => bridge.runs.unfinished().some(({ sent }) => sent) && flushed;
    const starting = call('run_start', { model: 'fable-5', prompt: 'Hi' });
    await eventually(() => bridge.runs.unfinished()[0]?.sent);
    await sleep(300);
    expect(standIn.turns).toEqual([]);
    flushed.release();
    expect((await finished((await starting).run_id)).response).toBe('OK');
  });

  test('that no process can execute fails once it is overdue', async ({ rig, standIn }) => {
    standIn.script = latch;
    const owner = await rig.mcp({ HYPERAGENT_COOKIES_FILE: rig.write('other.md', rig.read(rig.cookies)) });
    const { run_id } = await owner.call('run_start', { model: 'fable-5', prompt: 'Hi', timeout_seconds: 60 });
    await eventually(() => standIn.turns[0]);
    await owner.crash();
    const { clock, finished } = await rig.mcpHere({}, 'serveWithClock');
    const start = clock.now();
    expect((await clock.windUntil(finished(run_id))).error).toContain('reached its timeout of 60 s');
    expect(clock.now() - start).toBeGreaterThan(45_000);
  });
});

test('past the bound on kept answers, the oldest is read from its thread', async ({ rig, standIn }) => {
  const { LIMITS } = await source();
  const { keptAnswers } = LIMITS;
  rig.onClose(() => Object.assign(LIMITS, { keptAnswers }));
  LIMITS.keptAnswers = 1;
  const { clock } = await rig.serveWithClock(WAITS);
  const ask = async (key) => (await clock.windUntil(rig.ask(key, {}, keyed(key)), 250)).text;
  for (const key of ['old', 'new']) await ask(key);
  clock.wind(2000);
  expect([await ask('new'), callsTo(standIn, '/messages') > 0]).toEqual(['OK', false]);
  expect([await ask('old'), callsTo(standIn, '/messages') > 0, standIn.turns.length]).toEqual(['OK', true, 2]);
});

describe.concurrent('when the time of day jumps', () => {
  const HOUR = 3_600_000;

  test('a turn is not taken for 65 minutes old', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn);
    const { clock } = await rig.serveWithClock(WAITS);
    const heard = latch();
    const reply = rig.ask('Hi', {}, { onText: (text) => text && heard.release() });
    await heard;
    clock.jump(2 * HOUR);
    await clock.windUntil(eventually(() => callsTo(standIn, '/messages') > 1));
    held.release();
    expect(await reply).toMatchObject({ text: 'First and last', reasoning: undefined });
  });

  test('back, an abandoned turn is still interrupted at 10 s', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    const { clock, askAndLeave } = await rig.serveWithClock(WAITS);
    await askAndLeave('Hi');
    clock.jump(-HOUR);
    clock.wind(11_000);
    await eventually(() => standIn.turns[0].interrupted, 5);
  });

  test('a thread that has become overdue is deleted at once', async ({ rig, standIn }) => {
    const { clock } = await rig.serveWithClock();
    await rig.ask('Hi');
    clock.wind(10_000);
    clock.jump(2 * HOUR);
    await eventually(() => !standIn.threads.size, 5);
  });

  test("a run's timeout moves with it", async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn);
    const { bridge, clock, call, finished } = await rig.mcpHere({}, 'serveWithClock');
    const { run_id } = await call('run_start', { model: 'fable-5', prompt: 'Hi', timeout_seconds: 60 });
    await eventually(async () => (await call('run_get', { run_id })).response);
    clock.jump(HOUR);
    await clock.windUntil(eventually(() => callsTo(standIn, '/messages') > 1));
    expect(bridge.runs.get(run_id).deadline).toBeGreaterThan(clock.now());
    held.release();
    expect((await finished(run_id)).response).toBe('First and last');
  });
});

describe.concurrent('a paid answer', () => {
  const history = [user('Hi'), said('OK'), user('More')];

  /** The service restarts in the middle of a thread's second turn. */
  async function restartInMidTurn(rig, options) {
    const first = await rig.serveWithClock(WAITS);
    await rig.ask('Hi', {}, options);
    const held = holdAfterFirstWord(rig.standIn);
    await first.askAndLeave(history, {}, options);
    const service = await first.restart();
    const { thread } = rig.standIn.turns[1];
    const finish = () => held.release() ?? eventually(() => !thread.turn);
    return { ...service, thread, finish };
  }

  test('keeps the words of the first reply after a crash in its repair', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = ({ number, call }) =>
      number ? held.then(() => call('read', { path: 'a' })) : `A warning.\n${call('read', { wrong: 1 })}`;
    const first = await rig.serveWithClock(WAITS);
    await first.askAndLeave('Hi', { tools });
    await eventually(() => standIn.turns[1]);
    const { ask } = await first.restart();
    held.release();
    const { text, calls } = await ask('Hi', { tools });
    expect([text, calls.length, standIn.turns.length]).toEqual(['A warning.\n', 1, 2]);
  });

  test('is whole though the messages lag the status', async ({ rig, standIn }) => {
    const { clock, ask } = await rig.serveWithClock(WAITS);
    standIn.script = () => ['First delete ', LOSE_LINK, 'nothing.'];
    let lagsUntil;
    standIn.override = ({ path, send }) => {
      if (!path.endsWith('/messages')) return false;
      lagsUntil ??= clock.now() + 1000;
      return clock.now() <= lagsUntil && send(200, { messages: [user('Hi'), said('First delete ')] });
    };
    expect((await ask('Hi')).text).toBe('First delete nothing.');
  });

  test('is recovered though the browser has written since, and that thread is left to the user', async ({
    rig,
    standIn,
  }) => {
    const { clock, ask, thread, finish } = await restartInMidTurn(rig);
    await finish();
    const browsers = standIn.beginTurn(thread, 'Typed in the browser');
    expect((await ask(history)).text).toBe('First and last');
    await clock.windUntil(eventually(() => rig.inspect(({ providerThreads }) => !providerThreads.get(thread.id))));
    expect([browsers.interrupted, standIn.liveThreads]).toEqual([undefined, [thread]]);
  });

  test.for(['no retry comes', 'the conversation goes on'])(
    "leaves the browser's turn alone when %s",
    async (when, { rig, standIn }) => {
      const claude = { userAgent: 'claude-cli/2' };
      const { clock, thread, finish } = await restartInMidTurn(rig, claude);
      await finish();
      const browsers = standIn.beginTurn(thread, 'Typed in the browser');
      if (when === 'the conversation goes on') await rig.ask([...history, user('Go on')], {}, claude);
      await clock.windUntil(
        eventually(() => rig.inspect(({ providerThreads }) => !providerThreads.get(thread.id))),
        60_000,
      );
      expect([browsers.interrupted, standIn.threads.has(thread.id)]).toEqual([undefined, true]);
    },
  );

  test('that is read once the cookies work again is booked as recovered', async ({ rig, standIn }) => {
    const { session } = standIn;
    standIn.script = () => Object.assign(standIn, { session: 'another' }) && ['First', LOSE_LINK, ' and last'];
    const { clock, ask } = await rig.serveWithClock(WAITS);
    await clock.windUntil(rig.ask('Hi'));
    Object.assign(standIn, { session });
    await ask('Hi');
    await eventually(async () => (await rig.books())[0].outcome === 'recovered', 5);
  });

  test('is not awaited once its thread is at rest without the message', async ({ rig, standIn }) => {
    standIn.override = ({ path, response }) =>
      path.endsWith('/chat') && response.writeHead(200, { 'content-type': 'text/event-stream' }).end(':\n\n');
    const { clock, call, finished } = await rig.mcpHere({}, 'serveWithClock');
    const start = clock.now();
    const { run_id } = await call('run_start', { model: 'fable-5', prompt: 'Hi' });
    expect((await clock.windUntil(finished(run_id), 500)).state).toBe('failed');
    expect(clock.now() - start).toBeLessThan(120_000);
  });
});

test.concurrent('a turn that a later request has stopped is not recovered as a whole answer', async ({
  rig,
  standIn,
}) => {
  const service = await rig.serveWithClock({ HYPERAGENT_RECOVERY_SECONDS: '600' });
  const client = { userAgent: 'opencode/1.19.5', headers: { 'session-id': 'one' } };
  const history = [user('Hi'), (await rig.ask('Hi', {}, client)).message, user('Long one')];
  holdAfterFirstWord(standIn);
  standIn.override = ({ path, send }) => path.endsWith('/interrupt') && send(401, {});
  await service.askAndLeave(history, {}, client);
  await service.clock.windUntil(
    eventually(() => service.bridge.store.get("SELECT 1 FROM provider_threads WHERE worker = 'none'")),
    500,
  );
  Object.assign(standIn, { override: () => false, script: () => 'Whole' });
  await service.ask([...history, { role: 'assistant', content: 'First' }, user('Other')], {}, client);
  expect((await service.ask(history, {}, client)).text).toBe('Whole');
});

test.concurrent('a stored answer that lags a stream with no text is waited for', async ({ rig, standIn }) => {
  const service = await rig.serveWithClock();
  standIn.script = () => [];
  let firstRead;
  standIn.override = ({ path, send }) => {
    if (!path.endsWith('/messages')) return false;
    firstRead ??= service.clock.now();
    const content = service.clock.now() - firstRead < 1000 ? 'Half' : 'Half and the rest';
    return send(200, { messages: [user('Hi'), { role: 'assistant', content }] });
  };
  expect((await service.ask('Hi')).text).toBe('Half and the rest');
});

test.concurrent('a message that was accepted counts towards the cap, though its thread does not show it', async ({
  rig,
  standIn,
}) => {
  await rig.run(['budget', '--turns', '1']);
  const service = await rig.serveWithClock({ HYPERAGENT_RECOVERY_SECONDS: '600' });
  standIn.script = () => [LOSE_LINK, 'Answer'];
  standIn.override = ({ path, send }) => path.endsWith('/messages') && send(200, { messages: [] });
  await service.ask('One');
  expect((await service.ask('Two')).error.code).toBe('budget_reached');
});
