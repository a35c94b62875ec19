// Reading a paid answer from its thread when the stream does not bring it.
import { describe, expect } from 'vitest';
import { eventually, latch, TOOLS as tools, user } from './support/rig.mjs';
import { LOSE_LINK, RESET } from './support/stand-in.mjs';
import { test } from './support/test.mjs';

const WAITS = { HYPERAGENT_RECOVERY_SECONDS: '600' };
const isChat = ({ path }) => path.endsWith('/chat');
const looks = (standIn) => standIn.calls.filter(({ path }) => path.endsWith('/messages')).length;

describe.concurrent('a completion', () => {
  test('whose stream breaks gets the rest from the thread, and says that it waits', async ({ rig, standIn }) => {
    standIn.script = () => ['Half', LOSE_LINK, ' and the rest'];
    const { clock } = await rig.serveWithClock(WAITS);
    const { text, reasoning, message } = await clock.windUntil(rig.ask('Hi'));
    expect(text).toBe('Half and the rest');
    expect(reasoning).toMatch(/wait/i);
    standIn.script = () => 'OK';
    await rig.ask([user('Hi'), message, user('More')]);
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });

  test('takes a stored answer that ends in a call at once', async ({ rig, standIn }) => {
    standIn.script = ({ call }) => [call('read', { path: 'a' })].flatMap((text) => [LOSE_LINK, text]);
    await rig.serveWithClock(WAITS);
    expect((await rig.ask('Hi', { tools })).calls).toEqual([['read', { path: 'a' }]]);
  });

  test('whose stream breaks after a question gives the question', async ({ rig, standIn }) => {
    const toolInput = { questions: [{ question: 'Which?', options: [] }] };
    standIn.script = () => [{ type: 'tool_input_ready', toolName: 'mcp__t__AskQuestion', toolInput }, RESET];
    await rig.serveWithClock(WAITS);
    expect((await rig.ask('Hi')).text).toBe('Which?');
  });

  test('does not take an interim message for the answer', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = async function* ({ thread }) {
      standIn.addMessage(thread, 'assistant', 'Let me think.');
      yield LOSE_LINK;
      yield await held;
    };
    const { clock } = await rig.serveWithClock(WAITS);
    const reply = rig.ask('Hi');
    await eventually(() => looks(standIn));
    clock.wind(15_000);
    await eventually(() => looks(standIn) > 1);
    held.release('The answer.');
    expect((await clock.windUntil(reply)).text).toBe('Let me think.\n\nThe answer.');
  });

  test('fails if the stored answer differs from what the client has', async ({ rig, standIn }) => {
    standIn.script = function* ({ thread }) {
      yield 'Half';
      standIn.addMessage(thread, 'assistant', 'Something else');
      yield RESET;
    };
    const { clock } = await rig.serveWithClock(WAITS);
    expect(await clock.windUntil(rig.ask('Hi'))).toMatchObject({ text: 'Half', error: { code: 'stream_broke' } });
  });

  test('does not take the answer to an earlier, equal message', async ({ rig, standIn }) => {
    const { clock } = await rig.serveWithClock(WAITS);
    const history = [user('go'), (await rig.ask('go')).message, user('go')];
    standIn.override = (call) => isChat(call) && call.send(502);
    expect((await clock.windUntil(rig.ask(history))).error.status).toBe(424);
  });

  test('whose stream is silent for 120 s is answered from the thread', async ({ rig, standIn }) => {
    standIn.script = async function* ({ thread }) {
      yield 'Half';
      standIn.addMessage(thread, 'assistant', 'Half and the rest');
      await latch();
    };
    const { clock } = await rig.serveWithClock(WAITS);
    const start = clock.now();
    expect((await clock.windUntil(rig.ask('Hi'), 5000)).text).toBe('Half and the rest');
    expect(clock.now() - start).toBeGreaterThanOrEqual(140_000);
  });

  test('that ends with nothing in it gets one look', async ({ rig, standIn }) => {
    standIn.script = ({ thread }) => standIn.addMessage(thread, 'assistant', 'Stored only') ?? [];
    await rig.serveWithClock(WAITS);
    expect((await rig.ask('Hi')).text).toBe('Stored only');
    expect(looks(standIn)).toBe(1);
  });

  test('whose chat call got a 5xx is answered if the message was taken', async ({ rig, standIn }) => {
    standIn.override = (call) => {
      if (!isChat(call)) return false;
      const [thread] = standIn.liveThreads;
      standIn.beginTurn(thread, call.body.content);
      standIn.addMessage(thread, 'assistant', 'Taken after all');
      return call.send(504);
    };
    const { clock } = await rig.serveWithClock(WAITS);
    expect((await clock.windUntil(rig.ask('Hi'))).text).toBe('Taken after all');
    expect(standIn.calls.filter(isChat)).toHaveLength(1);
  });

  test('gives up after HYPERAGENT_RECOVERY_SECONDS, and leaves no thread', async ({ rig, standIn }) => {
    standIn.script = () => ['Half', RESET];
    const { clock } = await rig.serveWithClock({ HYPERAGENT_RECOVERY_SECONDS: '60' });
    expect((await clock.windUntil(rig.ask('Hi'), 5000)).error.code).toBe('stream_broke');
    await clock.windUntil(eventually(() => !standIn.threads.size));
  });
});

