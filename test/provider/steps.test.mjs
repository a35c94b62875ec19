import { describe, expect } from 'vitest';
import { DialectClient } from '../support/dialects.mjs';
import { eventually, holdAfterFirstWord, TOOLS, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const named = (name) => ({ ...TOOLS[0], function: { ...TOOLS[0].function, name } });
const tools = ['read', 'edit', 'bash'].map(named);
const CALLS = ['read', 'read', 'edit', 'bash'];
const namesOf = ({ calls }) => calls.map((call) => call.function.name).join(' ');
const OPENCODE = ['chat', 'opencode/1.19.5'];
const CODEX = ['responses', 'codex-tui/0.177.4'];

/** The model asks for two reads, an edit and a command. `next` sends the results of the last step. */
async function begin(rig, [dialect, userAgent], fields = {}) {
  const { standIn } = rig;
  const service = await rig.serveWithClock({ HYPERAGENT_RECOVERY_SECONDS: '600' });
  const reply = ({ call }) => `On it.\n${CALLS.map((name, at) => call(name, { path: String(at) })).join('')}`;
  standIn.script = (turn) => (turn.number ? 'Finished.' : reply(turn));
  const client = new DialectClient(rig.port, dialect, { model: 'fable-5', ...fields });
  const history = [user('Go on')];
  const ask = (messages = history, { headers, ...options } = {}) =>
    client.ask(messages, { tools, headers: { 'user-agent': userAgent, 'session-id': 'one', ...headers }, ...options });
  const add = ({ text, calls }, result = 'Fine') =>
    history.push(
      { role: 'assistant', content: text, tool_calls: calls },
      ...calls.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: result })),
    );
  const next = (step, result, ...more) => add(step, result) && history.push(...more) && ask();
  return { service, history, ask, add, next, reply, sent: () => standIn.turns.at(-1).content };
}

describe.concurrent.for([OPENCODE, CODEX])('in %s, for %s, a reply of four calls', (client) => {
  test('takes three steps and one turn, and its thread gets all results at once', async ({ rig, standIn }) => {
    const { ask, next, sent } = await begin(rig, client);
    const first = await ask();
    const second = await next(first, 'A', user('<system-reminder>Mind the style.</system-reminder>'));
    expect((await ask()).calls).toEqual(second.calls);
    const third = await next(second, 'B');
    expect([first, second, third].map(namesOf)).toEqual(['read read', 'edit', 'bash']);
    expect([first.text, second.text, standIn.turns[0].content]).toEqual([
      'On it.\n',
      '',
      expect.stringContaining('one after another'),
    ]);
    await next(third, 'C');
    expect(sent().replace(/-\w{12}| name="\w+"|\n/g, '')).toBe(
      `${[...'AABC'].map((result) => `<local-result>${result}</local-result>`).join('')}<user><system-reminder>Mind the style.</system-reminder></user>`,
    );
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
    expect((await rig.json(['usage'])).usage).toMatchObject([{ turns: 2, saved_turns: 2 }]);
    expect(await (await fetch(rig.url)).text()).toContain('2 turns saved');
  });

  test('goes on past a cap that its turn has reached', async ({ rig }) => {
    await rig.run(['budget', '--turns', '1']);
    const { ask, next } = await begin(rig, client);
    expect(namesOf(await next(await ask()))).toBe('edit');
  });

  test('ends at a restart, and the thread is told which calls did not run', async ({ rig, standIn }) => {
    const { service, ask, next, sent, history } = await begin(rig, client);
    const second = await next(await ask());
    await service.restart();
    expect((await next(second)).text).toBe('Finished.');
    expect(sent()).toMatch(/had 4 calls, and call 4 did not run/);
    await ask([...history, { role: 'assistant', content: 'Finished.' }, user('More')]);
    expect([sent().includes('did not run'), standIn.counts.threads]).toEqual([false, 1]);
  });

  test('has all its steps if it is read from its thread after a restart', async ({ rig, standIn }) => {
    const { service, ask, next, reply, history } = await begin(rig, client);
    const held = holdAfterFirstWord(standIn, (turn) => `\n${reply(turn)}`);
    await ask(history, { leave: true });
    const { clock } = await service.restart();
    held.release();
    expect([namesOf(await next(await clock.windUntil(ask(), 250))), standIn.turns.length]).toEqual(['edit', 1]);
  });
});

describe.concurrent('no more steps run', () => {
  const COMPACTION = user('You are performing a CONTEXT CHECKPOINT COMPACTION');

  test.for([
    ['the user has said something', OPENCODE, 'Fine', [user('Leave it')]],
    ['the user has refused one', OPENCODE, 'The user rejected permission to use this specific tool call.'],
    ['a rule has forbidden one', OPENCODE, 'The user has specified a rule which prevents you'],
    ['one was aborted', OPENCODE, 'Tool execution aborted'],
    ['a patch was refused', CODEX, 'patch rejected by user'],
    ['Esc was pressed', CODEX, 'Fine', [user('<turn_aborted>\nStopped\n</turn_aborted>')]],
    ['the user has run a command', CODEX, 'Fine', [user('<user_shell_command>\nls\n</user_shell_command>')]],
    ['a command is still running', CODEX, 'Chunk ID: 1\nWall time: 10 seconds\nProcess running with session ID 7'],
    ['plan mode has begun', CODEX, 'Fine', [{ role: 'developer', content: '<collaboration_mode># Plan Mode' }]],
    ['the history is compacted', CODEX, 'Fine', [COMPACTION]],
  ])('once %s', async ([, client, result, more = []], { rig, standIn }) => {
    const { ask, next, sent, history } = await begin(rig, client);
    const reply = await next(await ask(), result, ...more);
    expect([reply.calls, sent(), standIn.counts.threads]).toEqual([
      [],
      expect.stringContaining('calls 3, 4 did not run'),
      1,
    ]);
    const withoutCause = history
      .slice(0, 4)
      .map((message) => (message.role === 'tool' ? { ...message, content: 'Fine' } : message));
    expect((await ask(withoutCause)).calls).toEqual([]);
  });

  test.for([
    ['in another session', { headers: { 'session-id': 'two' } }],
    ['if their tool is withdrawn', { tools: [named('read')] }],
  ])('%s', async ([, options], { rig }) => {
    const { ask, add, history } = await begin(rig, CODEX);
    add(await ask());
    expect((await ask(history, options)).calls).toEqual([]);
  });

  test('for a history that has gone back to an earlier one', async ({ rig }) => {
    const { ask, next, history } = await begin(rig, OPENCODE);
    await next(await next(await ask()));
    expect((await ask(history.slice(0, 4))).calls).toEqual([]);
  });
});

