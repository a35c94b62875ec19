import { describe, expect } from 'vitest';
import { freePort } from '../support/http-server.mjs';
import { cookieRow, eventually, holdAfterFirstWord, latch, TOOLS as tools, user } from '../support/rig.mjs';
import { LOSE_LINK } from '../support/stand-in.mjs';
import { test } from '../support/test.mjs';

const MINUTE = 60_000;
const WAITS = { HYPERAGENT_RECOVERY_SECONDS: '600' };
const FAILURE = ['Half', { type: 'error', content: 'Boom' }];
const keyed = (key) => ({ headers: { 'idempotency-key': key } });

const claude = { userAgent: 'claude-cli/2' };
const said = (content) => ({ role: 'assistant', content });
const untilAnswered = ({ bridge }) =>
  eventually(() => bridge.store.get("SELECT 1 FROM request_records WHERE state = 'answered'"));

/** A client leaves its turn, which then ends well. Returns the service. */
async function leaveAnswerUnheard(rig, prompt) {
  const held = holdAfterFirstWord(rig.standIn);
  const service = await rig.serveWithClock(WAITS);
  await service.askAndLeave(prompt);
  held.release();
  await untilAnswered(service);
  return service;
}

/** A client leaves its turn, and each call to interrupt that gets `statusOf()`. */
async function failToInterrupt(rig, statusOf) {
  rig.standIn.override = ({ path, send }) => path.endsWith('/interrupt') && send(statusOf());
  const held = holdAfterFirstWord(rig.standIn);
  const { clock, askAndLeave, bridge } = await rig.serveWithClock(WAITS);
  await askAndLeave('Hi');
  clock.wind(11_000);
  await eventually(() => !bridge.store.get("SELECT 1 FROM provider_threads WHERE state = 'busy' AND worker != 'none'"));
  return { clock, held };
}

