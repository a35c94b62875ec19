// What a request gets when it comes again.
import { describe, expect } from 'vitest';
import { HandClock } from './support/hand-clock.mjs';
import { eventually, latch, TOOLS as tools, user } from './support/rig.mjs';
import { test } from './support/test.mjs';

const MINUTE = 60_000;
const UNHEARD_MS = 10_000;
const WAITS = { HYPERAGENT_RECOVERY_SECONDS: '600' };
const keyed = (key) => ({ headers: { 'idempotency-key': key } });

/** The model says "First", and goes on with `rest(turn)` once released. */
function holdAfterFirstWord(standIn, rest = () => ' and last') {
  const held = latch();
  standIn.script = async function* (turn) {
    yield 'First';
    await held;
    yield rest(turn);
  };
  return held;
}

async function askAndLeave(rig, clock, fields = {}) {
  const leaving = new AbortController();
  await rig.ask('Hi', fields, { signal: leaving.signal, onText: () => leaving.abort() });
  await eventually(() => clock.waitsFor(UNHEARD_MS));
}

const untilBooked = (rig) => eventually(async () => (await rig.books())[0]?.outcome === 'completed');

describe.concurrent('after the client went away', () => {
  test('the turn is interrupted at 10 s, and the request then gets a new one', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    const { clock } = await rig.serveWithClock();
    await askAndLeave(rig, clock);
    expect(standIn.turns[0].interrupted).toBeUndefined();
    clock.wind(UNHEARD_MS);
    await eventually(() => standIn.turns[0].interrupted && !standIn.threads.size);
    standIn.script = () => 'Anew';
    expect((await rig.ask('Hi')).text).toBe('Anew');
  });

  test('its retry joins the turn from the first word, and the thread goes on', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn);
    const { clock } = await rig.serveWithClock();
    await askAndLeave(rig, clock);
    clock.wind(UNHEARD_MS - 1);
    const { message, text } = await rig.ask('Hi', {}, { onText: () => clock.wind(MINUTE) ?? held.release() });
    expect(text).toBe('First and last');
    await rig.ask([user('Hi'), message, user('More')]);
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });

  test('the finished answer is kept and given once, streamed or not', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn);
    const { clock } = await rig.serveWithClock();
    await askAndLeave(rig, clock);
    held.release();
    await untilBooked(rig);
    clock.wind(9 * MINUTE);
    expect((await rig.ask('Hi', { stream: false })).text).toBe('First and last');
    expect(standIn.turns).toHaveLength(1);
    await rig.ask('Hi');
    expect(standIn.turns).toHaveLength(2);
  });

  test('the kept answer is dropped with its thread after 10 minutes', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn);
    const { clock } = await rig.serveWithClock();
    await askAndLeave(rig, clock);
    held.release();
    await eventually(() => clock.waitsFor(10 * MINUTE) && !clock.waitsFor(UNHEARD_MS));
    clock.wind(10 * MINUTE);
    await eventually(() => !standIn.threads.size);
    await rig.ask('Hi');
    expect(standIn.turns).toHaveLength(2);
  });

  test.for([
    [{ stop: 'never' }],
    [{ tools }],
    [{ model: 'fable-5:low' }],
    [{ response_format: { type: 'json_object' } }],
  ])('a request that differs by %j does not join', async ([fields], { rig, standIn }) => {
    holdAfterFirstWord(standIn);
    await askAndLeave(rig, (await rig.serveWithClock()).clock);
    standIn.script = () => '{}';
    expect((await rig.ask('Hi', fields)).text).toBe('{}');
  });
});

