// Reading a paid answer from its thread when the stream does not bring it.
import Anthropic from '@anthropic-ai/sdk';
import { describe, expect } from 'vitest';
import { eventually, holdAfterFirstWord, latch, sleep, TOOLS as tools, user } from '../support/rig.mjs';
import { LOSE_LINK, RESET } from '../support/stand-in.mjs';
import { test } from '../support/test.mjs';

const WAITS = { HYPERAGENT_RECOVERY_SECONDS: '600' };
const isChat = ({ path }) => path.endsWith('/chat');
const looks = (standIn) => standIn.calls.filter(({ path }) => path.endsWith('/messages')).length;

describe.concurrent.for([true, false])('with the status call: %s, a completion', (hasStatus) => {
  async function serve(rig, env = WAITS) {
    rig.standIn.facts.status = hasStatus;
    return (await rig.serveWithClock(env)).clock;
  }

  test('whose stream breaks gets the rest from the thread, and is told unless Hyperagent confirms its end', async ({
    rig,
    standIn,
  }) => {
    standIn.script = () => ['Half', LOSE_LINK, ' and the rest'];
    const clock = await serve(rig);
    const start = clock.now();
    const { text, reasoning, message } = await clock.windUntil(rig.ask('Hi'), hasStatus ? 250 : 2000);
    expect(text).toBe('Half and the rest');
    expect([/waiting/.test(reasoning), /did not confirm/.test(reasoning), clock.now() - start >= 20_000]).toEqual([
      true,
      !hasStatus,
      !hasStatus,
    ]);
    standIn.script = () => 'OK';
    await rig.ask([user('Hi'), message, user('More')]);
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });

  test('does not lose a second call that is written some seconds after the first', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = async function* ({ call }) {
      yield* [call('read', { path: 'a' }), LOSE_LINK];
      yield await held.then(() => call('read', { path: 'b' }));
    };
    const clock = await serve(rig);
    const reply = rig.ask('Hi', { tools });
    await clock.windUntil(
      eventually(() => looks(standIn) > 3),
      250,
    );
    held.release();
    expect((await clock.windUntil(reply)).calls).toHaveLength(2);
  });

  test('whose stream breaks after a question gives the question', async ({ rig, standIn }) => {
    const toolInput = { questions: [{ question: 'Which?', options: [] }] };
    standIn.script = () => [{ type: 'tool_input_ready', toolName: 'mcp__t__AskQuestion', toolInput }, RESET];
    await serve(rig);
    expect((await rig.ask('Hi')).text).toBe('Which?');
  });

  test('fails if the stored answer differs from what the client has', async ({ rig, standIn }) => {
    standIn.facts.showsPartial = false;
    standIn.script = function* ({ thread }) {
      yield 'Half';
      standIn.addMessage(thread, 'assistant', 'Something else');
      yield LOSE_LINK;
    };
    const clock = await serve(rig);
    expect(await clock.windUntil(rig.ask('Hi'))).toMatchObject({ text: 'Half', error: { code: 'stream_broke' } });
  });

  test.for([500, 502, 504])(
    'whose message arrived despite a %i is answered from the thread',
    async (status, { rig, standIn }) => {
      standIn.override = (call) => {
        if (!isChat(call)) return false;
        const { thread } = standIn.beginTurn([...standIn.threads.values()][0], call.body.content);
        standIn.addMessage(thread, 'assistant', 'Paid for');
        thread.turn = undefined;
        return call.send(status);
      };
      const clock = await serve(rig);
      expect([(await clock.windUntil(rig.ask('Hi'))).text, standIn.turns.length]).toEqual(['Paid for', 1]);
    },
  );

  test('does not take the answer to an earlier, equal message', async ({ rig, standIn }) => {
    const clock = await serve(rig);
    const history = [user('go'), (await rig.ask('go')).message, user('go')];
    standIn.override = (call) => isChat(call) && call.send(502);
    expect((await clock.windUntil(rig.ask(history))).error.status).toBe(400);
  });

  test('whose stream brings only pings for 120 s is answered from the thread', async ({ rig, standIn }) => {
    standIn.script = async function* ({ thread }) {
      yield 'Half';
      thread.messages.at(-1).content += ' and the rest';
      thread.turn = undefined;
      while (standIn.threads.size && !standIn.isDone) yield await sleep(5, { type: 'ping' });
    };
    const clock = await serve(rig);
    const start = clock.now();
    const { text } = await clock.windUntil(rig.ask('Hi'), 5000);
    standIn.isDone = true;
    expect([text, clock.now() - start >= 120_000]).toEqual(['Half and the rest', true]);
  });

  test.for([[[]], [[{ untyped: 'Stored only' }]]])(
    'that streams only %j is read from its thread',
    async ([frames], { rig, standIn }) => {
      standIn.script = ({ thread }) => standIn.addMessage(thread, 'assistant', 'Stored only') ?? frames;
      const clock = await serve(rig);
      const { text, reasoning } = await clock.windUntil(rig.ask('Hi'), 250);
      expect([text, reasoning]).toEqual(['Stored only', undefined]);
    },
  );

  test.for([504, 409, 202])(
    'whose chat call got a %i is answered if the message was accepted',
    async (status, { rig, standIn }) => {
      standIn.override = (call) => {
        if (!isChat(call)) return false;
        const [thread] = standIn.liveThreads;
        standIn.beginTurn(thread, call.body.content);
        standIn.addMessage(thread, 'assistant', 'Accepted after all');
        thread.turn = undefined;
        return call.send(status);
      };
      const clock = await serve(rig);
      expect((await clock.windUntil(rig.ask('Hi'))).text).toBe('Accepted after all');
      expect(standIn.calls.filter(isChat)).toHaveLength(1);
    },
  );

  test('outlasts a few looks that fail', async ({ rig, standIn }) => {
    const failures = [404, 500, 400, 429];
    standIn.override = ({ path, send }) => path.endsWith('/messages') && failures.length && send(failures.shift());
    standIn.script = () => ['Half', LOSE_LINK, ' and the rest'];
    expect((await (await serve(rig)).windUntil(rig.ask('Hi'))).text).toBe('Half and the rest');
  });
});

