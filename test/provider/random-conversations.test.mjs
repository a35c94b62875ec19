import { expect } from 'vitest';
import { playConversations } from '../support/conversations.mjs';
import { SEEDED, test } from '../support/test.mjs';

test("whatever clients do, each thread's memory is true, each answer is whole and paid once, and the books add up", async ({
  rig,
  standIn,
}) => {
  const seed = Number(process.env.SEED ?? SEEDED.seed);
  const { faults, books, freeSteps } = await playConversations(rig, { conversations: 6, actions: 14, seed });
  expect([faults, books]).toMatchObject([[], { addUp: true }]);
  expect(freeSteps).toBeGreaterThan(0);
  const sent = standIn.turns.map(({ content }) => content).join();
  for (const note of ['Your last reply', 'aside is over', 'have changed', 'did not run. Write again'])
    expect(sent).toContain(note);
  expect(standIn.counts.threads).toBeLessThan(standIn.counts.turns / 2);
});