describe.concurrent('an equal request', () => {
  test('draws a sample of its own while the first still listens', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = ({ number }) => held.then(() => `Sample ${number}`);
    await rig.serveWithClock();
    const replies = Promise.all([rig.ask('Hi'), rig.ask('Hi')]);
    await eventually(() => standIn.turns.length === 2);
    held.release();
    expect((await replies).map(({ text }) => text).sort()).toEqual(['Sample 0', 'Sample 1']);
  });

  test('gets a billed failure again for 15 s, which its retries do not prolong', async ({ rig, standIn }) => {
    standIn.script = ({ number }) => (number ? 'Fine' : ['Half', { type: 'error', content: 'Boom' }]);
    const { clock } = await rig.serveWithClock();
    await rig.ask('Hi');
    clock.wind(14_000);
    expect((await rig.ask('Hi')).error).toMatchObject({ status: 424, message: expect.stringMatching(/anew in 1 s/) });
    clock.wind(1000);
    expect((await rig.ask('Hi')).text).toBe('Fine');
  });
});

test('a billed failure answers its retry after a restart too, for the same 15 s', async ({ rig, standIn }) => {
  standIn.script = ({ number }) => (number ? 'Fine' : [{ type: 'error', content: 'Boom' }]);
  const first = await rig.serveWithClock();
  await rig.ask('Hi');
  await first.stop();
  const { clock } = await rig.serveWithClock({}, new HandClock(first.clock.now()));
  expect((await rig.ask('Hi')).error.status).toBe(424);
  clock.wind(15_000);
  expect((await rig.ask('Hi')).text).toBe('Fine');
});

describe.concurrent('an Idempotency-Key', () => {
  test('gives the same turn and call ids for 10 minutes', async ({ rig, standIn }) => {
    standIn.script = ({ call }) => call('read', { path: 'a' });
    const { clock } = await rig.serveWithClock();
    const callId = async () => (await rig.ask('Hi', { tools }, keyed('k'))).message.tool_calls[0].id;
    const first = await callId();
    clock.wind(9 * MINUTE);
    expect(await callId()).toBe(first);
    clock.wind(MINUTE);
    expect(await callId()).not.toBe(first);
  });

  test('is refused with another request', async ({ rig, standIn }) => {
    await rig.serveWithClock();
    await rig.ask('Hi', {}, keyed('k'));
    expect((await rig.ask('Ho', {}, keyed('k'))).error.status).toBe(400);
    expect(standIn.turns).toHaveLength(1);
  });

  test('does not remember a failure that cost nothing', async ({ rig, standIn }) => {
    standIn.override = ({ path, send }) => path.endsWith('/chat') && send(429);
    await rig.serveWithClock();
    expect((await rig.ask('Hi', {}, keyed('k'))).error.status).toBe(429);
    standIn.override = () => false;
    expect((await rig.ask('Hi', {}, keyed('k'))).text).toBe('OK');
  });
});

describe.concurrent.for(['SIGKILL', 'SIGTERM'])('after %s in mid-turn', (signal) => {
  async function endInMidTurn(rig) {
    const service = await rig.serve();
    await rig.ask('Hi', { tools }, { onText: () => service.kill(signal) });
    await service.ended;
  }

  test('the next process answers the retry from the thread, which goes on', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn, ({ call }) => `\n${call('read', { path: 'a' })}`);
    await endInMidTurn(rig);
    held.release();
    const { clock } = await rig.serveWithClock(WAITS);
    const { message, calls } = await clock.windUntil(rig.ask('Hi', { tools }));
    expect(calls).toEqual([['read', { path: 'a' }]]);
    await rig.ask([user('Hi'), message, { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'a' }], {
      tools,
    });
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });

  test('a turn that nobody asks for is cleared after 10 minutes, and stays in the books', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    await endInMidTurn(rig);
    const clock = new HandClock();
    const start = clock.now();
    await rig.serveWithClock(WAITS, clock);
    await clock.windUntil(
      eventually(() => !standIn.threads.size),
      30_000,
    );
    expect(clock.now() - start).toBeGreaterThanOrEqual(10 * MINUTE);
    expect(standIn.turns[0].interrupted).toBe(true);
    expect(await rig.books()).toHaveLength(1);
  });
});
