import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parse, stringify, TomlError } from 'smol-toml';
import { ourCommand } from '../../src/base/advice.js';
import { BridgeError } from '../../src/base/errors.js';
import { decodeText, readIfExists, versionedJson } from '../../src/base/files.js';
import type { JsonObject } from '../../src/base/json.js';
import { EFFORTS, isOurModel } from '../../src/base/models.js';
import type { Environment } from '../../src/base/variables.js';
import { allowedModels } from '../../src/profile/models.js';
import { providerUrl, publicName } from '../../src/profile/paths.js';
import type { Settings } from '../../src/profile/settings.js';
import { fail, ok } from '../../src/status/check.js';
import { CODEX_PROMPT } from './codex-prompt.js';
import { readLaunchRecord, writeLaunchFiles } from './launch-record.js';
import { holds, layered } from './layers.js';
import { flagsIn, type LaunchableClient } from './set-up.js';

const HEADER = '# hyperagent-svc, format 1. `launch codex` refreshes the provider here, and keeps the other values.\n';

function filesOf(settings: Settings, env: Environment): { profile: string; catalogue: string } {
  const stem = path.resolve(env.CODEX_HOME || path.join(os.homedir(), '.codex'), publicName(settings.profile));
  return { profile: `${stem}.config.toml`, catalogue: `${stem}.models.json` };
}

/** A retry joins its turn, so with these Codex gets its answer across a restart of the service, and pays once. */
function requiredOf(settings: Settings): JsonObject {
  const name = publicName(settings.profile);
  const provider = {
    name: 'Hyperagent',
    base_url: providerUrl(settings),
    request_max_retries: 4,
    stream_max_retries: 5,
    stream_idle_timeout_ms: 3_600_000,
  };
  return {
    model_provider: name,
    model_catalog_json: `${name}.models.json`,
    web_search: 'disabled',
    model_providers: { [name]: provider },
  };
}

function profileText(settings: Settings, saved: JsonObject): string {
  const defaults = {
    // The user's own choices for these would show through.
    ...{
      model: allowedModels(settings)[0].alias,
      review_model: allowedModels(settings)[0].alias,
      model_reasoning_effort: settings.effort,
    },
    // A recap and a goal spend turns unasked, and typing in mid-turn would drop the request.
    tui: { auto_recap: false },
    features: { instant_interrupt: false, goals: false },
  };
  return `${HEADER}${stringify(layered(defaults, saved, requiredOf(settings)))}\n`;
}

function catalogueText(settings: Settings): string {
  const { effort } = settings;
  const models = allowedModels(settings).map(({ alias, name, contextTokens }, priority) => ({
    slug: alias,
    display_name: name,
    description: `${name}, on your Hyperagent account`,
    context_window: contextTokens,
    priority,
    visibility: 'list',
    supported_in_api: true,
    support_verbosity: false,
    default_reasoning_level: effort,
    supported_reasoning_levels: EFFORTS.map((level) => ({
      effort: level,
      description: `Hyperagent's ${level} effort`,
    })),
    shell_type: 'unified_exec',
    apply_patch_tool_type: 'freeform',
    experimental_supported_tools: [],
    truncation_policy: { mode: 'tokens', limit: 10_000 },
    base_instructions: CODEX_PROMPT,
  }));
  return versionedJson({ models });
}

function readProfile(file: string): JsonObject {
  try {
    return parse(decodeText(readIfExists(file) ?? Buffer.alloc(0)));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new BridgeError(
      'command_failed',
      `${file} is not valid TOML at line ${error.line}.`,
      'Mend it or delete it.',
    );
  }
}

export const codexSetUp: LaunchableClient = {
  program: 'codex',
  howToInstall: 'npm install --global @openai/codex',
  firstCommand: () => ourCommand('launch codex'),

  snippet(settings) {
    const { profile, catalogue } = filesOf(settings, process.env);
    const where = `${ourCommand('launch codex')} writes these two files for you. By hand, then run \`codex -p ${publicName(settings.profile)}\`.`;
    return {
      where,
      text: `# ${profile}\n${profileText(settings, {}).slice(HEADER.length)}\n# ${catalogue}\n${catalogueText(settings)}`,
    };
  },

  objectTo(args) {
    const flag = flagsIn(args).find((word) =>
      /^(?:-p\S*|--profile(?:=.*)?|--oss|(?:-c|--config=)?model_provider\s*=.*)$/s.test(word),
    );
    return flag && `${flag} would replace the profile that points Codex at Hyperagent.`;
  },

  prepare(settings, env) {
    const { profile, catalogue } = filesOf(settings, env);
    const saved = readProfile(profile);
    if (saved.model_reasoning_effort === readLaunchRecord(settings).codexEffort) delete saved.model_reasoning_effort;
    for (const key of ['model', 'review_model'])
      if (!isOurModel(allowedModels(settings), saved[key])) delete saved[key];
    const files = { [catalogue]: catalogueText(settings), [profile]: profileText(settings, saved) };
    writeLaunchFiles(settings, files, { codexEffort: settings.effort });
    return { flags: ['-p', publicName(settings.profile)] };
  },

  check(settings) {
    const profiles = readLaunchRecord(settings).files.filter(
      (file) => file.endsWith('.config.toml') && fs.existsSync(file),
    );
    return profiles.map((file) => {
      const catalogue = file.replace(/config\.toml$/, 'models.json');
      const fault = !fs.existsSync(catalogue)
        ? `${catalogue} is gone.`
        : !holds(readProfile(file), requiredOf(settings)) && `${file} no longer fits the service.`;
      return fault ? fail('codex', fault, `${ourCommand('launch codex')} mends it.`) : ok('codex', file);
    });
  },
};
