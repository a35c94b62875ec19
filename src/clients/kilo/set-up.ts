import type { Launcher } from '../../set-up/launcher.js';
import type { SetUp } from '../../set-up/set-up.js';
import { launchScript } from '../../set-up/snippet.js';
import { launchConfig } from '../opencode/config.js';

const launcher: Launcher = {
  npmPackage: '@kilocode/cli',
  resumeArgs: '--continue',
  refusedFlags: /^--(?:attach|cloud-fork)\b/,
  refusedCommand: 'attach',
  plan: (context) => ({
    variables: {
      KILO_CONFIG_CONTENT: launchConfig('kilo', context),
      // A daemon would have none of our variables.
      KILO_NO_DAEMON: '1',
      // These two send sessions and code to Kilo's own servers.
      KILO_DISABLE_SESSION_INGEST: '1',
      KILO_DISABLE_CODEBASE_INDEXING: '1',
    },
  }),
};

export const setUp: SetUp = { launcher, snippet: (context) => launchScript('kilo', launcher, context) };