describe.concurrent('a run', () => {
  async function serveRuns(rig) {
    const { clock } = await rig.serveWithClock(WAITS);
    const host = await rig.mcp({}, `${rig.url}/mcp`);
    const start = async (prompt, fields) =>
      (await host.call('run_start', { model: 'fable-5', prompt, ...fields })).run_id;
    return { clock, host, start, finished: (id) => clock.windUntil(host.finished(id)) };
  }

  test('whose stream breaks gets its answer from the thread', async ({ rig, standIn }) => {
    standIn.script = () => ['Half', LOSE_LINK, ' and the rest'];
    const { start, finished } = await serveRuns(rig);
    expect(await finished(await start('Hi'))).toMatchObject({ response: 'Half and the rest', recovered: true });
  });

  test('does not take the answer to a message that only contains its own', async ({ rig, standIn }) => {
    const thread = standIn.addThread({ modelId: 'claude-fable-5' });
    standIn.override = (call) => {
      if (!isChat(call)) return false;
      standIn.addMessage(thread, 'user', 'please continue the story');
      standIn.addMessage(thread, 'assistant', 'Once upon a time');
      return call.send(502);
    };
    const { start, finished } = await serveRuns(rig);
    expect((await finished(await start('continue', { thread_id: thread.id }))).state).toBe('failed');
  });

  test('waits out a 429 and is then sent', async ({ rig, standIn }) => {
    let refusals = 2;
    standIn.override = (call) => isChat(call) && refusals-- > 0 && call.send(429);
    const { start, finished } = await serveRuns(rig);
    expect((await finished(await start('Hi'))).response).toBe('OK');
    expect(standIn.threads.size).toBe(1);
  });

  test('looks at its thread before it fails, after the computer has slept', async ({ rig, standIn }) => {
    standIn.script = ({ thread }) => standIn.addMessage(thread, 'assistant', 'Done overnight') ?? latch();
    const { clock, start, finished } = await serveRuns(rig);
    const id = await start('Hi', { timeout_seconds: 60 });
    await eventually(() => standIn.turns[0]?.thread.messages[1]);
    clock.wind(8 * 3_600_000);
    expect((await finished(id)).response).toBe('Done overnight');
  });

  test('has its timeout start when it is first in its queue', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = ({ number }) => (number ? 'Second' : held);
    const { clock, host, start } = await serveRuns(rig);
    const thread_id = standIn.addThread({ modelId: 'claude-fable-5' }).id;
    await start('one', { thread_id, timeout_seconds: 600 });
    const second = await start('two', { thread_id, timeout_seconds: 60 });
    await eventually(() => standIn.turns[0]);
    clock.wind(100_000);
    held.release('First');
    expect((await host.finished(second)).response).toBe('Second');
  });

  test("that never got in is cancelled without touching somebody else's turn", async ({ rig, standIn }) => {
    const thread = standIn.addThread({ modelId: 'claude-fable-5' });
    const foreign = standIn.beginTurn(thread, 'Typed in the browser');
    const { host, start } = await serveRuns(rig);
    const run_id = await start('Hi', { thread_id: thread.id });
    await eventually(() => standIn.calls.some(isChat));
    await host.call('run_cancel', { run_id });
    await host.finished(run_id);
    expect(foreign.interrupted).toBeUndefined();
  });
});
