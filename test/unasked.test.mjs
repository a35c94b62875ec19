// No turn is spent, and no history is sent again, that the user did not ask for.
import { expect } from 'vitest';
import { TOOLS as tools, user } from './support/rig.mjs';
import { test } from './support/test.mjs';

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
