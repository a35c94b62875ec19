// Responses and Messages through their makers' own clients, and what all three protocols share.
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { generateObject, stepCountIs, streamText, tool } from 'ai';
import { zodResponseFormat, zodTextFormat } from 'openai/helpers/zod';
import { describe, expect } from 'vitest';
import { z } from 'zod';
import { eventually, latch, TOOLS, user } from '../support/rig.mjs';
import { ROUTES, test } from '../support/test.mjs';

const model = 'fable-5';
const { parameters } = TOOLS[0].function;
const READ = {
  responses: { type: 'function', name: 'read', parameters },
  messages: { name: 'read', input_schema: parameters },
};
const PDF = Buffer.from('%PDF-1.4 hello').toString('base64');
const City = z.object({ city: z.string(), people: z.number() });
const CITY = { city: 'Oslo', people: 700_000 };

const anthropic = (rig, options) => new Anthropic({ baseURL: rig.url, apiKey: 'local', authToken: null, ...options });
const readThenAnswer = ({ isFirst, call }) =>
  isFirst ? [{ type: 'thinking', content: 'Hm' }, `Reading.\n${call('read', { path: 'a' })}`] : 'It says hello.';

async function serve(rig, route = 'session') {
  await rig.use(route);
  return route === 'official' ? rig.serveQuickly() : rig.serveWithClock();
}

describe.concurrent.for(ROUTES)('a tool loop on one thread, over the %s route', (route) => {
  test("with openai's Responses and previous_response_id", async ({ rig, standIn }) => {
    standIn.script = readThenAnswer;
    await serve(rig, route);
    const tools = [READ.responses];
    const first = await rig.openai.responses.stream({ model, input: 'Go', tools }).finalResponse();
    const { call_id, name } = first.output.find(({ type }) => type === 'function_call');
    expect(name).toBe('read');
    const input = [{ type: 'function_call_output', call_id, output: 'hello' }];
    const second = await rig.openai.responses.create({ model, input, tools, previous_response_id: first.id });
    expect(second.output_text).toBe('It says hello.');
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });

  test("with the AI SDK's default provider", async ({ rig, standIn }) => {
    standIn.script = readThenAnswer;
    await serve(rig, route);
    const { text } = streamText({
      model: createOpenAI({ baseURL: `${rig.url}/v1`, apiKey: 'local' })(model),
      prompt: 'Go',
      tools: { read: tool({ inputSchema: z.object({ path: z.string() }), execute: () => 'hello' }) },
      stopWhen: stepCountIs(3),
    });
    expect(await text).toBe('It says hello.');
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });

  test("with Anthropic's client, though it rewrites the call", async ({ rig, standIn }) => {
    standIn.script = readThenAnswer;
    await serve(rig, route);
    const request = { model, max_tokens: 1000, system: [{ type: 'text', text: 'Be brief' }], tools: [READ.messages] };
    const first = await anthropic(rig)
      .messages.stream({ ...request, messages: [user('Go')] })
      .finalMessage();
    expect(first.stop_reason).toBe('tool_use');
    const call = first.content.at(-1);
    call.input.added_by_client = true;
    const result = { type: 'tool_result', tool_use_id: call.id, content: 'No such file', is_error: true };
    const messages = [user('Go'), { role: 'assistant', content: first.content }, user([result])];
    expect((await anthropic(rig).messages.create({ ...request, messages })).content).toMatchObject([
      { text: 'It says hello.' },
    ]);
    expect(standIn.turns[1].content).toMatch(/error.*No such file/is);
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });
});

