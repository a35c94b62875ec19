import { execFileSync } from 'node:child_process';
import type { Launcher } from '../../../src/clients/launcher.js';
import { launchConfig } from '../../../src/clients/opencode-config.js';
import { programOf } from '../../program.js';
import type { ClientSetUp } from '../set-up.js';
import { checkOpenCode } from './check.js';
import { entriesFor } from './entries.js';

const launcher: Launcher = {
  program: 'opencode',
  npmPackage: 'opencode-ai',
  resumeArgs: '--continue',
  refusedFlags: /^--(?:attach|server)\b/,
  refusedCommand: 'attach',
  plan: (context) => ({
    variables: { OPENCODE_CONFIG_CONTENT: launchConfig(context, context.env.OPENCODE_CONFIG_CONTENT) },
    // Version 2 would hand the session to a background server, which has none of our variables.
    lastFlags: isVersion2() && !context.args.includes('--standalone') ? ['--standalone'] : [],
  }),
};

/** Version 1 prints a bare number. */
function isVersion2(): boolean {
  return /^opencode v/.test(execFileSync('opencode', ['--version'], { encoding: 'utf8', stdio: 'pipe' }));
}

export const openCodeSetUp: ClientSetUp = {
  snippet: (settings) => ({
    where: 'The install command adds this for you. By hand, merge it into ~/.config/opencode/opencode.jsonc.',
    text: JSON.stringify(entriesFor(settings, programOf(settings)), null, 2),
  }),
  launcher: () => launcher,
  check: (settings) => [checkOpenCode(settings)],
};
