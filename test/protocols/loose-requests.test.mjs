import { describe, expect } from 'vitest';
import { TOOLS as tools, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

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