describe.concurrent('where Hyperagent tells the status, a completion', () => {
  test('waits while its turn runs, past a long pause and past HYPERAGENT_RECOVERY_SECONDS', async ({
    rig,
    standIn,
  }) => {
    const held = latch();
    standIn.script = async function* () {
      yield* ['Half', LOSE_LINK];
      yield await held;
    };
    const { clock } = await rig.serveWithClock({ HYPERAGENT_RECOVERY_SECONDS: '30' });
    const reply = rig.ask('Hi');
    await clock.windUntil(
      eventually(() => looks(standIn) > 20),
      4000,
    );
    held.release(' and the rest');
    expect((await clock.windUntil(reply)).text).toBe('Half and the rest');
  });

  test('fails if its turn failed after the stream broke', async ({ rig, standIn }) => {
    standIn.script = () => ['To be safe, first delete ', LOSE_LINK, { type: 'error', content: 'Boom' }];
    await rig.serveWithClock(WAITS);
    expect((await rig.ask('Hi', { stream: false })).error).toMatchObject({ status: 400, code: 'turn_failed' });
  });

  test("keeps its thread though the client's part of a recovered answer is spaced otherwise", async ({
    rig,
    standIn,
  }) => {
    holdAfterFirstWord(standIn);
    const first = await rig.serveWithClock(WAITS);
    await first.askAndLeave('Hi');
    const { ask } = await first.restart();
    const [{ thread }] = standIn.turns;
    standIn.addMessage(thread, 'assistant', 'Second and last');
    thread.turn = undefined;
    standIn.script = () => 'OK';
    const { text } = await ask([user('Hi'), { role: 'assistant', content: 'FirstSecond' }]);
    await rig.ask([user('Hi'), { role: 'assistant', content: `FirstSecond${text}` }, user('More')]);
    expect([text, standIn.counts]).toEqual([' and last', { threads: 1, turns: 2 }]);
  });

  test('fails if the thread holds less than the stream brought', async ({ rig, standIn }) => {
    standIn.script = function* ({ thread }) {
      yield 'One, two';
      thread.turn = undefined;
      Object.defineProperty(thread.messages.at(-1), 'content', { get: () => 'One', set() {} });
      yield LOSE_LINK;
    };
    const { clock } = await rig.serveWithClock(WAITS);
    expect((await clock.windUntil(rig.ask('Hi'))).error.code).toBe('stream_broke');
  });
});