describe.concurrent.for(['in the same process', 'after a restart'])('a request that comes again %s', (when) => {
  const between = (service) => (when === 'after a restart' ? service.restart() : service);

  test('joins its turn from the first word, and the thread goes on', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn, ({ call }) => ` and last\n${call('read', { path: 'a' })}`);
    const service = await rig.serveWithClock(WAITS);
    await service.askAndLeave('Hi', { tools });
    const { clock } = await between(service);
    clock.wind(9000);
    const retry = rig.ask('Hi', { tools }, { onText: held.release });
    const { message, text, calls } = await clock.windUntil(retry, 250);
    expect([text, calls]).toEqual(['First and last\n', [['read', { path: 'a' }]]]);
    await rig.ask([user('Hi'), message, { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'a' }], {
      tools,
    });
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
    expect((await rig.books()).at(-1).joined_retries).toBe(1);
  });

  test('still gets its turn if a side question came in between', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn);
    const first = await rig.serveWithClock(WAITS);
    await first.askAndLeave('Hi', {}, claude);
    const { clock, requests } = await between(first);
    standIn.script = () => 'Noon';
    const requestsBefore = requests();
    const headers = { 'x-claude-code-request-class': 'auxiliary' };
    const aside = rig.ask([user('Hi'), user('What time is it?')], {}, { ...claude, headers });
    await eventually(() => requests() > requestsBefore);
    const retry = rig.ask('Hi', {}, { ...claude, onText: held.release });
    if (when === 'after a restart') void aside.then(held.release);
    const replies = await clock.windUntil(Promise.all([aside, retry]), 100);
    expect([replies.map(({ text }) => text), standIn.turns.length]).toEqual([['Noon', 'First and last'], 2]);
  });

  test('is not waited for by a compaction, which takes over its thread', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    const service = await rig.serveWithClock(WAITS);
    await service.askAndLeave('Hi', {}, claude);
    await between(service);
    standIn.script = () => 'A summary';
    const compaction = { ...claude, headers: { 'x-claude-code-request-class': 'compaction' } };
    await rig.ask([user('Hi'), said('First'), user('Sum it up')], {}, compaction);
    expect([standIn.counts, standIn.turns[0].interrupted]).toEqual([{ threads: 1, turns: 2 }, true]);
  });

  test('gets the rest of a turn that itself went on from a broken one, and the thread goes on', async ({
    rig,
    standIn,
  }) => {
    const goOn = user('Your response above was cut off. Go on.');
    holdAfterFirstWord(standIn);
    const first = await rig.serveWithClock(WAITS);
    await first.askAndLeave('Hi', {}, claude);
    first.clock.wind(11_000);
    await eventually(() => standIn.turns[0].interrupted);
    const held = holdAfterFirstWord(standIn);
    const history = [user('Hi'), said('First'), goOn];
    await first.askAndLeave(history, {}, claude);
    const { clock } = await between(first);
    held.release();
    history.push(said('First'), goOn);
    const { text, message } = await clock.windUntil(rig.ask(history, {}, claude), 100);
    await rig.ask([...history, message, user('More')], {}, claude);
    expect([text, standIn.counts]).toEqual([' and last', { threads: 1, turns: 3 }]);
  });

  test.for(['joined', 'replaced'])(
    'can be corrected on its thread, once a prompt to go on has %s its turn',
    async (how, { rig, standIn }) => {
      holdAfterFirstWord(standIn);
      const first = await rig.serveWithClock(WAITS);
      await first.askAndLeave('Hi', {}, claude);
      if (how === 'replaced') {
        first.clock.wind(11_000);
        await eventually(() => standIn.turns[0].interrupted);
      }
      const { requests, leavings } = await between(first);
      const history = [user('Hi'), said('First'), user('Your response above was cut off.')];
      const [leaving, before] = [new AbortController(), { leavings: leavings(), requests: requests() }];
      const reply = rig.ask(
        history,
        {},
        { ...claude, signal: leaving.signal, onText: (text) => text && leaving.abort() },
      );
      if (how === 'joined') await eventually(() => requests() > before.requests).then(() => leaving.abort());
      history.push(said((await reply).text), user('No, do it so'));
      await eventually(() => leavings() > before.leavings);
      standIn.script = () => 'OK';
      await rig.ask(history, {}, claude);
      expect([standIn.counts.threads, standIn.turns.at(-2).interrupted]).toEqual([1, true]);
    },
  );

  test("with a start of the client's own is not held to an answer that nobody got", async ({ rig, standIn }) => {
    const next = await between(await leaveAnswerUnheard(rig, 'A tale'));
    standIn.script = () => 'Once upon a time';
    const ask = () => next.ask([user('A tale'), said('Once')], {}, { userAgent: 'opencode/1' });
    // Only reading the thread shows a new process that the two differ.
    if (when === 'after a restart') expect((await ask()).error.code).toBe('stream_broke');
    expect((await ask()).text).toBe(' upon a time');
  });

  test('gets the repair of a reply whose start it has, and that then used a remote tool', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = async function* ({ thread, number, call }) {
      if (number) return yield call('read', { path: 'a' });
      yield 'Let me look.';
      yield await held.then(() => ({ type: 'tool_start' }));
      standIn.addMessage(thread, 'assistant', '[1 tool call]');
    };
    const first = await rig.serveWithClock(WAITS);
    const received = await first.askAndLeave('Hi', { tools }, claude);
    const { clock } = await between(first);
    held.release();
    const history = [user('Hi'), said(received), user('Your response above was cut off.')];
    const { text, calls } = await clock.windUntil(rig.ask(history, { tools }, claude), 100);
    expect([(received + text).trim(), calls.length, standIn.turns.length]).toEqual(['Let me look.', 1, 2]);
  });

  test("does not get a repair's text twice", async ({ rig, standIn }) => {
    standIn.script = ({ number, call, tag }) =>
      number ? `Second try.\n${call('read', { path: 'a' })}` : `First try.\n<local-call-${tag}>\n{`;
    const service = await rig.serveWithClock(WAITS);
    const { text: received } = await rig.ask('Hi', { tools }, keyed('k'));
    const { ask } = await between(service);
    const { text, calls } = await ask([user('Hi'), said(received)], { tools }, keyed('k'));
    expect([received, text, calls.length]).toEqual(['First try.\nSecond try.\n', '', 1]);
  });

  test('under its key shows that the model asked a question, and pays for no repair', async ({ rig, standIn }) => {
    const toolInput = { questions: [{ question: 'Which question?', options: [] }] };
    standIn.script = () => ['Two ways.', { type: 'tool_input_ready', toolName: 'mcp__t__AskQuestion', toolInput }];
    const service = await rig.serveWithClock(WAITS);
    const ask = (current) => current.ask('Create the file notes.txt', { tools }, keyed('k'));
    await ask(service);
    expect([(await ask(await between(service))).text, standIn.turns.length]).toEqual([
      expect.stringMatching(/^Two ways.\n\n.* question/),
      1,
    ]);
  });

  test('gets the answer that nobody got, once, streamed or not', async ({ rig, standIn }) => {
    const service = await leaveAnswerUnheard(rig, 'Hi');
    const { clock, ask } = await between(service);
    clock.wind(9 * MINUTE);
    expect((await ask('Hi', { stream: false })).text).toBe('First and last');
    expect(standIn.turns).toHaveLength(1);
    await rig.ask('Hi');
    expect(standIn.turns).toHaveLength(2);
  });

  test('gets a new turn once that answer has waited for 10 minutes', async ({ rig, standIn }) => {
    const service = await leaveAnswerUnheard(rig, 'Hi');
    (await between(service)).clock.wind(10 * MINUTE);
    await rig.ask('Hi');
    expect(standIn.turns).toHaveLength(2);
  });

  test('gets a billed failure again for 15 s, which its retries do not prolong', async ({ rig, standIn }) => {
    standIn.script = ({ number }) => (number ? 'Fine' : FAILURE);
    const service = await rig.serveWithClock();
    await rig.ask('Hi');
    const { clock } = await between(service);
    clock.wind(14_000);
    expect((await rig.ask('Hi')).error).toMatchObject({
      status: 400,
      code: 'turn_failed',
      message: expect.stringMatching(/anew in 1 s/),
    });
    clock.wind(1000);
    expect((await rig.ask('Hi')).text).toBe('Fine');
  });

  test('is not billed again for the time that the computer slept', async ({ rig, standIn }) => {
    standIn.script = () => FAILURE;
    const service = await rig.serveWithClock(WAITS);
    await rig.ask('Fails');
    const held = holdAfterFirstWord(standIn);
    await service.askAndLeave('Hi');
    const { clock } = await between(service);
    clock.wind(2000);
    clock.jump(60 * MINUTE);
    clock.wind(2000);
    expect((await rig.ask('Fails')).error.status).toBe(400);
    held.release();
    expect((await clock.windUntil(rig.ask('Hi'), 250)).text).toBe('First and last');
    expect(standIn.turns).toHaveLength(2);
  });

  test('under its key gets the same answer and call ids for 10 minutes, though the conversation has moved on', async ({
    rig,
    standIn,
  }) => {
    standIn.script = ({ call, number }) => call('read', { path: `file ${number}` });
    const service = await rig.serveWithClock(WAITS);
    const history = [user('Hi')];
    const replies = [];
    for (const key of ['first', 'second', 'third', 'fourth']) {
      const { message } = await rig.ask(history, { tools }, keyed(key));
      replies.push(message.tool_calls);
      history.push(message, {
        role: 'tool',
        tool_call_id: message.tool_calls[0].id,
        content: key === 'second' ? 'other' : 'same',
      });
    }
    const { clock } = await between(service);
    clock.wind(9 * MINUTE);
    const again = async (key, length) =>
      (await rig.ask(history.slice(0, length), { tools }, keyed(key))).message.tool_calls;
    expect([await again('first', 1), await again('second', 3)]).toEqual(replies.slice(0, 2));
    expect(standIn.turns).toHaveLength(4);
    clock.wind(MINUTE);
    expect(await again('first', 1)).not.toEqual(replies[0]);
  });

  test('under its key gets its answer though threads are not kept', async ({ rig, standIn }) => {
    const service = await rig.serveWithClock({ ...WAITS, HYPERAGENT_THREAD_IDLE_SECONDS: '0' });
    await rig.ask('Hi', {}, keyed('k'));
    const { clock, ask } = await between(service);
    clock.wind(MINUTE);
    expect([(await ask('Hi', {}, keyed('k'))).text, standIn.turns.length]).toEqual(['OK', 1]);
    await clock.windUntil(
      eventually(() => !standIn.threads.size),
      MINUTE,
    );
  });

  test('under a key that failed gets that failure, and under another key a new turn', async ({ rig, standIn }) => {
    standIn.script = ({ number }) => (number ? 'Fine' : FAILURE);
    const service = await rig.serveWithClock();
    await rig.ask('Hi', {}, keyed('one'));
    (await between(service)).clock.wind(16_000);
    expect((await rig.ask('Hi', {}, keyed('one'))).error.message).toContain('under another Idempotency-Key');
    expect((await rig.ask('Hi', {}, keyed('two'))).text).toBe('Fine');
  });

  test('with the key of another request is refused', async ({ rig, standIn }) => {
    const service = await rig.serveWithClock();
    await rig.ask('Hi', {}, keyed('k'));
    await between(service);
    expect([(await rig.ask('Ho', {}, keyed('k'))).error.status, standIn.turns.length]).toEqual([400, 1]);
  });

  test('under its key may end in the start of an answer', async ({ rig, standIn }) => {
    standIn.script = () => 'Once upon a time';
    const service = await rig.serveWithClock(WAITS);
    const ask = async (current) =>
      (
        await current.ask(
          [user('A tale'), { role: 'assistant', content: 'Once' }],
          {},
          { ...keyed('k'), userAgent: 'opencode/1' },
        )
      ).text;
    expect(await ask(service)).toBe(' upon a time');
    expect([await ask(await between(service)), standIn.turns.length]).toEqual([' upon a time', 1]);
  });

  test('after a failure that cost nothing gets a turn, under its key too', async ({ rig, standIn }) => {
    standIn.override = ({ path, send }) => path.endsWith('/chat') && send(429);
    const service = await rig.serveWithClock();
    expect((await rig.ask('Hi', {}, keyed('k'))).error.status).toBe(429);
    standIn.override = () => false;
    await between(service);
    expect((await rig.ask('Hi', {}, keyed('k'))).text).toBe('OK');
  });
});

