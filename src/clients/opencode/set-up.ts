import { execFileSync } from 'node:child_process';
import { readInstallRecord } from '../../set-up/install-record.js';
import type { Launcher } from '../../set-up/launcher.js';
import type { SetUp } from '../../set-up/set-up.js';
import { checkOpenCode } from './check.js';
import { launchConfig } from './config.js';
import { entriesFor } from './entries.js';
import { installer } from './installer.js';
import { readRecord } from './record.js';

const launcher: Launcher = {
  npmPackage: 'opencode-ai',
  resumeArgs: '--continue',
  refusedFlags: /^--(?:attach|server)\b/,
  refusedCommand: 'attach',
  plan: (context) => ({
    variables: { OPENCODE_CONFIG_CONTENT: launchConfig('opencode', context) },
    // Version 2 would hand the session to a background server, which has none of our variables.
    lastFlags: isVersion2() && !context.args.includes('--standalone') ? ['--standalone'] : [],
  }),
};

/** Version 1 prints a bare number. */
function isVersion2(): boolean {
  return /^opencode v/.test(execFileSync('opencode', ['--version'], { encoding: 'utf8', stdio: 'pipe' }));
}

export const setUp: SetUp = {
  snippet: (context) => ({
    where: 'The install command adds this for you. By hand, merge it into ~/.config/opencode/opencode.jsonc.',
    text: JSON.stringify(entriesFor(context), null, 2),
  }),
  launcher,
  installer,
  check({ settings }) {
    const isLeftAlone = !readRecord(settings) && readInstallRecord(settings)?.skipped?.includes('opencode');
    return isLeftAlone ? [] : [checkOpenCode(settings)];
  },
};
