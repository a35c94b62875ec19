import { describe, expect } from 'vitest';
import { cookieRow, eventually, latch, TOOLS as tools, user } from '../support/rig.mjs';
import { END_EARLY, RESET } from '../support/stand-in.mjs';
import { test } from '../support/test.mjs';

const AS_OPENCODE_1 = { userAgent: 'opencode/1.18.0' };
const isChat = ({ path }) => path.endsWith('/chat');
const post = (rig, body, headers = {}) =>
  fetch(`${rig.url}/v1/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: typeof body === 'string' ? body : JSON.stringify({ model: 'fable-5', messages: [user('Hi')], ...body }),
  });

describe.concurrent('streaming', () => {
  test('text and reasoning arrive while the turn runs, and a question is shown with its options', async ({
    rig,
    standIn,
  }) => {
    const heard = latch();
    const toolInput = {
      questions: [
        {
          question: 'Which?',
          options: [
            { label: 'A', value: 'a' },
            { label: 'B', value: 'b' },
          ],
        },
      ],
    };
    standIn.script = async function* () {
      yield* [{ type: 'thinking', content: 'Hm' }, 'First'];
      await heard;
      yield { type: 'tool_input_ready', toolName: 'mcp__t__AskQuestion', toolInput };
    };
    await rig.serveHere();
    const reply = await rig.ask(
      'Hi',
      { tools, stream_options: { include_usage: true } },
      { onText: (text) => text === 'First' && heard.release() },
    );
    expect(reply).toMatchObject({
      reasoning: expect.stringMatching(/^Hm/),
      text: 'First\n\nWhich?\n- A\n- B',
      usage: { prompt_tokens: 900, completion_tokens: 70 },
    });
  });

  test('silence brings a comment, and an error after it comes as a frame', async ({ rig, standIn }) => {
    const answered = latch();
    standIn.override = (call) => isChat(call) && answered.then(() => call.send(402));
    await rig.serveQuickly();
    const response = await post(rig, { stream: true });
    answered.release();
    expect([response.status, await response.text()]).toEqual([
      200,
      expect.stringMatching(/^: .*\n\ndata: \{"error".*no_credit/),
    ]);
  });

  test('a client that reads late still gets all of a long answer', async ({ rig, standIn }) => {
    standIn.chunkChars = 1000;
    standIn.script = () => '世'.repeat(5_000_000);
    await rig.serveHere();
    const response = await post(rig, { stream: true });
    await eventually(() => standIn.turns[0].thread.messages.length === 2);
    expect((await response.text()).replace(/[^世]+/g, '')).toHaveLength(5_000_000);
  });
});

describe.concurrent('failures', () => {
  const html = { 'content-type': 'text/html' };
  test.for([
    [401, {}, 401, /cookies\.md/],
    [402, {}, 402, /no credit/],
    [400, { error: 'payment_failed' }, 402, /no credit/],
    [403, '<html>', 403, /bot check.*login/, html],
    [500, {}, 400, /not sent again/],
    [200, { ok: true }, 400, /no longer fits/],
    [307, {}, 400, /redirect/, { location: '/elsewhere' }],
  ])(
    'a chat call answered with %i %j is made once, and gives %i',
    async ([status, body, expected, words, headers], { rig, standIn }) => {
      standIn.override = (call) => isChat(call) && call.send(status, body, headers);
      await rig.serveQuickly();
      const { error } = await rig.ask('Hi', {}, AS_OPENCODE_1);
      expect(error).toMatchObject({ status: expected, message: expect.stringMatching(words) });
      expect(error.raw).not.toMatch(/429|500|rate limit/i);
      expect(standIn.calls.filter(isChat)).toHaveLength(1);
      await eventually(() => !standIn.threads.size);
    },
  );

  test('a stream that breaks, fails or changes its model is never a normal stop', async ({ rig, standIn }) => {
    Object.assign(standIn.facts, { status: false, showsPartial: false });
    await rig.serveHere();
    for (const [step, code] of [
      [RESET, 'stream_broke'],
      [END_EARLY, 'stream_broke'],
      [{ type: 'stream_error', message: 'Boom' }, 'turn_failed'],
      [{ type: 'thread_runtime_latched', modelId: 'claude-fable-5-1' }, 'wrong_model'],
    ]) {
      standIn.script = () => ['Half', step];
      expect(await rig.ask(`Hi ${standIn.turns.length}`)).toMatchObject({ text: 'Half', error: { code } });
    }
    expect(standIn.turns).toHaveLength(4);
  });

  test("a cookie that holds the model's name does not make the model look like another", async ({ rig, standIn }) => {
    rig.write(rig.cookies, `${rig.read(rig.cookies)}last_model\tclaude-opus-4-8\t127.0.0.1\t/\n`);
    rig.write(
      '.config/hyperagent/models.json',
      '{"format": 1, "models": [{"alias": "opus", "id": "claude-opus-4-8"}]}',
    );
    await rig.serveHere();
    expect([(await rig.ask('Hi', { model: 'opus' })).text, standIn.turns[0].interrupted]).toEqual(['OK', undefined]);
  });

  test('one odd frame does not fail a turn', async ({ rig, standIn }) => {
    standIn.script = () => [
      'Half',
      Buffer.from('data: {oops\n\n'),
      { type: 'novelty' },
      { untyped: true },
      ' and half',
    ];
    await rig.serveHere();
    expect((await rig.ask('Hi')).text).toBe('Half and half');
  });

  test('a 429 is free: it keeps its status, and the thread is reused afterwards', async ({ rig, standIn }) => {
    await rig.serveHere();
    const history = [user('one'), (await rig.ask('one')).message, user('two')];
    standIn.override = (call) => isChat(call) && call.send(429, { error: 'Rate limit' });
    expect((await rig.ask(history)).error.status).toBe(429);
    standIn.override = () => false;
    await rig.ask(history);
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });

  test('a client that we can name gets an error without invisible characters', async ({ rig, standIn }) => {
    standIn.script = () => [{ type: 'error', content: 'Overloaded' }];
    await rig.serveHere();
    expect((await rig.ask('Hi')).error.raw).toContain('Overloaded');
  });

  test("Hyperagent's words are shown without the cookie or the prompt, and are neither logged nor stored", async ({
    rig,
    standIn,
  }) => {
    standIn.session = 'a%2Bsecret%2Fvalue';
    rig.write(rig.cookies, cookieRow(standIn.session));
    standIn.script = ({ content }) => [{ type: 'error', content: `Overloaded: a+secret/value sent ${content}` }];
    const service = await rig.serve({ HYPERAGENT_PROVIDER_DEBUG: '1' });
    const { error } = await rig.ask('my confidential plan for the merger next spring', {}, AS_OPENCODE_1);
    expect(error.message).toContain('Overloaded: [hidden] sent [your message]');
    expect(error.raw).not.toMatch(/overloaded/i);
    await eventually(() => service.all.includes('turn_failed'));
    expect(service.all).toMatch(/roles=\["user"\]/);
    // A short echo of the prompt would pass the mask, so none of Hyperagent's words may be kept.
    const stored = await eventually(() =>
      rig.inspect(({ store }) => store.get(`SELECT * FROM request_records WHERE state = 'failed'`)),
    );
    expect(service.all + JSON.stringify(stored)).not.toMatch(/secret|confidential|Overloaded/);
  });

  test('a call that may have made a thread is not repeated, and the client may try again', async ({ rig, standIn }) => {
    standIn.override = ({ path, send }) => path === '/api/threads' && send(502);
    await rig.serveHere();
    expect((await rig.ask('Hi')).error.status).toBe(503);
    expect(standIn.calls.filter(({ path }) => path === '/api/threads')).toHaveLength(1);
  });

  test('a refused runtime field does not cost the answer', async ({ rig, standIn }) => {
    standIn.override = ({ body, send }) => body.runtimeId && send(400);
    await rig.serveHere();
    expect((await rig.ask('Hi')).text).toBe('OK');
    expect(standIn.turns[0].thread).toMatchObject({ effort: 'max', maxThinkingTokens: 32000 });
  });

  test('bad requests are refused with their cause before anything is billed', async ({ rig, standIn }) => {
    await rig.serveHere();
    const picture = (url) => ({ messages: [user([{ type: 'image_url', image_url: { url } }])] });
    for (const [body, status, cause] of [
      ['{"model": secret', 400, /not valid JSON(?!.*secret)/],
      ['['.repeat(1_000_000), 400, /deeper than 128/],
      [{ messages: [{ role: 'robot' }] }, 400, /messages\[0\]\.role/],
      [{ n: 2 }, 400, /^n: /],
      [{ response_format: { type: 'yaml' } }, 400, /response_format/],
      [{ tool_choice: 'required' }, 400, /tool_choice/],
      [{ tools: [tools[0], tools[0]] }, 400, /same name/],
      [picture('data:text/plain,hi'), 400, /not a base64 image/],
      [picture(`data:image/png;base64,${'A'.repeat(28_000_000)}`), 400, /over 20 MiB/],
      [{ messages: [user('word '.repeat(1_100_000))] }, 400, /exceeds the context window/],
      [{ messages: [user('字'.repeat(3_000_000))] }, 400, /exceeds the context window/],
      [{ messages: [{ role: 'assistant', tool_calls: Array(150_000).fill(0) }] }, 400, /tool_calls.*2000/],
      [{ model: 'gpt-4' }, 404, /fable-5 or gpt-5.6-sol/],
      [`"${'x'.repeat(64 * 1024 * 1024)}"`, 413, /over 64 MiB/],
    ]) {
      const response = await post(rig, body);
      expect([response.status, (await response.json()).error.message]).toEqual([status, expect.stringMatching(cause)]);
    }
    expect(standIn.threads.size).toBe(0);
  });

  test('a reply past the size limit is stopped', async ({ rig, standIn }) => {
    standIn.chunkChars = 1 << 20;
    standIn.script = () => 'x'.repeat(17 << 20);
    await rig.serveHere();
    expect((await rig.ask('Hi', { stream: false })).error).toMatchObject({ status: 400, code: 'reply_too_large' });
  });

  test('the 65th completion at once is refused unsent', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = () => held;
    await rig.serveHere();
    const pending = Array.from({ length: 64 }, () => rig.ask('Hi'));
    await eventually(() => standIn.turns.length === 64);
    expect((await rig.ask('Hi')).error.status).toBe(429);
    held.release('OK');
    expect((await Promise.all(pending)).filter(({ text }) => text === 'OK')).toHaveLength(64);
  });
});

test('lists the two models', async ({ rig }) => {
  await rig.serveHere();
  expect((await rig.openai.models.list()).data.map(({ id }) => id)).toEqual(['fable-5', 'gpt-5.6-sol']);
  expect((await rig.openai.models.retrieve('gpt-5.6-sol')).object).toBe('model');
});
