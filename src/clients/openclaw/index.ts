import type { Client } from '../client.js';
import type { Habits } from '../habits.js';

const habits: Habits = {
  product: /^openclaw$/i,
  transientMessage: /^<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>/,
  // The user's words stand between a date in brackets and a last line about the runtime.
  ownParts: (parts) =>
    parts.map((part) => {
      const date = typeof part === 'string' && /^\[[^\]\n]{0,20}\d{4}-\d\d-\d\d[^\]\n]{0,40}\] /.exec(part);
      return date ? (part.slice(date[0].length).split('\nRuntime: ', 1)[0] ?? '') : part;
    }),
};

export const openClaw: Client = {
  name: 'openclaw',
  habits,
  loadSetUp: async () => (await import('./set-up.js')).setUp,
};