describe.concurrent('Responses', () => {
  test('gives freeform and namespaced calls their own shapes', async ({ rig, standIn }) => {
    standIn.script = ({ call }) => call('patch', {}, { input: '*** Begin' }) + call('read', { path: 'a' });
    await serve(rig);
    const tools = [
      { type: 'custom', name: 'patch' },
      { type: 'namespace', name: 'fs', tools: [READ.responses] },
      { type: 'web_search' },
    ];
    expect((await rig.openai.responses.create({ model, input: 'Go', tools })).output).toMatchObject([
      { type: 'custom_tool_call', name: 'patch', input: '*** Begin' },
      { type: 'function_call', name: 'read', namespace: 'fs' },
    ]);
  });

  test.for([
    [{ previous_response_id: 'resp_gone' }, /resp_gone|previous_response_id/],
    [{ input: [{ type: 'item_reference', id: 'msg_gone' }] }, /msg_gone|item_reference/],
    [{ tools: [{ type: 'file_search' }], tool_choice: { type: 'file_search' } }, /file_search/],
  ])('refuses %j unsent', async ([fields, words], { rig, standIn }) => {
    await serve(rig);
    await expect(rig.openai.responses.create({ model, input: 'Hi', ...fields })).rejects.toThrow(words);
    expect(standIn.threads.size).toBe(0);
  });

  test('gives Codex its answer as one message, though the model thought in the middle of it', async ({
    rig,
    standIn,
  }) => {
    standIn.script = () => ['All ', { type: 'thinking', content: 'Hm' }, 'done.'];
    await serve(rig);
    const stream = rig.openai.responses.stream({ model, input: 'Hi' }, { headers: { 'user-agent': 'codex_exec/1.0' } });
    expect((await stream.finalResponse()).output).toMatchObject([
      { content: [{ text: 'All done.' }] },
      { summary: [{ text: 'Hm' }] },
    ]);
  });

  test('ends a stream that fails with response.failed, and gives its retry a 400', async ({ rig, standIn }) => {
    standIn.script = () => ['Half', { type: 'error', content: 'Boom' }];
    await serve(rig);
    const ask = () =>
      rig.post(
        '/v1/responses',
        { model, input: 'Hi', stream: true },
        { headers: { 'user-agent': 'codex_cli_rs/1.0' } },
      );
    expect((await ask()).text).toMatch(/event: response\.failed\n.*Boom/);
    expect((await ask()).status).toBe(400);
    expect(standIn.turns).toHaveLength(1);
  });
});

describe.concurrent('Messages', () => {
  test('counts tokens for nothing', async ({ rig, standIn }) => {
    await serve(rig);
    const { input_tokens } = await anthropic(rig).messages.countTokens({
      model,
      messages: [user('word '.repeat(400))],
    });
    expect(input_tokens).toBeGreaterThan(400);
    expect(standIn.threads.size).toBe(0);
  });

  test('stops at a stop sequence, and drops the call after it', async ({ rig, standIn }) => {
    standIn.script = ({ call }) => `One END two\n${call('read', { path: 'a' })}`;
    await serve(rig);
    const request = { model, max_tokens: 100, messages: [user('Hi')], tools: [READ.messages], stop_sequences: ['END'] };
    const reply = await anthropic(rig).messages.create(request);
    expect(reply).toMatchObject({ stop_reason: 'stop_sequence', stop_sequence: 'END', content: [{ type: 'text' }] });
  });

  test('keeps the digits of a long number in a call', async ({ rig, standIn }) => {
    standIn.script = ({ call }) => call('t', { id: 0 }).replace(':0', ':1234567890123456789');
    await serve(rig);
    const tools = [{ name: 't', input_schema: { type: 'object' } }];
    expect((await rig.post('/v1/messages', { model, messages: [user('Hi')], tools })).text).toContain(
      '1234567890123456789',
    );
  });

  test('gives thinking to a client that asks for it', async ({ rig, standIn }) => {
    standIn.script = () => [{ type: 'thinking', content: 'Hm' }, 'OK'];
    await serve(rig);
    const request = { model, max_tokens: 2000, messages: [user('Hi')], thinking: { type: 'adaptive' } };
    const { content } = await anthropic(rig).messages.stream(request).finalMessage();
    expect(content).toMatchObject([{ thinking: 'Hm' }, { text: 'OK' }]);
  });

  test('tells of a history that is too long in the words that make a client compact', async ({ rig }) => {
    await serve(rig);
    const request = { model, max_tokens: 100, messages: [user('word '.repeat(1_100_000))] };
    await expect(anthropic(rig).messages.create(request)).rejects.toThrow(/prompt is too long/);
  });
});

