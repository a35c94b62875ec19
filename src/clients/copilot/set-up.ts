import { flagValue } from '../../set-up/arguments.js';
import { chosenModel, type Launcher } from '../../set-up/launcher.js';
import type { SetUp } from '../../set-up/set-up.js';
import { launchScript } from '../../set-up/snippet.js';

const launcher: Launcher = {
  npmPackage: '@github/copilot',
  resumeArgs: '--continue',
  plan(context) {
    const { url, effort, args, env } = context;
    const { alias, contextTokens, outputTokens } = chosenModel(context);
    // The user's own token, key command or headers would be sent to us.
    const own = Object.keys(env).filter((name) => name.startsWith('COPILOT_PROVIDER_'));
    return {
      variables: {
        ...Object.fromEntries(own.map((name) => [name, undefined])),
        COPILOT_PROVIDER_BASE_URL: url,
        COPILOT_PROVIDER_API_KEY: context.key,
        // On Responses its effort holds, and it resends no failure.
        COPILOT_PROVIDER_WIRE_API: 'responses',
        COPILOT_PROVIDER_MAX_PROMPT_TOKENS: String(contextTokens),
        COPILOT_PROVIDER_MAX_OUTPUT_TOKENS: String(outputTokens),
        COPILOT_MODEL: alias,
      },
      flags: flagValue(args, '--reasoning-effort', '--effort') ? [] : ['--reasoning-effort', effort],
    };
  },
};

export const setUp: SetUp = { launcher, snippet: (context) => launchScript('copilot', launcher, context) };
