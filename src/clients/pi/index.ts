import type { Client } from '../client.js';
import type { Habits } from '../habits.js';

const habits: Habits = {
  product: /^pi$/i,
  runsCalls: 'at once',
  // It asks for no permission by itself. These are the words of its extensions that do.
  refusedResult: /^(?:Tool execution was blocked|Blocked by user)/,
  unfinishedResult: /(?:Operation|Command) aborted$/,
  retriesOnWords: () => true,
};

export const pi: Client = { name: 'pi', habits, loadSetUp: async () => (await import('./set-up.js')).setUp };
