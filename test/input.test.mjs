// Requests, schemas and arguments as real clients and hosts send them.
import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { measureJson } from '../src/base/json.js';
import { readJsonOutput } from '../src/conversation/json-output.js';
import { remainderAfter } from '../src/conversation/remainder.js';
import { TOOLS as tools, user } from './support/rig.mjs';
import { SEEDED, test } from './support/test.mjs';

const model = 'fable-5';
const toolWith = (value) => [
  { type: 'function', function: { name: 't', parameters: { type: 'object', properties: { value } } } },
];

describe.concurrent('a schema', () => {
  test.for([
    [{ type: 'integer', minimum: 0, exclusiveMinimum: true }, 1, { value: 1 }],
    [{ type: 'string', nullable: true }, null, { value: null }],
    [{ type: 'string' }, null, {}],
    [{ type: 'ARRAY', items: { type: 'int' } }, [1], { value: [1] }],
    [{ type: 'ARRAY', items: { type: 'STRING' }, enum: ['x', 'y'] }, ['x'], { value: ['x'] }],
    [{ type: 'boolean', enum: ['true', 'false'] }, true, { value: true }],
    [{ type: 'any' }, 'x', { value: 'x' }],
    [{ $ref: '#/nowhere' }, 'x', { value: 'x' }],
    [{ type: 'string', pattern: '(?P<name>a)' }, 'a', { value: 'a' }],
  ])('%j takes %j at the first try', async ([schema, value, delivered], { rig, standIn }) => {
    standIn.script = ({ call }) => call('t', { value });
    await rig.serveWithClock();
    expect((await rig.ask('Go on', { tools: toolWith(schema) })).calls).toEqual([['t', delivered]]);
    expect(standIn.turns).toHaveLength(1);
  });

  test.for([
    [{ type: 'integer', minimum: 0, exclusiveMinimum: true }, 0],
    [
      { type: 'OBJECT', properties: { a: { type: 'string', pattern: '^(a+)+$' }, b: { type: 'integer' } } },
      { a: `${'a'.repeat(60)}!`, b: 'x' },
    ],
  ])('%j still refuses %j', async ([schema, value], { rig, standIn }) => {
    standIn.script = ({ call }) => call('t', { value });
    await rig.serveWithClock();
    expect((await rig.ask('Go on', { tools: toolWith(schema) })).error.code).toBe('no_local_call');
  });
});

describe.concurrent('a request', () => {
  test.for(['call_0', undefined])('pairs results in order with calls whose id is %j', async (id, { rig, standIn }) => {
    await rig.serveWithClock();
    const tool_calls = ['read', 'write'].map((name) => ({ id, type: 'function', function: { name, arguments: '{}' } }));
    const results = ['first', 'second'].map((content) => ({ role: 'tool', tool_call_id: id, content }));
    await rig.ask([user('Go on'), { role: 'assistant', tool_calls }, ...results], { tools, stream: false });
    expect(standIn.turns[0].content).toMatch(/name="local_read">\nfirst.*name="local_write">\nsecond/s);
  });

  test('may have flat tools, and a tool_choice with only a type', async ({ rig, standIn }) => {
    standIn.script = ({ call }) => call('read', { path: 'a' });
    await rig.serveWithClock();
    const fields = {
      tools: [{ type: 'function', ...tools[0].function }],
      tool_choice: { type: 'auto' },
      stream: false,
    };
    expect((await rig.ask('Go on', fields)).calls).toHaveLength(1);
  });

  test('for an unknown path gets that path back', async ({ rig }) => {
    await rig.serveWithClock();
    expect(await rig.post('/v1/v1/messages', {})).toMatchObject({
      status: 404,
      text: expect.stringContaining('/v1/v1/messages'),
    });
  });

  test('that is sent to the login page ends the session', async ({ rig, standIn }) => {
    standIn.override = ({ send }) => send(302, {}, { location: '/login?next=%2F' });
    await rig.serveWithClock();
    expect((await rig.ask('Hi')).error.code).toBe('session_expired');
  });

  test('keeps its thread after OpenCode has withdrawn a reminder', async ({ rig, standIn }) => {
    await rig.serveWithClock();
    const parts = (...texts) => user(texts.map((text) => ({ type: 'text', text })));
    const ask = (messages) => rig.ask(messages, { tools }, { userAgent: 'opencode/1.18.0' });
    const { message } = await ask([parts('Plan it', '<system-reminder>Plan mode is active.</system-reminder>')]);
    await ask([
      parts('Plan it'),
      message,
      parts('Go', '<system-reminder>Your mode has changed from plan to build.</system-reminder>'),
    ]);
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });
});