/** Each protocol's ways to ask for JSON, to send a PDF, to choose an effort, and to ask with the client's own retries. */
const PROTOCOLS = {
  chat: {
    json: async ({ openai }) =>
      (
        await openai.chat.completions.parse({
          model,
          messages: [user('Hi')],
          response_format: zodResponseFormat(City, 'city'),
        })
      ).choices[0].message.parsed,
    pdf: async (rig) =>
      (
        await rig.ask([
          user([{ type: 'file', file: { filename: 'a.pdf', file_data: `data:application/pdf;base64,${PDF}` } }]),
        ])
      ).text,
    withEffort: (rig, effort, name = model) => rig.ask('Hi', { model: name, reasoning_effort: effort }),
    retrying: ({ openai }) => openai.chat.completions.create({ model, messages: [user('Hi')] }, { maxRetries: 2 }),
  },
  responses: {
    json: async ({ openai }) =>
      (await openai.responses.parse({ model, input: 'Hi', text: { format: zodTextFormat(City, 'city') } }))
        .output_parsed,
    pdf: async ({ openai }) =>
      (
        await openai.responses.create({
          model,
          input: [user([{ type: 'input_file', filename: 'a.pdf', file_data: `data:application/pdf;base64,${PDF}` }])],
        })
      ).output_text,
    withEffort: ({ openai }, effort, name = model) =>
      openai.responses.create({ model: name, input: 'Hi', reasoning: { effort } }),
    retrying: ({ openai }) => openai.responses.create({ model, input: 'Hi' }, { maxRetries: 2 }),
  },
  messages: {
    async json(rig) {
      const output_config = { format: { type: 'json_schema', schema: z.toJSONSchema(City) } };
      return JSON.parse(
        (await anthropic(rig).messages.create({ model, max_tokens: 100, messages: [user('Hi')], output_config }))
          .content[0].text,
      );
    },
    async pdf(rig) {
      const document = { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data: PDF } };
      return (await anthropic(rig).messages.create({ model, max_tokens: 100, messages: [user([document])] })).content[0]
        .text;
    },
    withEffort: (rig, effort, name = model) =>
      anthropic(rig).messages.create({
        model: name,
        max_tokens: 100,
        messages: [user('Hi')],
        output_config: { effort },
      }),
    retrying: (rig) => anthropic(rig).messages.create({ model, max_tokens: 100, messages: [user('Hi')] }),
  },
};

describe.concurrent.for(Object.entries(PROTOCOLS))('in %s', ([, protocol]) => {
  test('JSON output is taken out of its fence, and repaired once', async ({ rig, standIn }) => {
    standIn.script = ({ isFirst }) => (isFirst ? '{"city": "Oslo"}' : `\`\`\`json\n${JSON.stringify(CITY)}\n\`\`\``);
    await serve(rig);
    expect(await protocol.json(rig)).toEqual(CITY);
    expect(standIn.turns[0].content).toContain('"people"');
  });

  test('JSON that is wrong twice is a final error', async ({ rig, standIn }) => {
    standIn.script = () => 'Oslo is nice.';
    await serve(rig);
    await expect(protocol.json(rig)).rejects.toThrow(/no JSON that fits/);
    expect(standIn.turns).toHaveLength(2);
  });

  test('a PDF is uploaded, or else reported missing to both sides', async ({ rig, standIn }) => {
    await serve(rig);
    expect(await protocol.pdf(rig)).toBe('OK');
    expect([...standIn.uploads.values()].map(({ raw }) => String(raw))).toEqual(['%PDF-1.4 hello']);
    standIn.override = ({ path, send }) => path === '/api/uploads' && send(400);
    expect(await protocol.pdf(rig)).toMatch(/file is missing/);
    expect(standIn.turns[1].content).toMatch(/missing|could not/);
  });

  test("the suffix's effort comes before the request's", async ({ rig, standIn }) => {
    await serve(rig);
    await protocol.withEffort(rig, 'medium');
    await protocol.withEffort(rig, 'medium', 'fable-5:low');
    expect(standIn.turns.map(({ thread }) => thread.effort)).toEqual(['medium', 'low']);
  });

  test('a client with its own retries pays once for a failed turn', async ({ rig, standIn }) => {
    standIn.script = () => [{ type: 'error', content: 'Overloaded' }];
    await serve(rig);
    await expect(protocol.retrying(rig)).rejects.toThrow(/Overloaded/);
    expect(standIn.turns).toHaveLength(1);
  });

  test('a client with its own retries pays once across a cut connection', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = () => held;
    await serve(rig);
    const link = await rig.link(rig.port);
    const reply = protocol.retrying({ url: link.url, openai: rig.openai.withOptions({ baseURL: `${link.url}/v1` }) });
    await eventually(() => standIn.turns[0]);
    link.cut();
    held.release('Paid once');
    expect(JSON.stringify(await reply)).toContain('Paid once');
    expect(standIn.turns).toHaveLength(1);
  });
});

