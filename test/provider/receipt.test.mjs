import { describe, expect } from 'vitest';
import { TOOLS as tools, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const step = (name, args, content = 'ok') => [
  {
    role: 'assistant',
    tool_calls: [{ id: 'c', type: 'function', function: { name, arguments: JSON.stringify(args) } }],
  },
  { role: 'tool', tool_call_id: 'c', content },
];
const read = step('read', { filePath: 'hosts' });

describe.concurrent('the receipt', () => {
  test.for([
    [[user('Write my stand-up note')], 'No local tool ran since your last message.'],
    [[user('Go on'), ...read, ...read], 'Local tools since your last message: read ×2.'],
    [[user('Edit a.txt'), ...step('write', {})], 'Local tools since your last message: write ×1.'],
  ])('is in the reasoning, and leaves the answer alone: %#', async ([messages, receipt], { rig, standIn }) => {
    standIn.script = () => 'I fixed the bug.';
    await rig.serveWithClock();
    const { text, reasoning } = await rig.ask(messages, { tools });
    expect([text, reasoning.trim(), standIn.turns.length]).toEqual(['I fixed the bug.', `[${receipt}]`, 1]);
  });

  test.for(['Edit a.txt: replace x with y', 'Edit hosts: add a line'])(
    'is in the answer where %j was not met',
    async (request, { rig }) => {
      await rig.serveWithClock();
      expect((await rig.ask([user(request), ...read], { tools })).text).toMatch(/^OK\s+\[No local tool/);
    },
  );

  test("is kept from an SDK's caller, who takes the last item for the answer", async ({ rig }) => {
    await rig.serveWithClock();
    const { output } = await rig.openai.responses.create({ model: 'fable-5', input: 'Hi', tools });
    expect(output.map(({ type }) => type)).toEqual(['message']);
  });

  test("tells of the day's spending from 80% of a cap", async ({ rig }) => {
    await rig.run(['budget', '--turns', '5']);
    await rig.serveWithClock();
    const receipts = [];
    for (let turn = 1; turn <= 4; turn++) receipts.push((await rig.ask(`Question ${turn}`, { tools })).reasoning);
    expect(receipts.map((receipt) => /4 of 5/.test(receipt))).toEqual([false, false, false, true]);
  });
});
