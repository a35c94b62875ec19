import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ourCommand, shellQuoted } from '../../base/advice.js';
import { parseUsersJson, readTextOr } from '../../base/files.js';
import type { JsonObject } from '../../base/json.js';
import { commentsIn, updatedJson } from '../../base/json-update.js';
import { addsTo, deepMerge, editsOf, includesAll } from '../../base/merge.js';
import { type Effort, isOurModel } from '../../base/models.js';
import { serviceOrigin } from '../../profile/paths.js';
import type { Settings } from '../../profile/settings.js';
import { type Context, LOCAL_KEY } from '../../set-up/context.js';
import { chosenModel, type LaunchPlan } from '../../set-up/launcher.js';
import { type Managed, managedPreferences, refuseManaged } from '../../set-up/managed.js';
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
const ROUTING = [...EMPTIED, 'ANTHROPIC_BASE_URL', 'ANTHROPIC_AUTH_TOKEN'];
/** What `/model fable` saves. The other tiers work without us, so one of those may be the user's own choice. */
const OUR_TIER = /^fable(?:\[1m\])?$/;
const MANAGED_FOLDER = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

/** At `max`, its /review orders dozens of subagents. At `xhigh` it orders none, and we run that as max. */
function levelOf(effort: Effort): string {
  return effort === 'max' ? 'xhigh' : effort;
}

function requiredOf(settings: Settings): JsonObject {
  const env = {
    ANTHROPIC_BASE_URL: serviceOrigin(settings),
    ANTHROPIC_AUTH_TOKEN: LOCAL_KEY,
    ...Object.fromEntries(EMPTIED.map((name) => [name, ''])),
    // A retry joins its turn, so these get the answer across a restart of the service, for one bill.
    CLAUDE_CODE_MAX_RETRIES: '6',
    CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: '1',
    API_TIMEOUT_MS: HOUR_MS,
    CLAUDE_STREAM_IDLE_TIMEOUT_MS: HOUR_MS,
  };
  return { env, apiKeyHelper: '' };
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
  return parseUsersJson(file, readTextOr('{}', file));
}

function usersFile({ env }: Context): string {
  return path.resolve(env.CLAUDE_CONFIG_DIR || path.join(os.homedir(), '.claude'), 'settings.json');
}

function refuseManagedSettings({ readJson }: Context): void {
  const dropIns = path.join(MANAGED_FOLDER, 'managed-settings.d');
  const others = fs.existsSync(dropIns) ? fs.readdirSync(dropIns).map((name) => path.join(dropIns, name)) : [];
  const files = [path.join(MANAGED_FOLDER, 'managed-settings.json'), ...others].filter((file) =>
    file.endsWith('.json'),
  );
  const sources = files.map((file): Managed => [file, readJson(file)]);
  refuseManaged([...sources, ...managedPreferences('com.anthropic.claudecode')], ({ env, apiKeyHelper }) => {
    const harms = Object.entries(Object(env)).map(([name, value]) => [
      name,
      /^no_proxy$/i.test(name) ? !exemptsLoopback(String(value)) : value && ROUTING.includes(name),
    ]);
    return { ...Object.fromEntries(harms), apiKeyHelper };
  });
}

function plan(context: Context): LaunchPlan {
  refuseManagedSettings(context);
  const { settings, env, key, ownFile, effort, readJson } = context;
  const file = settingsFile(settings);
  const users = [usersFile(context), '.claude/settings.json', '.claude/settings.local.json'].map(readJson);
  const hasStatusLine = users.some(({ statusLine }) => statusLine);
  // Any of its settings can name a proxy, and their `env` wins over the environment.
  const exemption = { env: proxyExemption(env, ...users.map((own) => own.env)) };
  const defaults = deepMerge(defaultsOf(context), hasStatusLine ? {} : statusLineOf(settings), exemption);
  const edits = editsIn(file, context);
  const all = deepMerge(defaults, edits, requiredOf(settings), { env: proxyExemption(exemption.env, edits.env) });
  return {
    files: { [file]: updatedJson(file, all) },
    ownFile: JSON.stringify(deepMerge(all, { env: { ANTHROPIC_AUTH_TOKEN: key } })),
    defaults,
    variables: Object.fromEntries([...EMPTIED, 'ANTHROPIC_AUTH_TOKEN'].map((name) => [name, undefined])),
    // A later --effort, or /effort, wins over this one.
    flags: ['--settings', ownFile, '--effort', levelOf(effort)],
  };
}

function editsIn(file: string, { lastDefaults }: Context): JsonObject {
  const saved = readSaved(file);
  // Before 0.4 the exemption was no default, and each launch wrote it anew.
  const { NO_PROXY, no_proxy } = Object(saved.env);
  return editsOf(saved, deepMerge({ format: 1, env: { NO_PROXY, no_proxy } }, lastDefaults));
}

function hasAdditions(file: string, context: Context): boolean {
  return commentsIn(readTextOr('', file)).length > 0 || addsTo(editsIn(file, context), requiredOf(context.settings));
}

export const setUp: SetUp = {
  launcher: {
    npmPackage: '@anthropic-ai/claude-code',
    resumeArgs: '--continue',
    refusedFlags: /^--(?:settings|cloud|remote|environment)(?:=|$)/,
    ownFileExtension: '.json',
    savedChoice: (context) => ({
      file: usersFile(context),
      paths: [['model']],
      isOurs: (model) => isOurModel(context.models, model) || OUR_TIER.test(String(model)),
    }),
    editable: { isAt: (file) => file.endsWith('claude-settings.json'), hasAdditions },
    plan,
  },

  snippet(context) {
    const { settings } = context;
    // An editor passes no --effort.
    const env = {
      ...proxyExemption(context.env),
      CLAUDE_CODE_EFFORT_LEVEL: levelOf(settings.effort),
    };
    const all = deepMerge(defaultsOf(context), statusLineOf(settings), requiredOf(settings), { env });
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
