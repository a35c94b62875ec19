import type { Client } from '../client.js';
import { after, type Habits } from '../habits.js';
import { openCodeHabits, titleOf, wordsToTitle } from '../opencode/index.js';

/** The Kilo CLI, a fork of OpenCode 1. */
const habits: Habits = {
  ...openCodeHabits,
  product: /^kilo-?code$/i,
  answerLocally(conversation, caller) {
    const words = wordsToTitle(conversation, caller);
    // It lists the user's messages, and the first is the topic.
    return words && titleOf(after('User messages, oldest to newest:\n1. ', words).split('\n2. ', 1).join());
  },
};

export const kilo: Client = { name: 'kilo', habits, loadSetUp: async () => (await import('./set-up.js')).setUp };