describe.concurrent('a turn that nobody listens to', () => {
  test('is interrupted at 10 s, and the request then gets a new one', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    const { clock, askAndLeave } = await rig.serveWithClock();
    await askAndLeave('Hi');
    clock.wind(9000);
    await rig.health();
    expect(standIn.turns[0].interrupted).toBeUndefined();
    clock.wind(2000);
    await eventually(() => standIn.turns[0].interrupted);
    standIn.script = () => 'Anew';
    expect((await rig.ask('Hi')).text).toBe('Anew');
  });

  test('is interrupted though the database is locked', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    const { clock, askAndLeave } = await rig.serveWithClock();
    await askAndLeave('Hi');
    const unlock = rig.lockDatabase();
    clock.wind(11_000);
    await eventually(() => standIn.turns[0].interrupted, 5);
    unlock();
  });

  test('and is interrupted while the database is locked is not recovered as half an answer', async ({
    rig,
    standIn,
  }) => {
    holdAfterFirstWord(standIn);
    const { clock, askAndLeave, requests } = await rig.serveWithClock(WAITS);
    await askAndLeave('Hi');
    const unlock = rig.lockDatabase();
    clock.wind(11_000);
    await eventually(() => standIn.turns[0].interrupted);
    standIn.script = () => 'Anew';
    const retry = rig.ask('Hi');
    await eventually(() => requests() === 2);
    unlock();
    expect((await retry).text).toBe('Anew');
  });

  test('and is abandoned while its repair waits for the database leaves no thread', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn, ({ tag }) => `\n<local-call-${tag}>\n{`);
    const { clock, askAndLeave } = await rig.serveWithClock(WAITS);
    await askAndLeave('Hi', { tools });
    const unlock = rig.lockDatabase();
    held.release();
    await eventually(() => standIn.calls.some(({ path }) => path.endsWith('/usage')));
    clock.wind(11_000);
    unlock();
    await clock.windUntil(
      eventually(() => !standIn.threads.size),
      10 * MINUTE,
    );
    expect(standIn.turns).toHaveLength(1);
  });

  test('is not recovered by the next process either, if the lock outlasts this one', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    const service = await rig.serve(WAITS);
    const leaving = new AbortController();
    await rig.ask('Hi', {}, { signal: leaving.signal, onText: (text) => text && leaving.abort() });
    const unlock = rig.lockDatabase();
    await eventually(() => standIn.turns[0].interrupted);
    await service.crash();
    unlock();
    standIn.script = () => 'Anew';
    await rig.serveWithClock(WAITS);
    expect((await rig.ask('Hi')).text).toBe('Anew');
  });

  test('is not recovered if a failed interrupt may have stopped it', async ({ rig, standIn }) => {
    const statuses = [502, 409];
    await failToInterrupt(rig, () => statuses.shift() ?? 409);
    standIn.turns[0].thread.turn = undefined;
    standIn.script = () => 'Anew';
    expect((await rig.ask('Hi')).text).toBe('Anew');
  });

  test.for([404, 409, 429])(
    'can still be joined if the interrupt gets %i, and the thread goes on',
    async (status, { rig, standIn }) => {
      const { clock, held } = await failToInterrupt(rig, () => status);
      clock.wind(5 * MINUTE);
      held.release();
      const { text, message } = await clock.windUntil(rig.ask('Hi'), 100);
      await rig.ask([user('Hi'), message, user('More')]);
      expect([text, standIn.counts]).toEqual(['First and last', { threads: 1, turns: 2 }]);
      expect((await rig.books()).at(-1).outcome).toBe('recovered');
    },
  );

  test('on the official route, where it cannot be interrupted, can be joined until it ends', async ({
    rig,
    standIn,
  }) => {
    await rig.use('official');
    const held = latch();
    standIn.script = () => held;
    const { clock, askAndLeave } = await rig.serveWithClock();
    await askAndLeave('Hi');
    await eventually(() => standIn.turns[0]);
    clock.wind(5 * MINUTE);
    const retry = rig.ask('Hi', {}, { onText: () => held.release('Late') });
    expect([(await clock.windUntil(retry)).text, standIn.turns.length]).toEqual(['Late', 1]);
  });

  test.for([
    [{ stop: 'never' }],
    [{ tools }],
    [{ model: 'fable-5:low' }],
    [{ response_format: { type: 'json_object' } }],
  ])('is not joined by a request that differs by %j', async ([fields], { rig, standIn }) => {
    holdAfterFirstWord(standIn);
    await (await rig.serveWithClock()).askAndLeave('Hi');
    standIn.script = () => '{}';
    expect((await rig.ask('Hi', fields)).text).toBe('{}');
  });
});

