import { describe, expect } from 'vitest';
import { TOOLS as tools, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const afterCall = (request, name, content = 'x') => [
  user(request),
  { role: 'assistant', content: '', tool_calls: [{ id: 'c', type: 'function', function: { name, arguments: '{}' } }] },
  { role: 'tool', tool_call_id: 'c', content },
];

describe.concurrent('a call in other markup', () => {
  test.for(['local_read({"path": "b"})'])('is repaired: %s', async (foreign, { rig, standIn }) => {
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

test.concurrent.for([
  ['is not told the tools again', (turns) => 1000 * turns, false],
  ['is told them, if the size that Hyperagent shows is an old one', () => 1000, true],
])('in a repair, a thread that has not shrunk %s', async ([, sizeAfter, isTold], { rig, standIn }) => {
  standIn.override = ({ path, send }) =>
    path.endsWith('/usage') &&
    send(200, {
      lastCapture: { input_tokens: sizeAfter(standIn.turns.length), output_tokens: 1 },
      totals: { total_cost_usd: standIn.turns.length },
    });
  standIn.script = ({ number, call }) => (number < 2 ? 'No.' : call('read', { path: 'a' }));
  await rig.serveHere();
  const { message } = await rig.ask('Hi', { tools });
  await rig.ask([user('Hi'), message, user('Read the file a.txt')], { tools });
  expect(standIn.turns[2].content.includes('Local tools:')).toBe(isTold);
});
