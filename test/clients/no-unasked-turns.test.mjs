// No turn is spent, and no history is sent again, that the user did not ask for.
import { describe, expect } from 'vitest';
import { TOOLS as tools, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const said = (content) => ({ role: 'assistant', content });
const system = (content) => ({ role: 'system', content });
const parts = (...texts) => user(texts.map((text) => ({ type: 'text', text })));

test.concurrent.for([
  ['is known, and has not shrunk', [900, 1000], false],
  ['has shrunk by half', [900, 400], true],
  ['is not known', [], true],
])('where the context %s, a repair repeats the tools: %j %s', async ([, sizes, repeats], { rig, standIn }) => {
  standIn.override = ({ path, send }) =>
    path.endsWith('/usage') &&
    send(200, { lastCapture: { input_tokens: sizes[standIn.turns.length - 1], output_tokens: 5 } });
  await rig.serveHere();
  await rig.ask('Hi', { tools });
  standIn.script = ({ number, call }) => (number === 1 ? 'Done.' : call('read', { path: 'a' }));
  await rig.ask([user('Hi'), said('OK'), user('Create the file a.txt')], { tools });
  expect(standIn.turns[2].content.includes('Local tools:')).toBe(repeats);
});

test.concurrent.for([
  ['claude-cli/2', 1],
  ['OpenAI/JS', 2],
])('a question that %s joins to a request for a file costs %i turns', async ([userAgent, turns], { rig, standIn }) => {
  await rig.serveHere();
  await rig.ask([parts('Create a file hello.txt', 'And HTTP 418.')], { tools }, { userAgent });
  expect(standIn.turns).toHaveLength(turns);
});

describe.concurrent('a new system prompt', () => {
  const LONG = user('old history, '.repeat(100));
  const KILO = { userAgent: 'Kilo-Code/7', headers: { 'x-session-id': 'one' } };
  const HOOK = { userAgent: 'claude-cli/2', headers: { 'x-claude-code-request-class': 'auxiliary' } };

  test.for([
    ["is told to a coding client's thread", LONG, KILO, KILO, 1],
    ['takes a new thread where that is the smaller message', user('Hi'), KILO, KILO, 2],
    ["takes a new thread if it is a program's", LONG, {}, {}, 2],
    ["takes a new thread if it is another client's", LONG, { userAgent: 'pi/1' }, { userAgent: 'QwenCode/1' }, 2],
    ["takes a new thread if it is another session's", LONG, KILO, { userAgent: 'Kilo-Code/7' }, 2],
    ["takes a new thread if it is a hook's", LONG, { userAgent: 'claude-cli/2' }, HOOK, 2],
  ])('%s', async ([, first, before, after, threads], { rig, standIn }) => {
    await rig.serveHere();
    await rig.ask([system('S'), first], {}, before);
    const history = [system('T'), first, said('OK'), user('Why?')];
    await rig.ask(history, {}, after);
    expect([standIn.counts.threads, /replaces.*<system-\w+>\nT\n/s.test(standIn.turns[1].content)]).toEqual([
      threads,
      threads === 1,
    ]);
    await rig.ask([...history, said('OK'), user('More')], {}, after);
    expect(standIn.turns[2].content).not.toContain('<system-');
  });

  test("is told for the context that Qwen Code rebuilds, whose dates don't count", async ({ rig, standIn }) => {
    const reminder = (text) => `<system-reminder>\n${text}\n</system-reminder>`;
    const context = (files) => reminder(`This is the Qwen Code. We are setting up the context. ${files}`);
    const [date, options] = [reminder('The current date is: Saturday'), { userAgent: 'QwenCode/0.24.4' }];
    await rig.serveHere();
    await rig.ask([system('S'), parts(context('a'), date, LONG.content)], {}, options);
    await rig.ask(
      [system('S'), parts(context('a and b'), LONG.content), said('OK'), parts(date, 'Again')],
      {},
      options,
    );
    expect(
      standIn.turns.map(({ content }) => ['Saturday', 'a and b', 'old history'].map((text) => content.includes(text))),
    ).toEqual([
      [true, false, true],
      [true, true, false],
    ]);
  });
});

test.concurrent("the model is told that Copilot's view has shown it no image", async ({ rig, standIn }) => {
  await rig.serveHere();
  const call = { id: 'c', type: 'function', function: { name: 'view', arguments: '{}' } };
  const result = { role: 'tool', tool_call_id: 'c', content: 'Viewed image file successfully.' };
  await rig.ask(
    [user('Look'), { ...said(''), tool_calls: [call] }, result],
    { tools },
    { headers: { 'x-initiator': 'agent' } },
  );
  expect(standIn.turns[0].content).toContain('you have not seen it');
});
