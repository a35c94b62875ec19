import type { Habits } from './habits.js';

/** The GitHub Copilot CLI. */
export const copilot: Habits = {
  product: /^copilot$/i,
  knownBy: { header: 'x-interaction-type', name: 'copilot' },
};
