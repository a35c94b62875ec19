// What libraries send by themselves. The real ones are driven in slow/sdks.test.mjs.
import { describe, expect } from 'vitest';
import { user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const model = 'fable-5';
const as = (userAgent) => ({ headers: { 'user-agent': userAgent } });

describe.concurrent('a request', () => {
  test.for([
    ['OpenAI/Python 2.29.0', 'low'],
    ['opencode/1.19.5', 'max'],
    ['Kilo-Code/7.7.9', 'max'],
  ])('of %s with reasoning_effort low runs at %s', async ([userAgent, effort], { rig, standIn }) => {
    await rig.serveHere();
    await rig.ask('Hi', { reasoning_effort: 'low' }, { userAgent });
    expect(standIn.turns[0].thread.effort).toBe(effort);
  });

  test('that ends with our own answer gets the next one, on the same thread, and two answers stay two', async ({
    rig,
    standIn,
  }) => {
    standIn.script = ({ number }) => `Answer ${number}.`;
    await rig.serveHere();
    const input = [user('Go')];
    for (const _ of [1, 2, 3]) input.push(...(await rig.openai.responses.create({ model, input })).output);
    expect(input.slice(1).map(({ content }) => content[0].text)).toEqual(['Answer 0.', 'Answer 1.', 'Answer 2.']);
    expect(standIn.counts).toEqual({ threads: 1, turns: 3 });
    expect(standIn.turns[1].content).toMatch(/next reply in the conversation\.$/);
  });

  test('from a session of OpenAI goes on, and both are told once what is missing', async ({ rig, standIn }) => {
    await rig.serveHere();
    const input = [
      user('Draw'),
      { type: 'image_generation_call', id: 'ig_1', revised_prompt: 'A fern', result: 'QUJD'.repeat(9000) },
      { type: 'compaction', encrypted_content: 'gAAAAA' },
      { type: 'local_shell_call', call_id: 'c', action: { type: 'exec', command: ['ls'] } },
      { type: 'function_call_output', call_id: 'c', output: 'fern.png' },
      user('Go on'),
    ];
    const first = await rig.post('/v1/responses', { model, input }, as('codex_exec/1'));
    const second = await rig.post(
      '/v1/responses',
      { model, input: [...input, ...first.json.output, user('More')] },
      as('codex_exec/1'),
    );
    expect(first.text).toMatch(/holds a picture.*holds a compaction/);
    expect(second.text).not.toContain('holds a');
    expect(standIn.turns[0].content).toMatch(
      /A fern.*stood a picture.*stood a compaction.*"ls".*local_shell">\nfern.png/s,
    );
    expect([standIn.turns[0].content.includes('QUJD'), standIn.counts.threads]).toEqual([false, 1]);
  });

  test("in Anthropic's spelling goes on in Chat Completions", async ({ rig, standIn }) => {
    standIn.script = ({ isFirst, call }) => (isFirst ? call('count') : 'Two.');
    await rig.serveHere();
    const fields = { system: 'Be brief.', tools: [{ name: 'count', input_schema: { type: 'object' } }] };
    const [{ id }] = (await rig.ask('Go', fields)).message.tool_calls;
    const use = { role: 'assistant', content: [{ type: 'tool_use', id, name: 'count', input: {} }] };
    await rig.ask([user('Go'), use, user([{ type: 'tool_result', tool_use_id: id, content: 'two' }])], fields);
    expect(standIn.turns.map(({ content }) => content)).toEqual([
      expect.stringContaining('Be brief.'),
      expect.stringMatching(/^<local-result.*\ntwo\n.*>$/),
    ]);
  });

  test.for([
    ['pydantic-ai/2.62.0', true],
    ['claude-cli/2.1.358', false],
  ])(
    'of %s gets a signed thinking block: %s, and the size of its prompt at the start',
    async ([userAgent, isSigned], { rig, standIn }) => {
      standIn.script = () => [{ type: 'thinking', content: 'Hm' }, 'OK'];
      await rig.serveHere();
      const body = { model, stream: true, thinking: { type: 'adaptive' }, messages: [user('leek'.repeat(500))] };
      const { text } = await rig.post('/v1/messages', body, as(userAgent));
      expect(text.includes('signature_delta')).toBe(isSigned);
      expect(text).toMatch(/"message_start".*"input_tokens":500,/);
    },
  );

  test.for([
    ['application/json', 'application/json'],
    ['*/*', 'application/json'],
    ['text/event-stream', 'text/event-stream'],
  ])('to /mcp that accepts %s gets %s', async ([accept, type], { rig }) => {
    await rig.serveHere();
    const { headers, text } = await rig.post(
      '/mcp',
      { jsonrpc: '2.0', id: 1, method: 'tools/list' },
      { headers: { accept } },
    );
    expect([headers.get('content-type'), text]).toEqual([
      expect.stringContaining(type),
      expect.stringContaining('hyperagent_chat'),
    ]);
  });
});
