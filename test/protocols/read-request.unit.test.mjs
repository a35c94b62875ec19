import { describe, expect, test } from 'vitest';
import { firstMessage, read } from '../support/decisions.mjs';
import { user } from '../support/samples.mjs';

const [CHAT, RESPONSES, MESSAGES] = ['/v1/chat/completions', '/v1/responses', '/v1/messages'];
const hi = user('Hi');
const system = (content, fields) => ({ role: 'system', content, ...fields });
const assistant = (content, fields) => ({ role: 'assistant', content, ...fields });
const fn = (name) => ({ type: 'function', name });
const tool = (name, fields) => ({ name, input_schema: { type: 'object' }, ...fields });
const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } };
const textSource = { type: 'text', media_type: 'text/plain', data: 'Body' };
const grammar = { syntax: 'lark', definition: 'start: "BEGIN"' };
const update = (fields) => ({ type: 'configuration_update', ...fields });
const task = [
  { type: 'input_text', text: 'Message Type: NEW_TASK' },
  { type: 'encrypted_content', encrypted_content: 'Count lemons' },
];

test("a coding client's result stays as it is, though it lists a picture", () => {
  const content = JSON.stringify([{ type: 'image', data: 'R0lGODlh', mimeType: 'image/gif' }]);
  const body = { messages: [hi, { role: 'tool', content }] };
  const partsFor = (userAgent) => read(CHAT, body, userAgent).conversation.messages[1].parts;
  expect([partsFor('opencode/1'), partsFor('node')]).toEqual([[content], [expect.objectContaining({ kind: 'image' })]]);
});

describe('the model is told of', () => {
  test.for([
    ['who spoke', CHAT, { messages: [{ ...hi, name: 'Ada' }] }, /name="Ada">\nHi/],
    ['a refusal', CHAT, { messages: [hi, assistant(null, { refusal: 'No way' }), hi] }, /No way/],
    ['a flat grammar', CHAT, { messages: [hi], tools: [{ type: 'custom', name: 'p', format: grammar }] }, /BEGIN/],
    [
      "a format's description",
      CHAT,
      { messages: [hi], response_format: { type: 'json_schema', json_schema: { description: 'In Latin' } } },
      /In Latin/,
    ],
    [
      "an agent's message",
      RESPONSES,
      { input: [{ type: 'agent_message', author: '/root', content: task }] },
      /"\/root".*NEW_TASK\nCount lemons/s,
    ],
    [
      'tools that a search found',
      RESPONSES,
      { input: [hi, { type: 'tool_search_output', tools: [fn('found')] }] },
      /local_found/,
    ],
    [
      'a change of tools',
      RESPONSES,
      { tools: [fn('old')], input: [hi, update({ tools: { add: [fn('new')], remove: [fn('old')] } })] },
      /^(?!.*local_old).*local_new/s,
    ],
    [
      'a replacement of tools',
      RESPONSES,
      { tools: [fn('old'), fn('kept')], input: [hi, update({ tools: { replace: [{ reference: fn('kept') }] } })] },
      /^(?!.*local_old).*local_kept/s,
    ],
    ["a hosted tool's result", RESPONSES, { input: [hi, { type: 'mcp_call', output: 'nine figs' }, hi] }, /nine figs/],
    [
      'a compaction',
      MESSAGES,
      { messages: [assistant([{ type: 'compaction', content: 'So far, figs' }]), hi] },
      /So far, figs/,
    ],
    [
      'an added tool',
      MESSAGES,
      {
        messages: [hi, system([{ type: 'tool_addition', tool: { type: 'tool_definition', definition: tool('new') } }])],
      },
      /local_new/,
    ],
    [
      'of no removed tool',
      MESSAGES,
      {
        tools: [tool('old'), tool('kept')],
        messages: [hi, system([{ type: 'tool_removal', tool: { type: 'tool_reference', name: 'old' } }])],
      },
      /^(?!.*local_old).*local_kept/s,
    ],
    [
      "a tool's examples",
      MESSAGES,
      { messages: [hi], tools: [tool('t', { input_examples: [{ city: 'Oslo' }] })] },
      /Oslo/,
    ],
    [
      "a document's context",
      MESSAGES,
      { messages: [user([{ type: 'document', source: textSource, context: 'A draft' }])] },
      /A draft.*Body/s,
    ],
    [
      'an image in a document',
      MESSAGES,
      { messages: [user([{ type: 'document', source: { type: 'content', content: [image] } }])] },
      /Image: .*attached/,
    ],
    [
      'of a failed call',
      MESSAGES,
      { messages: [user([{ type: 'tool_result', status: 'failed', content: 'No' }])] },
      /error="true"/,
    ],
  ])('%s', ([, route, body, heard]) => {
    expect(firstMessage(route, body)).toMatch(heard);
  });
});

test.for([
  ['messages[1].function_call', CHAT, { messages: [hi, assistant(null, { function_call: { name: 'f' } })] }],
  ['tools[0]', CHAT, { messages: [hi], tools: [{ type: 'tool_of_the_future' }] }],
  ['input[1]', RESPONSES, { input: [hi, { type: 'item_of_the_future' }] }],
  ['input[1]', RESPONSES, { input: [hi, { type: 'shell_call_output', output: [] }] }],
  ['tools[0]', RESPONSES, { input: 'Hi', tools: [{ type: 'tool_search', execution: 'client' }] }],
  ['tools[0]', RESPONSES, { input: 'Hi', tools: [{ type: 'shell' }] }],
  ['thread', MESSAGES, { messages: [hi], thread: { type: 'continue', previous_message_id: 'msg_1' } }],
  ['compaction', MESSAGES, { messages: [hi], compaction: { type: 'summarize' } }],
  ['tools[0]', MESSAGES, { messages: [hi], tools: [{ type: 'bash_20250124', name: 'bash' }] }],
  ['messages[0].content[0]', MESSAGES, { messages: [user([{ type: 'block_of_the_future' }])] }],
  ['messages[1]', MESSAGES, { messages: [hi, assistant([image]), hi] }],
])('what would be lost at %s in %s is refused (%#)', ([place, route, body]) => {
  expect(() => read(route, body)).toThrow(`${place}:`);
});
