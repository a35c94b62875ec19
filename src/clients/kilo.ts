import { after, type Habits } from './habits.js';
import { openCode, titleOf, wordsToTitle } from './opencode.js';

/** The Kilo CLI, a fork of OpenCode 1. */
export const kilo: Habits = {
  ...openCode,
  product: /^kilo-?code$/i,
  answerLocally(conversation, caller) {
    const words = wordsToTitle(conversation, caller);
    // It lists the user's messages, and the first is the topic.
    return words && titleOf(after('User messages, oldest to newest:\n1. ', words).split('\n2. ', 1).join());
  },
};
