import { after, type Habits } from './habits.js';
import { openCode, titleOf, wordsToTitle } from './opencode.js';
import { launchConfig } from './opencode-config.js';

/** The Kilo CLI, a fork of OpenCode 1. */
export const kilo: Habits = {
  ...openCode,
  product: /^kilo-?code$/i,
  answerLocally(conversation, caller) {
    const words = wordsToTitle(conversation, caller);
    // It lists the user's messages, and the first is the topic.
    return words && titleOf(after('User messages, oldest to newest:\n1. ', words).split('\n2. ', 1).join());
  },
  launcher: {
    program: 'kilo',
    npmPackage: '@kilocode/cli',
    resumeArgs: '--continue',
    refusedFlags: /^--(?:attach|cloud-fork)\b/,
    refusedCommand: 'attach',
    plan: (context) => ({
      variables: {
        KILO_CONFIG_CONTENT: launchConfig(context, context.env.KILO_CONFIG_CONTENT),
        // A daemon would have none of our variables.
        KILO_NO_DAEMON: '1',
        // These two send sessions and code to Kilo's own servers.
        KILO_DISABLE_SESSION_INGEST: '1',
        KILO_DISABLE_CODEBASE_INDEXING: '1',
      },
    }),
  },
};
