import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ourCommand, shellQuoted } from '../../base/advice.js';
import { BridgeError } from '../../base/errors.js';
import { readTextOr, versionedJson } from '../../base/files.js';
import { isObject, type JsonObject, parseJson } from '../../base/json.js';
import { deepMerge, editsOf, includesAll } from '../../base/merge.js';
import { type Effort, isOurModel } from '../../base/models.js';
import { serviceOrigin } from '../../profile/paths.js';
import type { Settings } from '../../profile/settings.js';
import { type Context, LOCAL_KEY } from '../../set-up/context.js';
import { chosenModel, LAUNCH_KEY_VARIABLE, type LaunchPlan } from '../../set-up/launcher.js';
import { programOf } from '../../set-up/program.js';
import { exemptsLoopback, proxyExemption } from '../../set-up/proxy.js';
import type { SetUp } from '../../set-up/set-up.js';
import { fail, ok } from '../../status/check.js';
import { CLAUDE_TIERS } from './tiers.js';

const HOUR_MS = '3600000';
const CLOUDS = ['BEDROCK', 'VERTEX', 'FOUNDRY', 'MANTLE', 'ANTHROPIC_AWS', 'ANTHROPIC_GOOGLE_CLOUD', 'GATEWAY'];
/** Each of these sends requests elsewhere, or a credential of the user's to us. */
const EMPTIED = [
  ...CLOUDS.map((cloud) => `CLAUDE_CODE_USE_${cloud}`),
  'ANTHROPIC_UNIX_SOCKET',
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_CUSTOM_HEADERS',
];
/** What /model saves for a tier, which stands for one of our models here. */
const TIER = /^(?:fable|opus|opusplan|sonnet|haiku|best)(?:\[1m\])?$/;
const MANAGED_FOLDER = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

/** At `max`, its /review orders dozens of subagents. At `xhigh` it orders none, and we run that as max. */
function levelOf(effort: Effort): string {
  return effort === 'max' ? 'xhigh' : effort;
}

function requiredOf(settings: Settings): JsonObject {
  const env = {
    ANTHROPIC_BASE_URL: serviceOrigin(settings),
    ANTHROPIC_AUTH_TOKEN: '',
    ...Object.fromEntries(EMPTIED.map((name) => [name, ''])),
    // A retry joins its turn, so these get the answer across a restart of the service, for one bill.
    CLAUDE_CODE_MAX_RETRIES: '6',
    CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: '1',
    API_TIMEOUT_MS: HOUR_MS,
    CLAUDE_STREAM_IDLE_TIMEOUT_MS: HOUR_MS,
  };
  // Launches share the file, so a command gives each its own key.
  return { env, apiKeyHelper: `echo "\${${LAUNCH_KEY_VARIABLE}:-${LOCAL_KEY}}"` };
}

function defaultsOf(context: Context): JsonObject {
  const { large, small } = CLAUDE_TIERS;
  const inUse = [chosenModel(context), ...context.models.filter(({ alias }) => alias === large || alias === small)];
  return {
    env: {
      ANTHROPIC_MODEL: large,
      // Without these, subagents ask for Anthropic's own models.
      ANTHROPIC_DEFAULT_FABLE_MODEL: large,
      ANTHROPIC_DEFAULT_OPUS_MODEL: large,
      ANTHROPIC_DEFAULT_SONNET_MODEL: small,
      ANTHROPIC_DEFAULT_HAIKU_MODEL: small,
      ANTHROPIC_SMALL_FAST_MODEL: '',
      CLAUDE_CODE_SUBAGENT_MODEL: '',
      // It has one window for all models.
      CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(Math.min(...inUse.map((model) => model.contextTokens))),
      // Each search for a tool would be a billed turn.
      ENABLE_TOOL_SEARCH: 'false',
      CLAUDE_CODE_ATTRIBUTION_HEADER: '0',
      CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
      CLAUDE_CODE_DISABLE_AGENT_PROGRESS_SUMMARIES: '1',
    },
    // Each of these would spend turns unasked.
    promptSuggestionEnabled: false,
    awaySummaryEnabled: false,
    disableAutoMode: 'disable',
    // A place for the user's own rules.
    permissions: { deny: [] },
  };
}

function statusLineOf(settings: Settings): JsonObject {
  const { node, cli, environment } = programOf(settings);
  const variables = Object.entries(environment).map(([name, value]) => `${name}=${shellQuoted(value)}`);
  const command = [...variables, shellQuoted(node), shellQuoted(cli), 'status --line'].join(' ');
  return { statusLine: { type: 'command', command } };
}