describe.concurrent('MCP arguments', () => {
  test('may be empty, null, quoted or unknown', async ({ rig }) => {
    const args = { model, prompt: 'Hi', thread_id: '', system_prompt: null, timeout_seconds: '60', reason: 'asked to' };
    expect((await (await rig.mcpHere()).call('chat', args)).response).toBe('OK');
  });

  test('that look misspelt are named before they cost a turn', async ({ rig, standIn }) => {
    expect((await (await rig.mcpHere()).call('chat', { model, prompt: 'Hi', threadId: 't1' })).failure).toContain(
      'thread_id',
    );
    expect(standIn.turns).toEqual([]);
  });

  test('wipe a system prompt only by clear_system_prompt', async ({ rig, standIn }) => {
    const host = await rig.mcpHere();
    const { thread_id } = await host.call('chat', { model, prompt: 'One', system_prompt: 'Be brief' });
    await host.call('chat', { model, prompt: 'Two', thread_id, system_prompt: '' });
    expect(standIn.threads.get(thread_id).systemPrompt).toBe('Be brief');
    await host.call('chat', { model, prompt: 'Three', thread_id, clear_system_prompt: true });
    expect(standIn.threads.get(thread_id).systemPrompt).toBeFalsy();
  });
});

describe.concurrent('settings that cannot be used', () => {
  const COMMANDS = ['stop', 'status', 'logs', 'doctor', 'uninstall'];
  test.for([
    ['a socks proxy', { HTTPS_PROXY: 'socks5h://127.0.0.1:1' }, undefined],
    ['a broken settings.json', {}, '{"format": 1, "settings": {'],
  ])('%s stops none of the commands that mend things', async ([, env, saved], { rig }) => {
    rig.hideServiceManagers();
    if (saved) rig.write('.config/hyperagent/settings.json', saved);
    expect((await rig.run(['serve'], { env })).status).toBe(78);
    for (const command of COMMANDS) expect((await rig.run([command], { env })).status, command).not.toBe(78);
  });

  test('advice names the profile', async ({ rig }) => {
    const env = { HYPERAGENT_COOKIES_FILE: rig.path('none.md') };
    expect((await rig.run(['doctor', '--profile', 'work'], { env })).out).toMatch(
      /cookies --profile work|--profile work cookies/,
    );
  });
});

test.for([
  ['Sorry, I cannot rank these; see note [1].', undefined],
  ['I will not return {} or anything.', undefined],
  ['Here you are: [1, 2].', '[1, 2]'],
  ['Sure! {"a": 1} Anything else?', '{"a": 1}'],
])('the JSON output in %j is %j', ([reply, json]) => {
  expect(readJsonOutput(reply, {}).json).toBe(json);
});

describe('for any input', () => {
  test('JSON output is read back as it was written, fenced or not', () => {
    const property = fc.property(
      fc.dictionary(fc.string(), fc.jsonValue()),
      fc.constantFrom('', '```', '```json'),
      (value, fence) => {
        const json = JSON.stringify(value, null, 1);
        const reply = fence ? `${fence}\n${json}\n\`\`\`\n` : json;
        expect(JSON.parse(readJsonOutput(reply, { type: 'object' }).json)).toEqual(JSON.parse(json));
      },
    );
    fc.assert(property, SEEDED);
  });

  test('brackets and quotes inside strings do not count as nesting', () => {
    const text = fc.string({ unit: fc.constantFrom('[', '{', '"', '\\', 'a'), minLength: 200, maxLength: 900 });
    const property = fc.property(text, fc.integer({ min: 120, max: 136 }), (inside, depth) => {
      const json = `${'['.repeat(depth)}${JSON.stringify(inside)}${']'.repeat(depth)}`;
      expect(measureJson(json).excess !== undefined).toBe(depth > 128);
    });
    fc.assert(property, SEEDED);
  });

  test('what was heard and the remainder make the whole', () => {
    const property = fc.property(fc.stringMatching(/^[ab]([ab \n]{0,30}[ab])?$/), fc.nat(32), (whole, cut) => {
      const heard = whole.slice(0, cut);
      expect((heard + remainderAfter(heard, whole)).replace(/\s/g, '')).toBe(whole.replace(/\s/g, ''));
      expect(remainderAfter(`${heard}c`, whole)).toBeUndefined();
    });
    fc.assert(property, SEEDED);
  });
});