test.concurrent('a side question between two steps ends neither them nor the thread', async ({ rig, standIn }) => {
  const { ask, add, next, sent, history } = await begin(rig, CODEX);
  add(await ask());
  const headers = { 'x-codex-turn-metadata': '{"thread_source":"tui_side_chat"}' };
  await ask([...history, user('Side conversation boundary.'), user('Why?')], { headers });
  expect(sent()).toContain('have not run yet');
  await next(await next(await ask()));
  expect([sent().match(/<local-result-\w+ name/g).length, standIn.counts]).toEqual([2, { threads: 1, turns: 3 }]);
});

describe.concurrent('a caller', () => {
  test.for([
    ['that is an SDK', ['chat', 'OpenAI/JS'], /may run at once/],
    ['that runs them in order', ['messages', 'claude-cli/2'], /one after another/],
  ])('%s gets all calls in one reply', async ([, client, wording], { rig }) => {
    const { ask, sent } = await begin(rig, client);
    expect([namesOf(await ask()), sent()]).toEqual([CALLS.join(' '), expect.stringMatching(wording)]);
  });

  test.for([
    ['chat', { parallel_tool_calls: false }],
    ['responses', { parallel_tool_calls: false }],
    ['messages', { tool_choice: { type: 'auto', disable_parallel_tool_use: true } }],
  ])(
    'that takes one call at a time in %s gets them so, with no repair',
    async ([dialect, fields], { rig, standIn }) => {
      const { ask, next } = await begin(rig, [dialect, 'OpenAI/JS'], fields);
      const steps = [await ask()];
      while (steps.at(-1).calls.length) steps.push(await next(steps.at(-1)));
      expect([steps.map(namesOf), standIn.counts]).toEqual([[...CALLS, ''], { threads: 1, turns: 2 }]);
      await eventually(async () => (await rig.books()).at(-1).saved_turns === 3, 5);
    },
  );
});

describe.concurrent('between two steps', () => {
  test.for([
    [CODEX, '<instructions>Stop, do not edit</instructions>'],
    [OPENCODE, '<system-reminder>\nThe user sent the following message:\nStop\n</system-reminder>'],
  ])("%s: the user's words in a tag end them", async ([client, words], { rig }) => {
    const { ask, next } = await begin(rig, client);
    expect((await next(await ask(), 'Fine', user(words))).text).toBe('Finished.');
  });

  test.for([
    ['Cline/3.50', 'The user denied this operation.'],
    ['Zed/0.2', 'Permission to run tool denied by user'],
    ['node', 'The user rejected permission to use this specific tool call.'],
    ['OpenClaw/1', 'Not allowed, in words that we do not know.'],
  ])('a refusal in %s ends them, where it asks for one call at a time', async ([userAgent, refusal], { rig }) => {
    const { ask, next } = await begin(rig, ['chat', userAgent], { parallel_tool_calls: false });
    expect((await next(await ask(), refusal)).text).toBe('Finished.');
  });

  test('a side conversation of two exchanges, after a reminder, keeps the thread and the steps', async ({
    rig,
    standIn,
  }) => {
    const { ask, add, next, sent, history } = await begin(rig, CODEX);
    const headers = { 'x-codex-turn-metadata': '{"thread_source":"tui_side_chat"}' };
    add(await ask());
    history.push(user('<environment_context>Later</environment_context>'));
    const side = [...history, user('Side conversation boundary.'), user('Why?')];
    await ask(side, { headers });
    await ask([...side, { role: 'assistant', content: 'Finished.' }, user('And?')], { headers });
    expect(sent()).not.toMatch(/aside is over|Write again/);
    const edit = await ask();
    await next(await next(edit));
    expect([namesOf(edit), standIn.counts]).toEqual(['edit', { threads: 1, turns: 4 }]);
  });
});

test.concurrent.for([
  ['edit', 'edit'],
  ['bash', ''],
])('a tool_choice of %s between two steps gets the free step "%s"', async ([name, expected], { rig }) => {
  const { ask, add, history } = await begin(rig, OPENCODE);
  add(await ask());
  const client = new DialectClient(rig.port, 'chat', { model: 'fable-5', tool_choice: { name } });
  const reply = await client.ask(history, { tools, headers: { 'user-agent': OPENCODE[1], 'session-id': 'one' } });
  expect(namesOf(reply)).toBe(expected);
});