test.concurrent('an equal request draws a sample of its own while the first still listens', async ({
  rig,
  standIn,
}) => {
  const held = latch();
  standIn.script = ({ number }) => held.then(() => `Sample ${number}`);
  await rig.serveWithClock();
  const replies = Promise.all([rig.ask('Hi'), rig.ask('Hi')]);
  await eventually(() => standIn.turns.length === 2);
  held.release();
  expect((await replies).map(({ text }) => text).sort()).toEqual(['Sample 0', 'Sample 1']);
});

test.concurrent('a retry that reaches a new process while the old one is still exiting pays once', async ({
  rig,
  standIn,
}) => {
  const held = holdAfterFirstWord(standIn);
  const port = await freePort();
  const old = rig.start(['serve'], { HYPERAGENT_PROVIDER_PORT: String(port) });
  await eventually(() => rig.health(port));
  const body = JSON.stringify({ model: 'fable-5', stream: true, messages: [user('Hi')] });
  await fetch(`http://127.0.0.1:${port}/v1/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  });
  const { clock, requests } = await rig.serveWithClock(WAITS);
  const retry = rig.ask('Hi');
  await eventually(requests);
  await old.crash();
  held.release();
  expect([(await clock.windUntil(retry, 250)).text, standIn.turns.length]).toEqual(['First and last', 1]);
});

describe.concurrent.for(['SIGKILL', 'SIGTERM'])('after %s in mid-turn', (signal) => {
  async function endInMidTurn(rig, messages = 'Hi') {
    const service = await rig.serve();
    await rig.ask(messages, {}, { onText: (text) => text && service.kill(signal) });
    await service.ended;
  }

  test('the next process answers the retry from the thread', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn);
    await endInMidTurn(rig);
    held.release();
    const { ask } = await rig.serveWithClock(WAITS);
    expect([(await ask('Hi')).text, standIn.turns.length]).toEqual(['First and last', 1]);
  });

  test('a locked database does not keep the retry from its answer, nor the conversation from its thread', async ({
    rig,
    standIn,
  }) => {
    const held = holdAfterFirstWord(standIn);
    await endInMidTurn(rig);
    held.release();
    const { ask } = await rig.serveWithClock(WAITS);
    const unlock = rig.lockDatabase();
    const { text, message } = await ask('Hi');
    unlock();
    await rig.ask([user('Hi'), message, user('More')]);
    expect([text, standIn.counts]).toEqual(['First and last', { threads: 1, turns: 2 }]);
  });

  test('a history that has to be sent again is booked as that of a failed turn', async ({ rig, standIn }) => {
    const history = [user('Hi'), said('OK'), user('More')];
    holdAfterFirstWord(standIn);
    await endInMidTurn(rig, history);
    const { clock } = await rig.serveWithClock(WAITS);
    await clock.windUntil(
      eventually(() => !standIn.threads.size),
      MINUTE,
    );
    standIn.script = () => 'OK';
    await rig.ask(history);
    expect((await rig.books())[0].why_not_reused).toBe('turn_failed');
  });

  test('a turn that nobody asks for is cleared after 10 minutes, and stays in the books', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    await endInMidTurn(rig);
    const { clock } = await rig.serveWithClock(WAITS);
    const start = clock.now();
    await clock.windUntil(
      eventually(() => !standIn.threads.size),
      30_000,
    );
    expect(clock.now() - start).toBeGreaterThanOrEqual(10 * MINUTE);
    expect(standIn.turns[0].interrupted).toBe(true);
    expect(await rig.books()).toHaveLength(1);
  });
});

test.concurrent.for(['in the same process', 'after a crash'])(
  'a turn that failed and was interrupted while the database was locked is not recovered %s',
  async (when, { rig, standIn }) => {
    const held = latch();
    standIn.script = async function* () {
      yield 'Half';
      yield await held.then(() => ({ type: 'thread_runtime_latched', modelId: 'another-model' }));
      await latch();
    };
    const service = await (when === 'after a crash' ? rig.serve(WAITS) : rig.serveWithClock(WAITS));
    const reply = rig.ask('Hi');
    await eventually(() => standIn.turns[0]);
    const unlock = rig.lockDatabase();
    held.release();
    await Promise.all([reply, eventually(() => standIn.turns[0].interrupted)]);
    await (service.crash?.() ?? service.clock.wind(20_000));
    unlock();
    if (when === 'after a crash') await rig.serveWithClock(WAITS);
    standIn.script = () => 'Anew';
    expect((await rig.ask('Hi')).text).toBe('Anew');
  },
);

describe.concurrent('a turn whose client has left', () => {
  const question = user('<system-reminder>This is a side question from the user.</system-reminder> Time?');

  test('is interrupted again once no retry can come, if its interrupt got 429', async ({ rig, standIn }) => {
    const { clock } = await failToInterrupt(rig, () => 429);
    standIn.override = () => false;
    const start = clock.now();
    await clock.windUntil(
      eventually(() => standIn.turns[0].interrupted),
      10_000,
    );
    expect(clock.now() - start).toBeLessThan(30 * MINUTE);
  });

  test('outlasts a side question that only its words mark as one', async ({ rig, standIn }) => {
    const held = holdAfterFirstWord(standIn);
    const { clock, requests, askAndLeave } = await rig.serveWithClock(WAITS);
    await askAndLeave('Hi', {}, claude);
    standIn.script = () => 'Noon';
    const aside = rig.ask([user('Hi'), question], {}, claude);
    await eventually(() => requests() > 1);
    const retry = rig.ask('Hi', {}, { ...claude, onText: held.release });
    const replies = await clock.windUntil(Promise.all([aside, retry]), 100);
    expect(replies.map(({ text }) => text)).toEqual(['Noon', 'First and last']);
  });

  test('does not hold up a side question after Esc', async ({ rig, standIn }) => {
    holdAfterFirstWord(standIn);
    const { askAndLeave } = await rig.serveWithClock(WAITS);
    await askAndLeave('Hi', {}, claude);
    standIn.script = () => 'Noon';
    // The clock stands still, so a wait for the retry would never end.
    const messages = [user('Hi'), said('First'), user('[Request interrupted by user]'), question];
    expect((await rig.ask(messages, {}, claude)).text).toBe('Noon');
  });
});

test.concurrent("a recovery waits out half a minute of a bot check's pages", async ({ rig, standIn }) => {
  const { clock } = await rig.serveWithClock(WAITS);
  const until = clock.now() + 30_000;
  standIn.script = () => ['First', LOSE_LINK, ' and last'];
  standIn.override = ({ method, response }) =>
    method === 'GET' &&
    standIn.turns.length > 0 &&
    clock.now() < until &&
    response.writeHead(429, { 'content-type': 'text/html' }).end('<html></html>');
  expect((await clock.windUntil(rig.ask('Hi'), 500)).text).toBe('First and last');
});

describe.concurrent('a fault that the user can mend', () => {
  const history = [user('Hi'), said('OK'), user('More')];
  const expire = (standIn) => Object.assign(standIn, { session: 'a-renewed-session' });
  const renew = (rig) => rig.write(rig.cookies, cookieRow(rig.standIn.session));

  test('is named when it stops a recovery, and the same request then gets the paid answer', async ({
    rig,
    standIn,
  }) => {
    standIn.script = () => expire(standIn) && ['First', LOSE_LINK, ' and last'];
    const { clock } = await rig.serveWithClock(WAITS);
    const start = clock.now();
    const reply = rig.ask('Hi');
    await eventually(() => standIn.calls.some(({ path }) => /\/(?:status|messages)$/.test(path)));
    expect((await clock.windUntil(reply)).error.code).toBe('session_expired');
    expect(clock.now() - start).toBeLessThan(MINUTE);
    renew(rig);
    expect([(await clock.windUntil(rig.ask('Hi'))).text, standIn.turns.length]).toEqual(['First and last', 1]);
  });

  test('does not turn a delivered answer into one that a regeneration gets', async ({ rig, standIn }) => {
    const first = await rig.serveWithClock(WAITS);
    await rig.ask('Hi', {}, keyed('k'));
    await rig.ask(history);
    const { clock } = await first.restart();
    expire(standIn);
    expect((await clock.windUntil(rig.ask('Hi', {}, keyed('k')))).error.code).toBe('session_expired');
    renew(rig);
    standIn.script = () => 'Anew';
    expect((await rig.ask('Hi')).text).toBe('Anew');
    expect((await clock.windUntil(rig.ask('Hi', {}, keyed('k')))).text).toBe('OK');
  });

  test('does not cost the thread of a turn that a crash cut off', async ({ rig, standIn }) => {
    const first = await rig.serveWithClock(WAITS);
    await rig.ask('Hi');
    holdAfterFirstWord(standIn);
    await first.askAndLeave(history);
    const { clock } = await first.restart();
    expire(standIn);
    const goOn = () => rig.ask([...history, said('First'), user('Go on')]);
    expect((await goOn()).error.code).toBe('session_expired');
    clock.wind(5 * MINUTE);
    renew(rig);
    standIn.script = () => 'OK';
    expect([(await goOn()).text, standIn.counts.threads, standIn.turns[1].interrupted]).toEqual(['OK', 1, true]);
  });

  test.for([401, 402])('does not cost the thread when a repair gets %i', async (status, { rig, standIn }) => {
    await rig.serveWithClock(WAITS);
    standIn.script = ({ tag }) => {
      standIn.override = ({ path, send }) => path.endsWith('/chat') && send(status);
      return `<local-call-${tag}>\n{`;
    };
    expect((await rig.ask('Hi', { tools })).error.message).toContain('was billed, and needed a repair');
    Object.assign(standIn, { override: () => false, script: () => 'OK' });
    await rig.ask([user('Hi'), user('Go on')], { tools });
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });
});
