import { describe, expect, test } from 'vitest';
import { markersOf } from '../../src/conversation/markers.js';
import { callOf, TAG, verdictOn } from '../support/decisions.mjs';
import { TOOLS as tools, user } from '../support/samples.mjs';

const afterCall = (request, name, content = 'x') => [
  user(request),
  { role: 'assistant', content: '', tool_calls: [{ id: 'c', type: 'function', function: { name, arguments: '{}' } }] },
  { role: 'tool', tool_call_id: 'c', content },
];

describe('no repair is due', () => {
  const parts = (...texts) => [user(texts.map((text) => ({ type: 'text', text })))];
  test.for([
    [
      'in plan mode',
      parts(
        '<task>\nAdd logging to a.ts\n</task>',
        '<environment_details>\n# Current Mode\nPLAN MODE\n</environment_details>',
      ),
    ],
    ['for an attached file', parts('What is this?\n\n<file name="todo.md">\nCreate a file a.txt\n</file>')],
    ['for a request to read what is attached', parts('Read a.txt\n\n<file name="a.txt">\nhello\n</file>')],
    ['for pasted code', parts('Review calc.py:\n```python\ndef add(a, b): return a - b\n```')],
    [
      'for a question about earlier work',
      [
        ...afterCall('Edit a.txt', 'write'),
        { role: 'assistant', content: 'Done.' },
        user('Show me what you changed in a.txt'),
      ],
    ],
  ])('%s', ([, messages]) => {
    expect(verdictOn('It has two parts.', { messages, tools })).toMatchObject({ prose: 'It has two parts.' });
  });
});

test.for([
  '<invoke name="local_read"><parameter name="path">b</parameter></invoke>',
  '<tool_call>{"name": "local_read", "arguments": {"path": "b"}}</tool_call>',
  '<local-call>\n{"name": "local_read", "arguments": {"path": "b"}}\n</local-call>',
  '```json\n{"name": "local_read", "arguments": {"path": "b"}}\n```',
  'local_read({"path": "b"})',
])('a call is known in the markup %s', (foreign) => {
  expect(verdictOn(`Next.\n\n${foreign}`, { messages: afterCall('Go on', 'read'), tools }).kind).toBe('guess');
});

describe('the verdict', () => {
  const read = callOf('read', { path: 'a' });
  const DECLINED = `${markersOf(TAG).noCall}\nI would rather not.`;
  const json = { response_format: { type: 'json_object' } };
  const summary = ({ kind, prose, calls, opening, closing, hasDroppedCalls }) =>
    kind ??
    [prose.trim(), calls.length, opening && 'opening', closing && 'closing', hasDroppedCalls && 'dropped']
      .filter(Boolean)
      .join(' ');

  test.for([
    ['plain prose', 'Hello.', {}, 'Hello.'],
    ['prose and a call', `Look.\n${read}`, {}, 'Look. 1'],
    ['an empty reply', ' ', {}, 'call'],
    ['an empty reply with a question', '', { draft: { questions: ['Which?'] } }, ''],
    ['an unknown tool', callOf('swim'), {}, 'guess'],
    ['a call where no tool is offered', read, { tools: [] }, 'call'],
    ['a mention of a call where no tool is offered', `See local-call-${TAG}.`, { tools: [] }, 'call'],
    ['a mention of a result where no tool is offered', `See local-result-${TAG}.`, { tools: [] }, 'call'],
    ['wrong arguments', callOf('read'), {}, 'call'],
    ['too many calls', read.repeat(1001), {}, 'call'],
    ['the tag with no call', `I would use ${TAG}.`, {}, 'call'],
    ['a made-up result before a call', `<local-result-${TAG}>\n${read}`, {}, 'call'],
    ['a call after a made-up result', `${read}<local-result-${TAG}>\n${read}`, {}, '1 dropped'],
    ['a foreign call after a good one', `${read}<invoke name="local_read"></invoke>`, {}, 'guess'],
    ['speech for the user', `<assistant-${TAG}>\nHi.</assistant-${TAG}>More`, { tools: [] }, 'Hi.'],
    ['no call where one is required', 'No.', { tool_choice: 'required' }, 'call'],
    ['another tool than the one named', read, { tool_choice: { name: 'write' } }, 'call'],
    ['the tool that was named', read, { tool_choice: { name: 'read' } }, '1'],
    ['a remote tool', 'Done.', { draft: { usedRemoteTool: true } }, 'guess'],
    ['a claim of work that was asked for', 'Done.', { asked: 'Create a file a.txt' }, 'guess'],
    ['a question about that work', '', { asked: 'Create a file a.txt', draft: { questions: ['Where?'] } }, 'closing'],
    ['no call after a repair', 'Done.', { context: { repairing: 'guess' } }, 'call'],
    ['declining after a guess', DECLINED, { context: { repairing: 'guess' } }, 'I would rather not. opening'],
    ['declining after a broken call', DECLINED, { context: { repairing: 'call' } }, 'call'],
    ['declining unasked', DECLINED, {}, 'I would rather not. opening'],
    ['prose after a repair with no tools', 'Fine.', { tools: [], context: { repairing: 'call' } }, 'Fine.'],
    ['prose where JSON is due', 'Sure.', json, 'json'],
    ['JSON after its repair', '{}', { ...json, context: { repairing: 'json' } }, '{}'],
    ['JSON that holds a stop sequence', '{"a": "END"}', { ...json, stop: 'END' }, '{"a": "END"}'],
    ['a call after a stop sequence', `Hi END\n${read}`, { stop: 'END' }, 'Hi END'],
    ['a stop before a required call', `Hi END\n${read}`, { stop: 'END', tool_choice: 'required' }, 'call'],
    [
      'the same, once the client has it',
      `Hi END\n${read}`,
      { stop: 'END', tool_choice: 'required', context: { hasStopped: true } },
      'Hi END',
    ],
  ])('on %s', ([, reply, { asked = 'Go on', draft, context, ...fields }, expected]) => {
    expect(summary(verdictOn(reply, { messages: [user(asked)], tools, ...fields }, draft, context))).toBe(expected);
  });

  test.for([
    ['read', 'Done. closing'],
    ['write', 'Done.'],
  ])('on a claim of a change after a call of %s', ([tool, expected]) => {
    expect(summary(verdictOn('Done.', { messages: afterCall('Create a file a.txt', tool), tools }))).toBe(expected);
  });
});
