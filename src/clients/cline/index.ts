import type { Client } from '../client.js';
import type { Habits } from '../habits.js';

/** Cline, and forks such as Roo Code. */
const habits: Habits = {
  product: /^(?:cline|roo-?code)$/i,
  refusedResult: /^(?:\[.{0,300}\] Result:\s*)?(?:The user denied|\{"status":\s*"denied")/s,
  wordTags: ['task', 'user_message', 'user_input', 'feedback', 'answer'],
  ownParts: (parts) =>
    parts.filter((part) => typeof part !== 'string' || !/^\s*# (?:task_progress|TODO LIST)/i.test(part)),
  planMode(text) {
    const mode = /# Current Mode\s+(?:<slug>)?(\w+)|<user_input mode="(\w+)"/.exec(text);
    return mode ? /^(?:plan|architect|ask)$/i.test(mode[1] ?? mode[2] ?? '') : undefined;
  },
};

export const cline: Client = { name: 'cline', habits, loadSetUp: async () => (await import('./set-up.js')).setUp };