function settingsFile({ configDir }: Settings): string {
  return path.join(configDir, 'claude-settings.json');
}

function readSaved(file: string): JsonObject {
  const saved = parseJson(readTextOr('{}', file));
  if (isObject(saved)) return saved;
  throw new BridgeError('command_failed', `${file} is not a JSON object.`, 'Mend it or delete it.');
}

/** An administrator's settings win over ours. */
function refuseManagedSettings({ readJson }: Context): void {
  const dropIns = path.join(MANAGED_FOLDER, 'managed-settings.d');
  const files = fs.existsSync(dropIns) ? fs.readdirSync(dropIns).map((name) => path.join(dropIns, name)) : [];
  for (const file of [path.join(MANAGED_FOLDER, 'managed-settings.json'), ...files].filter((name) =>
    name.endsWith('.json'),
  )) {
    const { env, apiKeyHelper } = readJson(file);
    const [name] =
      Object.entries({ ...Object(env), apiKeyHelper }).find(([key, value]) =>
        /^no_proxy$/i.test(key)
          ? !exemptsLoopback(String(value))
          : value && [...EMPTIED, 'ANTHROPIC_BASE_URL', 'ANTHROPIC_AUTH_TOKEN', 'apiKeyHelper'].includes(key),
      ) ?? [];
    if (!name) continue;
    const reason = `${name} in ${file} wins over our settings, and could send your prompts or your key elsewhere.`;
    throw new BridgeError('command_failed', reason, 'Ask your administrator, or use another client.');
  }
}

function plan(context: Context): LaunchPlan {
  refuseManagedSettings(context);
  const { settings, env, models, effort, readJson, lastDefaults } = context;
  const file = settingsFile(settings);
  const usersFile = path.resolve(env.CLAUDE_CONFIG_DIR || path.join(os.homedir(), '.claude'), 'settings.json');
  const users = [usersFile, '.claude/settings.json', '.claude/settings.local.json'].map(readJson);
  const hasStatusLine = users.some(({ statusLine }) => statusLine);
  const defaults = { ...defaultsOf(context), ...(!hasStatusLine && statusLineOf(settings)) };
  // Any of its settings can name a proxy, and their `env` wins over the environment.
  const exemption = { env: proxyExemption(env, ...users.map((own) => own.env)) };
  const edits = editsOf(readSaved(file), lastDefaults);
  return {
    files: { [file]: versionedJson(deepMerge(defaults, edits, requiredOf(settings), exemption)) },
    defaults,
    variables: Object.fromEntries([...EMPTIED, 'ANTHROPIC_AUTH_TOKEN'].map((name) => [name, undefined])),
    // A later --effort, or /effort, wins over this one.
    flags: ['--settings', file, '--effort', levelOf(effort)],
    savedChoices: [
      { file: usersFile, path: ['model'], isOurs: (value) => isOurModel(models, value) || TIER.test(String(value)) },
    ],
  };
}

export const setUp: SetUp = {
  launcher: {
    npmPackage: '@anthropic-ai/claude-code',
    resumeArgs: '--continue',
    refusedFlags: /^--(?:settings|cloud|remote)(?:=|$)/,
    plan,
  },

  snippet(context) {
    const { settings } = context;
    // An editor passes no --effort.
    const env = {
      ...proxyExemption(context.env),
      ANTHROPIC_AUTH_TOKEN: LOCAL_KEY,
      CLAUDE_CODE_EFFORT_LEVEL: levelOf(settings.effort),
    };
    const all = deepMerge(defaultsOf(context), statusLineOf(settings), requiredOf(settings), {
      env,
      apiKeyHelper: '',
    });
    return {
      where: `In a terminal, ${ourCommand('launch claude')} needs no file. For an editor's extension, merge this into the project's .claude/settings.local.json. It has been tried with the terminal program, and with no real extension.`,
      text: JSON.stringify(all, null, 2),
    };
  },

  check({ settings }) {
    const file = settingsFile(settings);
    if (!fs.existsSync(file)) return [];
    if (includesAll(readSaved(file), requiredOf(settings))) return [ok('claude', file)];
    return [fail('claude', `${file} no longer fits the service.`, `${ourCommand('launch claude')} mends it.`)];
  },
};