describe.concurrent('JSON output', () => {
  test("serves the AI SDK's generateObject", async ({ rig, standIn }) => {
    standIn.script = () => JSON.stringify(CITY);
    await serve(rig);
    const provider = createOpenAI({ baseURL: `${rig.url}/v1`, apiKey: 'local' });
    expect((await generateObject({ model: provider(model), schema: City, prompt: 'Hi' })).object).toEqual(CITY);
  });

  test('leaves room for a call, and carries no notice', async ({ rig, standIn }) => {
    const fields = { tools: TOOLS, response_format: { type: 'json_object' } };
    standIn.script = ({ call, number }) => (number ? '{"summary": "I ran the tests."}' : call('read', { path: 'a' }));
    await serve(rig);
    expect((await rig.ask('Go', fields)).calls).toHaveLength(1);
    expect((await rig.ask('Go on', fields)).text).toBe('{"summary": "I ran the tests."}');
  });
});

describe.concurrent("a client's side requests", () => {
  const titleRequest = [
    { role: 'system', content: 'You are a title generator. More rules.' },
    user('Generate a title for this conversation:\n'),
    user('"Fix the login bug\nthat appears whenever somebody has a long name"'),
  ];

  test("OpenCode's title is made from the user's words, for nothing", async ({ rig, standIn }) => {
    await serve(rig);
    const { text } = await rig.ask(titleRequest, {}, { userAgent: 'opencode/1.18.0' });
    expect(text).toBe('Fix the login bug that appears whenever somebody…');
    expect(standIn.threads.size).toBe(0);
  });

  test("another app's prompt that begins alike goes to the model", async ({ rig }) => {
    await serve(rig);
    expect((await rig.ask(titleRequest)).text).toBe('OK');
  });

  test.for([
    ['thread_title', 0],
    ['guardian_review', 1],
  ])("Codex's %s costs %i turns", async ([thread_source, turns], { rig, standIn }) => {
    await serve(rig);
    const headers = { 'user-agent': 'codex_cli_rs/1.0', 'x-codex-turn-metadata': JSON.stringify({ thread_source }) };
    expect((await rig.post('/v1/responses', { model, input: 'User prompt: Fix it' }, { headers })).status).toBe(200);
    expect(standIn.turns).toHaveLength(turns);
  });

  test.for([
    ['Hi', 0],
    ['Is rm -rf build safe?', 1],
  ])("Claude Code's one-token request %j costs %i turns", async ([words, turns], { rig, standIn }) => {
    await serve(rig);
    const headers = { 'user-agent': 'claude-cli/2.1.0' };
    expect(
      (await rig.post('/v1/messages', { model, max_tokens: 1, messages: [user(words)] }, { headers })).status,
    ).toBe(200);
    expect(standIn.turns).toHaveLength(turns);
  });
});
