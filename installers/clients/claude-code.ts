import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ourCommand } from '../../src/base/advice.js';
import { BridgeError } from '../../src/base/errors.js';
import { decodeText, readIfExists, versionedJson, writeAtomically } from '../../src/base/files.js';
import { isObject, type JsonObject, parseJson } from '../../src/base/json.js';
import { isOurModel, DEFAULT_MODELS as MODELS } from '../../src/base/models.js';
import { serviceOrigin } from '../../src/profile/paths.js';
import type { Settings } from '../../src/profile/settings.js';
import { fail, ok } from '../../src/status/check.js';
import { nodeAt, removeProperty, replaceSource, sourceOf, valueAt } from './jsonc-edit.js';
import { readLaunchRecord, writeLaunchFiles } from './launch-record.js';
import { holds, layered } from './layers.js';
import { flagsIn, type LaunchableClient } from './set-up.js';

const [FABLE, SOL] = MODELS.map(({ alias }) => alias);
const HOUR_MS = '3600000';

/** What keeps the user's own credentials from us, their requests from anyone else, and a turn from being paid twice. */
function requiredOf(settings: Settings): JsonObject {
  const emptied = [
    'ANTHROPIC_API_KEY',
    'ANTHROPIC_CUSTOM_HEADERS',
    ...['BEDROCK', 'VERTEX', 'FOUNDRY'].map((cloud) => `CLAUDE_CODE_USE_${cloud}`),
  ];
  const env = {
    ANTHROPIC_BASE_URL: serviceOrigin(settings),
    ANTHROPIC_AUTH_TOKEN: 'local',
    ...Object.fromEntries(emptied.map((name) => [name, ''])),
    CLAUDE_CODE_MAX_RETRIES: '6',
    CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: '1',
    API_TIMEOUT_MS: HOUR_MS,
    CLAUDE_STREAM_IDLE_TIMEOUT_MS: HOUR_MS,
  };
  return { env, apiKeyHelper: '' };
}

const DEFAULTS: JsonObject = {
  env: {
    ANTHROPIC_MODEL: FABLE,
    // Without these, subagents ask for Anthropic's own models.
    ANTHROPIC_DEFAULT_FABLE_MODEL: FABLE,
    ANTHROPIC_DEFAULT_OPUS_MODEL: FABLE,
    ANTHROPIC_DEFAULT_SONNET_MODEL: SOL,
    ANTHROPIC_DEFAULT_HAIKU_MODEL: SOL,
    ANTHROPIC_SMALL_FAST_MODEL: '',
    CLAUDE_CODE_SUBAGENT_MODEL: '',
    CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(Math.min(...MODELS.map((model) => model.contextTokens))),
    // Loading a tool would change the list, and so cost a thread.
    ENABLE_TOOL_SEARCH: 'false',
    CLAUDE_CODE_ATTRIBUTION_HEADER: '0',
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
    CLAUDE_CODE_DISABLE_AGENT_PROGRESS_SUMMARIES: '1',
  },
  // Each of these would spend turns unasked, or needs Anthropic's own servers.
  promptSuggestionEnabled: false,
  awaySummaryEnabled: false,
  disableAutoMode: 'disable',
  permissions: { deny: ['WebSearch'] },
};

function settingsFile({ configDir }: Settings): string {
  return path.join(configDir, 'claude-settings.json');
}

function readSaved(file: string): JsonObject {
  const saved = parseJson(decodeText(readIfExists(file) ?? Buffer.from('{}')));
  if (isObject(saved)) return saved;
  throw new BridgeError('command_failed', `${file} is not a JSON object.`, 'Mend it or delete it.');
}

/** `/model` saves its choice in the user's own settings, where their plain `claude` would find a model it can't use. */
function putBackModel(file: string, source: string | null | undefined): void {
  const text = readIfExists(file)?.toString() ?? '';
  const node = nodeAt(text, ['model']);
  if (!node || !isOurModel(MODELS, node.value)) return;
  const restored = source ? replaceSource(text, node, source) : removeProperty(text, ['model']);
  writeAtomically(file, restored, fs.statSync(file).mode & 0o7777);
}

export const claudeCodeSetUp: LaunchableClient = {
  program: 'claude',
  howToInstall: 'npm install --global @anthropic-ai/claude-code',
  firstCommand: () => ourCommand('launch claude'),

  snippet: (settings) => ({
    where: `${ourCommand('launch claude')} does this for you. By hand, save this as FILE and run \`claude --settings FILE --effort ${settings.effort}\`.`,
    text: JSON.stringify(layered(DEFAULTS, requiredOf(settings)), null, 2),
  }),

  objectTo: (args) =>
    flagsIn(args).some((word) => /^--settings(?:=|$)/.test(word))
      ? '--settings would replace the settings that point Claude Code at Hyperagent and keep your own sign-in from it.'
      : undefined,

  prepare(settings, env) {
    const file = settingsFile(settings);
    const usersFile = path.resolve(env.CLAUDE_CONFIG_DIR || path.join(os.homedir(), '.claude'), 'settings.json');
    const usersText = readIfExists(usersFile)?.toString() ?? '';
    const node = nodeAt(usersText, ['model']);
    // One of ours there was left by a launch that still runs, or that was killed.
    const earlier = readLaunchRecord(settings).claudeModel;
    const claudeModel =
      isOurModel(MODELS, valueAt(usersText, ['model'])) && earlier !== undefined
        ? earlier
        : node
          ? sourceOf(usersText, node)
          : null;
    writeLaunchFiles(
      settings,
      { [file]: versionedJson(layered(DEFAULTS, readSaved(file), requiredOf(settings))) },
      { claudeModel },
    );
    // A later --effort, or /effort, wins over this one.
    return {
      flags: ['--settings', file, '--effort', settings.effort],
      afterExit: () => putBackModel(usersFile, claudeModel),
    };
  },

  check(settings) {
    const file = settingsFile(settings);
    if (!fs.existsSync(file)) return [];
    const fix = `${ourCommand('launch claude')} mends it.`;
    return [
      holds(readSaved(file), requiredOf(settings))
        ? ok('claude', file)
        : fail('claude', `${file} no longer fits the service.`, fix),
    ];
  },
};
