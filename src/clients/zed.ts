import type { Client } from './client.js';
import type { Habits } from './habits.js';

/** Zed writes a mention as a link, and puts the file in a `<context>` after the words. */
const habits: Habits = {
  product: /^zed$/i,
  refusedResult: /^Permission to run tool denied/,
  ownParts: (parts) =>
    parts.map((part) =>
      typeof part === 'string' ? part.replace(/\[@([^\]\n]{1,300})\]\((?:file|zed):[^)\s]{0,2000}\)/g, '$1') : part,
    ),
};

export const zed: Client = { name: 'zed', habits };
