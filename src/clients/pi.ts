import type { Habits } from './habits.js';

export const pi: Habits = {
  product: /^pi$/i,
  retriesOnWords: () => true,
};
