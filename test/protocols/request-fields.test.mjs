// What a client sends reaches the model, or the request is refused unsent with the place named.
import { describe, expect } from 'vitest';
import { user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const [CHAT, RESPONSES, MESSAGES] = ['/v1/chat/completions', '/v1/responses', '/v1/messages'];
const model = 'fable-5';
const hi = user('Hi');
const system = (content, fields) => ({ role: 'system', content, ...fields });
const assistant = (content, fields) => ({ role: 'assistant', content, ...fields });
const fn = (name) => ({ type: 'function', name });
const grammar = { syntax: 'lark', definition: 'start: "BEGIN"' };
const update = (fields) => ({ type: 'configuration_update', ...fields });

describe.concurrent('the model hears', () => {
  test.for([
    [RESPONSES, { reasoning: { effort: 'high' }, input: [hi, update({ reasoning: { effort: 'low' } })] }],
    [
      MESSAGES,
      { output_config: { effort: 'high' }, messages: [hi, { role: 'system', output_config: { effort: 'low' } }] },
    ],
  ])('at the effort that the history sets, in %s', async ([route, body], { rig, standIn }) => {
    await rig.serveWithClock();
    await rig.post(route, { model, ...body });
    expect(standIn.turns[0].thread.effort).toBe('low');
  });

  test('a message with clear_at for one reply, and the thread is kept', async ({ rig, standIn }) => {
    await rig.serveWithClock();
    const messages = [hi, system('In French', { clear_at: 'next_user_message' })];
    await rig.post(MESSAGES, { model, messages });
    await rig.post(MESSAGES, { model, messages: [...messages, assistant('OK'), user('More')] });
    expect(standIn.turns.map(({ content }) => content)).toEqual([
      expect.stringMatching(/this reply only.*In French/s),
      'More',
    ]);
    expect(standIn.counts.threads).toBe(1);
  });
});

describe.concurrent('refused unsent, with its place named, is', () => {
  test.for([
    ['tools[0]', CHAT, { messages: [hi], tools: [{ type: 'tool_of_the_future' }] }],
    ['input[1]', RESPONSES, { input: [hi, { type: 'item_of_the_future' }] }],
    ['thread', MESSAGES, { messages: [hi], thread: { type: 'create' } }],
    ['Compaction', `${RESPONSES}/compact`, { input: 'Hi' }],
  ])('%s in %s (%#)', async ([place, route, body], { rig, standIn }) => {
    await rig.serveWithClock();
    const { status, json } = await rig.post(route, { model, ...body });
    expect([status, json.error.message.slice(0, place.length), standIn.threads.size]).toEqual([400, place, 0]);
  });
});

test.concurrent('a custom tool makes a round trip in Chat Completions, on one thread', async ({ rig, standIn }) => {
  standIn.script = ({ isFirst, call }) => (isFirst ? call('patch', {}, { input: 'BEGIN "x"' }) : 'Done');
  await rig.serveWithClock();
  const tools = [{ type: 'custom', custom: { name: 'patch', format: { type: 'grammar', grammar } } }];
  const ask = async (messages) =>
    (await rig.openai.chat.completions.create({ model, messages, tools })).choices[0].message;
  const first = await ask([hi]);
  expect(first.tool_calls).toMatchObject([{ type: 'custom', custom: { name: 'patch', input: 'BEGIN "x"' } }]);
  await ask([hi, first, { role: 'tool', tool_call_id: first.tool_calls[0].id, content: 'ok' }]);
  expect([standIn.counts, standIn.turns[0].content.includes('lark')]).toEqual([{ threads: 1, turns: 2 }, true]);
});

test.concurrent('a response repeats its request, and can be fetched, deleted and counted', async ({ rig, standIn }) => {
  await rig.serveWithClock();
  const { responses } = rig.openai;
  const request = { model, instructions: 'Be brief', metadata: { job: '7' }, tools: [fn('look')] };
  const response = await responses.create({ ...request, input: 'Hi' });
  expect(response).toMatchObject({ ...request, completed_at: expect.any(Number), text: { format: { type: 'text' } } });
  expect(await responses.retrieve(response.id)).toEqual(response);
  expect((await responses.inputTokens.count({ model, input: 'word '.repeat(400) })).input_tokens).toBeGreaterThan(400);
  await responses.delete(response.id);
  await expect(responses.retrieve(response.id)).rejects.toMatchObject({ status: 404 });
  await expect(responses.create({ model, input: 'More', previous_response_id: response.id })).rejects.toMatchObject({
    status: 400,
    code: 'previous_response_not_found',
  });
  expect(standIn.turns).toHaveLength(1);
});

test.concurrent.for([
  ['JSON output', [], { response_format: { type: 'json_object' } }, '{"a":1}'],
  ['a start of the answer', [{ role: 'assistant', content: '{"a":' }], {}, '1}'],
])(
  'with %s, a failed upload is told in the reasoning, and the file goes if it is attached again',
  async ([, start, fields, answer], { rig, standIn }) => {
    const question = user([{ type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } }]);
    standIn.script = () => '{"a":1}';
    standIn.facts.uploads = false;
    await rig.serveWithClock();
    const { text, reasoning } = await rig.ask([question, ...start], fields, {
      userAgent: start.length ? 'Zed/1' : undefined,
    });
    expect([text, reasoning]).toEqual([answer, expect.stringContaining('An image is missing')]);
    standIn.facts.uploads = true;
    await rig.ask([question, { role: 'assistant', content: '{"a":1}' }, question], fields, {
      userAgent: start.length ? 'Zed/1' : undefined,
    });
    expect([standIn.counts.threads, standIn.uploads.size]).toEqual([1, 1]);
  },
);
