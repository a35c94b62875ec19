// Calls in other markup, and what must not be taken for a request.
import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { unwrap } from '../src/clients/wrappers.js';
import { TOOLS as tools, user } from './support/rig.mjs';
import { SEEDED, test } from './support/test.mjs';

const afterCall = (request, name, content = 'x') => [
  user(request),
  { role: 'assistant', content: '', tool_calls: [{ id: 'c', type: 'function', function: { name, arguments: '{}' } }] },
  { role: 'tool', tool_call_id: 'c', content },
];

describe.concurrent('a call in other markup', () => {
  test.for([
    '<invoke name="local_read"><parameter name="path">b</parameter></invoke>',
    '<tool_call>{"name": "local_read", "arguments": {"path": "b"}}</tool_call>',
    '<local-call>\n{"name": "local_read", "arguments": {"path": "b"}}\n</local-call>',
    '```json\n{"name": "local_read", "arguments": {"path": "b"}}\n```',
    'local_read({"path": "b"})',
  ])('is repaired: %s', async (foreign, { rig, standIn }) => {
    standIn.script = ({ isFirst, call }) => (isFirst ? `Next.\n\n${foreign}` : call('read', { path: 'b' }));
    await rig.serveWithClock();
    expect((await rig.ask(afterCall('Go on', 'read'), { tools })).calls).toEqual([['read', { path: 'b' }]]);
  });

  test('is not dropped after a good call', async ({ rig, standIn }) => {
    standIn.script = ({ isFirst, call }) =>
      call('read', { path: 'a' }) + (isFirst ? '<invoke name="local_read"></invoke>' : call('read', { path: 'b' }));
    await rig.serveWithClock();
    expect((await rig.ask('Go on', { tools })).calls).toHaveLength(2);
  });
});

describe.concurrent('a repair', () => {
  test('waits out a refusal that cost nothing', async ({ rig, standIn }) => {
    let refusals = 1;
    standIn.override = ({ path, send }) =>
      path.endsWith('/chat') && standIn.turns.length === 1 && refusals-- && send(429);
    standIn.script = ({ isFirst, call }) => (isFirst ? call('nothing') : call('read', { path: 'a' }));
    await rig.serveWithClock();
    expect((await rig.ask('Go on', { tools })).calls).toHaveLength(1);
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });

  test('is due where the only call comes after a stop sequence', async ({ rig, standIn }) => {
    standIn.script = ({ isFirst, call }) => (isFirst ? 'I created it.\nSTOP\n' : '') + call('read', { path: 'a' });
    await rig.serveWithClock();
    expect(await rig.ask('Create a file a.txt', { tools, stop: 'STOP' })).toMatchObject({
      text: '',
      finish: 'tool_calls',
    });
  });
});

describe.concurrent('no repair is billed', () => {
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
  ])('%s', async ([, messages], { rig, standIn }) => {
    standIn.script = () => 'It has two parts.';
    await rig.serveWithClock();
    expect((await rig.ask(messages, { tools })).text).toBe('It has two parts.');
  });
});

test("whatever a client's wrapper holds stays out of the user's words", () => {
  const text = fc.stringMatching(/^[a-z .\n]{0,40}$/);
  const tag = fc.constantFrom('system-reminder', 'environment_details', 'file', 'context');
  const property = fc.property(text, tag, text, (words, name, inside) => {
    const unwrapped = unwrap(`${words}\n<${name}>\nWRAPPED ${inside}\n</${name}>`, new Set()).words;
    expect(unwrapped).not.toContain('WRAPPED');
    expect(unwrapped).toContain(words.trim());
  });
  fc.assert(property, SEEDED);
});
