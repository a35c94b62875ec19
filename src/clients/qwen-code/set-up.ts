import os from 'node:os';
import path from 'node:path';
import { versionedJson } from '../../base/files.js';
import { deepMerge } from '../../base/merge.js';
import { atEachEffort, isOurModel } from '../../base/models.js';
import { flagValue } from '../../set-up/arguments.js';
import type { Context } from '../../set-up/context.js';
import type { Launcher, LaunchPlan } from '../../set-up/launcher.js';
import { proxyExemption } from '../../set-up/proxy.js';
import type { SetUp } from '../../set-up/set-up.js';
import { launchScript } from '../../set-up/snippet.js';

const VERDICT_MS = 600_000;

const SYSTEM_SETTINGS =
  process.platform === 'darwin'
    ? '/Library/Application Support/QwenCode/settings.json'
    : '/etc/qwen-code/settings.json';

function usersFile({ env }: Context): string {
  return path.resolve(env.QWEN_HOME || path.join(os.homedir(), '.qwen'), 'settings.json');
}

/**
 * Our file takes the place of an administrator's, which is the one layer that wins over the user's, so it carries
 * theirs on.
 */
function plan(context: Context): LaunchPlan {
  const { url, models, args, env, settings, readJson } = context;
  const file = path.join(settings.configDir, 'qwen-settings.json');
  const admins = readJson(env.QWEN_CODE_SYSTEM_SETTINGS_PATH || SYSTEM_SETTINGS);
  const own = deepMerge(readJson(usersFile(context)), readJson('.qwen/settings.json'), admins);
  const providers = atEachEffort(models).map(({ alias, name, contextTokens }) => ({
    id: alias,
    name,
    baseUrl: url,
    envKey: 'OPENAI_API_KEY',
    // Without `modalities` it has another model describe each image.
    generationConfig: { maxRetries: 0, timeout: 0, contextWindowSize: contextTokens, modalities: { image: true } },
  }));
  const ours = {
    env: proxyExemption(own.env, env),
    // Any other model might be another provider's.
    fastModel: '',
    advisorModel: '',
    visionModel: '',
    compactionModel: '',
    modelFallbacks: '',
    // Each of these spends turns unasked. So do a look-up of tools, and the approval mode that asks a model.
    memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
    ui: { enableFollowupSuggestions: false },
    tools: { approvalMode: Object(own.tools).approvalMode ?? 'default', toolSearch: { enabled: false } },
    // If the user has chosen that mode, a verdict that is paid for has to be waited for.
    permissions: { autoMode: { classifier: { timeouts: { stage1Ms: VERDICT_MS, stage2Ms: VERDICT_MS } } } },
  };
  return {
    files: { [file]: versionedJson({ ...deepMerge(admins, ours), modelProviders: { openai: providers } }) },
    variables: {
      QWEN_CODE_SYSTEM_SETTINGS_PATH: file,
      OPENAI_BASE_URL: url,
      OPENAI_API_KEY: context.key,
      // It takes no keep-alive for a sign of life, and would hang up on a model that thinks for long.
      QWEN_STREAM_IDLE_TIMEOUT_MS: '0',
      QWEN_STREAM_MAX_LIFETIME_MS: '0',
      QWEN_DISABLE_AUTO_TITLE: '1',
    },
    flags: ['--auth-type', 'openai', ...(flagValue(args, '--model', '-m') ? [] : ['-m', models[0].alias])],
  };
}

const launcher: Launcher = {
  npmPackage: '@qwen-code/qwen-code',
  resumeArgs: '--continue',
  refusedFlags: /^--(?:auth-type|openai-base-url|openai-api-key|bare|safe-mode)\b/,
  savedChoice: (context) => ({
    file: usersFile(context),
    paths: [
      ['model', 'name'],
      ['model', 'baseUrl'],
      ['security', 'auth', 'selectedType'],
    ],
    isOurs: (name, url) => (url ? url === context.url : isOurModel(context.models, name)),
  }),
  plan,
};

export const setUp: SetUp = { launcher, snippet: (context) => launchScript('qwen', launcher, context) };
