import { expect } from 'vitest';
import { playConversations } from './support/conversations.mjs';
import { SEEDED, test } from './support/test.mjs';

test("whatever clients do, each thread's memory is true, each answer is whole and paid once, and the books add up", async ({
  rig,
  standIn,
}) => {
  const seed = Number(process.env.SEED ?? SEEDED.seed);
  const { faults, books } = await playConversations(rig, { conversations: 6, actions: 14, seed });
  expect([faults, books]).toMatchObject([[], { addUp: true }]);
  const sent = standIn.turns.map(({ content }) => content).join();
  for (const note of ['Your last reply', 'aside is over', 'have changed']) expect(sent).toContain(note);
  expect(standIn.counts.threads).toBeLessThan(standIn.counts.turns / 2);
});
