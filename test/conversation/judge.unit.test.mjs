import { describe, expect, test } from 'vitest';
import { verdictOn } from '../support/decisions.mjs';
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
