import { expect, test } from 'vitest';
import { turnsOf } from '../../src/turns/budget.js';

test.for([
  [1, 1, '1 of 1 turn'],
  [1, 3, '1 of 3 turns'],
  [3, 1, '3 turns (the cap is 1)'],
])('%i turns under a cap of %i are "%s"', ([used, cap, words]) => {
  expect(turnsOf(used, cap)).toBe(words);
});
