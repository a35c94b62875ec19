import fc from 'fast-check';
import { expect, test } from 'vitest';
import { firstStep, foldSteps, stepId } from '../../src/conversation/steps.js';
import { SEEDED } from '../support/samples.mjs';

test.for([
  ['read grep list_mcp_resources write', 3],
  ['write write', 1],
  ['task task read', 2],
  ['spawn_agent spawn_agent', 2],
  ['read delete_list', 1],
  ['read todowrite', 1],
  ['exec_command exec_command', 1],
])('the first step of %s has %i', ([names, count]) => {
  expect(
    firstStep(
      names.split(' ').map((name) => ({ name })),
      true,
    ),
  ).toHaveLength(count);
});

test('however a reply is cut into steps, folding gives it back with its results in order', () => {
  const property = fc.property(
    fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 6 }),
    fc.nat(3),
    (sizes, unsent) => {
      const given = sizes.reduce((sum, size) => sum + size);
      const total = given + unsent;
      const calls = Array.from({ length: given }, (_, place) => ({
        id: stepId({ key: 'a'.repeat(17), place, total }),
      }));
      const rest = [...calls];
      const steps = sizes.flatMap((size) => {
        const step = rest.splice(0, size);
        const results = step.map(({ id }, position) => ({ role: 'result', position, parts: [id] }));
        return [{ role: 'assistant', text: '', calls: step }, ...results, { role: 'user', parts: ['Reminder'] }];
      });
      const { messages, open } = foldSteps(steps);
      expect(messages.slice(0, 1 + given)).toEqual([
        { role: 'assistant', text: '', calls },
        ...calls.map(({ id }, position) => ({ role: 'result', position, parts: [id] })),
      ]);
      expect([messages.length, open?.handedOut]).toEqual([
        1 + given + Math.sign(unsent) + sizes.length,
        unsent ? given : undefined,
      ]);
    },
  );
  fc.assert(property, SEEDED);
});