test.concurrent('with no status and no answer, a completion gives up after HYPERAGENT_RECOVERY_SECONDS, and leaves no thread', async ({
  rig,
  standIn,
}) => {
  Object.assign(standIn.facts, { status: false, showsPartial: false });
  standIn.script = () => ['Half', RESET];
  const { clock } = await rig.serveWithClock({ HYPERAGENT_RECOVERY_SECONDS: '60' });
  expect((await clock.windUntil(rig.ask('Hi'), 5000)).error.code).toBe('stream_broke');
  await clock.windUntil(eventually(() => !standIn.threads.size));
});

describe.concurrent('on the official route', () => {
  const isPoll = ({ body }) => body.params?.name === 'get_thread';
  const notFound = ({ body, send }) =>
    send(200, {
      jsonrpc: '2.0',
      id: body.id,
      result: { isError: true, content: [{ type: 'text', text: 'Thread not found' }] },
    });
  const serve = (rig) => rig.use('official').then(() => rig.serveQuickly());

  test('no bad poll loses the answer', async ({ rig, standIn }) => {
    const page =
      (status) =>
      ({ send }) =>
        send(status, '<html>', { 'content-type': 'text/html' });
    const faults = [page(429), page(403), ({ send }) => send(404), notFound];
    standIn.override = (call) => isPoll(call) && faults.shift()?.(call);
    await serve(rig);
    expect([(await rig.ask('Hi')).text, faults]).toEqual(['OK', []]);
  });

  test('text between two steps is not the answer, though the thread is at rest for a moment', async ({
    rig,
    standIn,
  }) => {
    await rig.use('official');
    const { clock } = await rig.serveWithClock();
    standIn.script = async (turn) => {
      standIn.addMessage(turn.thread, 'assistant', 'Let me look.');
      turn.thread.turn = undefined;
      const polls = standIn.calls.filter(isPoll).length;
      await eventually(() => standIn.calls.filter(isPoll).length > polls + 1);
      turn.thread.turn = turn;
      return 'The answer.';
    };
    expect((await clock.windUntil(rig.ask('Hi'), 100)).text).toBe('The answer.');
  });

  test('text that a tool step follows may not be the answer, and the client is told', async ({ rig, standIn }) => {
    standIn.script = ({ thread }) => {
      standIn.addMessage(thread, 'assistant', 'Let me look.');
      return [{ type: 'tool_start' }];
    };
    await serve(rig);
    expect(await rig.ask('Hi')).toMatchObject({
      text: 'Let me look.',
      reasoning: expect.stringContaining('not confirm'),
    });
  });

  test('a placeholder is neither the answer nor a message of the user', async ({ rig, standIn }) => {
    const contentBlocks = JSON.stringify([{ type: 'tool_result' }, { type: 'text', text: 'In the blocks' }]);
    standIn.script = ({ thread }) => {
      standIn.addMessage(thread, 'user', '[1 tool result]');
      setImmediate(() => Object.assign(thread.messages.at(-1), { contentBlocks }));
      return '[2 tool calls]';
    };
    await serve(rig);
    expect((await rig.ask('Hi')).text).toBe('In the blocks');
  });

  test('a step reads no message from before the last answer', async ({ rig, standIn }) => {
    standIn.official.startMs = 0;
    await serve(rig);
    const history = [];
    for (const step of [1, 2, 3])
      history.push(user(`Step ${step}`), (await rig.ask([...history, user(`Step ${step}`)])).message);
    expect(standIn.counts).toEqual({ threads: 1, turns: 3 });
    expect(Math.max(...standIn.calls.filter(isPoll).map(({ body }) => body.params.arguments.messageLimit))).toBe(2);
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

  test.for([true, false])(
    'whose stream breaks gets its answer from the thread (status: %s)',
    async (status, { rig, standIn }) => {
      standIn.facts.status = status;
      standIn.script = () => ['Half', LOSE_LINK, ' and the rest'];
      const { start, finished } = await serveRuns(rig);
      const { response, recovered, end_confirmed } = await finished(await start('Hi'));
      expect([response, recovered, end_confirmed]).toEqual(['Half and the rest', true, status ? undefined : false]);
    },
  );

  /** The service restarts after the model's first words, and `meanwhile` runs while it is down. */
  async function runAcrossRestart(rig, meanwhile) {
    const first = await rig.serveWithClock(WAITS);
    const host = await rig.mcp({}, `${rig.url}/mcp`);
    const { run_id } = await host.call('run_start', { model: 'fable-5', prompt: 'Hi' });
    await eventually(async () => (await host.call('run_get', { run_id })).response);
    await first.stop();
    await meanwhile(rig.standIn.turns[0].thread);
    const { clock } = await first.restart();
    return clock.windUntil((await rig.mcp({}, `${rig.url}/mcp`)).finished(run_id), 250);
  }

  test('keeps the message that was streamed before a restart, beside those that follow it', async ({
    rig,
    standIn,
  }) => {
    holdAfterFirstWord(standIn);
    const run = await runAcrossRestart(rig, (thread) => {
      standIn.addMessage(thread, 'assistant', 'Anything else?');
      thread.turn = undefined;
    });
    expect([run.response, run.end_confirmed]).toEqual(['First\n\nAnything else?', undefined]);
  });

  test('fails, and keeps its text, if the thread holds less than was streamed before a restart', async ({
    rig,
    standIn,
  }) => {
    holdAfterFirstWord(standIn);
    const run = await runAcrossRestart(rig, (thread) => {
      thread.messages.at(-1).content = 'Fir';
      thread.turn = undefined;
    });
    expect([run.state, run.response]).toEqual(['failed', 'First']);
  });

  test('has its end unconfirmed if a later message hides whether its turn failed', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    const run = await runAcrossRestart(rig, (thread) => standIn.beginTurn(thread, 'What happened?'));
    expect([run.response, run.end_confirmed]).toEqual(['First', false]);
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
    standIn.script = ({ thread }) => {
      standIn.addMessage(thread, 'assistant', 'Done overnight');
      thread.turn = undefined;
      return latch();
    };
    const { clock, start, finished } = await serveRuns(rig);
    const id = await start('Hi', { timeout_seconds: 60 });
    await eventually(() => standIn.turns[0]?.thread.messages[1]);
    clock.jump(8 * 3_600_000);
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

  test("waits for the browser's turn in its thread to end, and gets its own answer", async ({ rig, standIn }) => {
    const thread = standIn.addThread({ modelId: 'claude-fable-5' });
    standIn.beginTurn(thread, 'Typed in the browser');
    const { start, finished } = await serveRuns(rig);
    const id = await start('Mine', { thread_id: thread.id });
    await eventually(() => standIn.calls.filter(({ path }) => path.endsWith('/status')).length > 1);
    expect(standIn.calls.some(isChat)).toBe(false);
    standIn.addMessage(thread, 'assistant', 'For the browser');
    thread.turn = undefined;
    expect((await finished(id)).response).toBe('OK');
  });

  describe.for([true, false])("that is queued behind the browser's turn (status: %s)", (status) => {
    /** With a status, the browser gets in between our look at it and our message. Our stream then breaks. */
    async function queue(rig) {
      const { standIn } = rig;
      standIn.facts.status = status;
      const thread = standIn.addThread({ modelId: 'claude-fable-5' });
      if (!status) standIn.beginTurn(thread, 'Typed in the browser');
      standIn.override = (call) => {
        if (!isChat(call)) return false;
        if (status) standIn.beginTurn(thread, 'Typed in the browser');
        standIn.addMessage(thread, 'user', call.body.content);
        return call.send(502);
      };
      const runs = await serveRuns(rig);
      const id = await runs.start('Mine', { thread_id: thread.id });
      await eventually(() => standIn.calls.some(isChat));
      return { ...runs, id, thread };
    }

    test('is cancelled without touching that turn', async ({ rig, standIn }) => {
      const { host, id } = await queue(rig);
      await host.call('run_cancel', { run_id: id });
      await eventually(() => rig.inspect(({ runs }) => !runs.get(id).worker));
      expect(standIn.turns[0].interrupted).toBeUndefined();
    });

    test("never takes that turn's answer, and does not say to send again", async ({ rig, standIn }) => {
      const { finished, id, thread } = await queue(rig);
      standIn.addMessage(thread, 'assistant', 'For the browser');
      thread.turn = undefined;
      expect(await finished(id)).toMatchObject({
        state: 'failed',
        response: '',
        error: expect.stringContaining('look there before you ask again'),
      });
    });
  });
});

test.concurrent('a run is cancelled and interrupted from another process though the database is locked', async ({
  rig,
  standIn,
}) => {
  standIn.script = latch;
  await rig.serve();
  const host = await rig.mcp();
  const { run_id } = await host.call('run_start', { model: 'fable-5', prompt: 'Hi' });
  const turn = await eventually(() => standIn.turns[0]);
  const unlock = rig.lockDatabase();
  expect((await host.call('run_cancel', { run_id })).state).toBe('cancelled');
  await eventually(() => turn.interrupted, 5);
  await host.crash();
  unlock();
  await eventually(async () => (await rig.json(['runs', 'show', run_id])).state === 'cancelled');
});

describe.concurrent('the warning that an end was not confirmed', () => {
  test.for([
    ['a program', 'my-app', 'create'],
    ['a program', 'my-app', 'stream'],
    ['a coding client', 'claude-cli', 'stream'],
  ])('reaches %s (%s, %s) that asked Messages for no thinking, after the text', async ([, name, how], { rig }) => {
    rig.standIn.facts.status = false;
    rig.standIn.script = () => [{ type: 'thinking', content: 'Hm.' }, 'Half', LOSE_LINK, ' and the rest'];
    const { clock } = await rig.serveWithClock(WAITS);
    const client = new Anthropic({ baseURL: rig.url, apiKey: 'local', defaultHeaders: { 'user-agent': name } });
    const reply = client.messages[how]({ model: 'fable-5', max_tokens: 100, messages: [user('Hi')] });
    const { content } = await clock.windUntil(how === 'stream' ? reply.finalMessage() : reply);
    expect(content.map((block) => block.text ?? block.thinking.trim())).toEqual([
      'Half and the rest',
      expect.stringMatching(/^\[The answer .* did not confirm its end[^[]*$/),
    ]);
  });

  test('reaches a client that has the start of the answer from before a restart', async ({ rig, standIn }) => {
    standIn.facts.status = false;
    const held = holdAfterFirstWord(standIn);
    const first = await rig.serveWithClock(WAITS);
    await first.askAndLeave('Hi');
    const { clock } = await first.restart();
    held.release();
    const history = [user('Hi'), { role: 'assistant', content: 'First' }];
    const { text, reasoning } = await clock.windUntil(rig.ask(history));
    expect([text, reasoning, standIn.turns.length]).toEqual([
      ' and last',
      expect.stringContaining('did not confirm its end'),
      1,
    ]);
  });
});
