import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseEnv } from 'node:util';
import { patch } from '@decimalturn/toml-patch';
import { parse, stringify, TomlError } from 'smol-toml';
import { ourCommand } from '../../base/advice.js';
import { withComments } from '../../base/comments.js';
import { BridgeError, tryOr } from '../../base/errors.js';
import { readTextOr, versionedJson } from '../../base/files.js';
import { canonicalJson, isObject, type JsonObject } from '../../base/json.js';
import { addsTo, deepMerge, editsOf, includesAll } from '../../base/merge.js';
import { EFFORTS, isOurModel } from '../../base/models.js';
import { flagsIn } from '../../set-up/arguments.js';
import type { Context } from '../../set-up/context.js';
import { readLaunchRecord } from '../../set-up/launch-record.js';
import type { LaunchPlan } from '../../set-up/launcher.js';
import { type Managed, managedPreferences, refuseManaged } from '../../set-up/managed.js';
import { exemptsLoopback } from '../../set-up/proxy.js';
import type { SetUp } from '../../set-up/set-up.js';
import { fail, ok } from '../../status/check.js';
import { CODEX_PROMPT } from './prompt.js';

const HEADER = '# hyperagent-svc, format 1. `launch codex` refreshes the provider here, and keeps the rest.\n';

/** The servers that editors run. They refuse -p. */
const SERVERS = ['app-server', 'mcp-server'];

/** A retry joins its turn, so with these Codex gets its answer across a restart of the service, and pays once. */
function requiredOf({ name, url }: Context): JsonObject {
  const provider = {
    name: 'Hyperagent',
    base_url: url,
    request_max_retries: 4,
    stream_max_retries: 5,
    stream_idle_timeout_ms: 3_600_000,
  };
  return {
    model_provider: name,
    model_catalog_json: `${name}.models.json`,
    model_providers: { [name]: provider },
  };
}

function defaultsOf({ models: [{ alias }], effort }: Context): JsonObject {
  return {
    // The user's own choices for these three would show through.
    model: alias,
    review_model: alias,
    model_reasoning_effort: effort,
    // Plan mode would drop to medium, and another effort takes a new thread.
    plan_mode_reasoning_effort: effort,
    // A search on the conversation's own thread can open any address, and asks nobody.
    web_search: 'disabled',
    // A recap and a goal spend turns unasked, and typing in mid-turn would drop the request.
    tui: { auto_recap: false },
    features: { instant_interrupt: false, goals: false },
  };
}

function catalogueText({ models: allowed, effort }: Context): string {
  const models = allowed.map(({ alias, name, contextTokens }, priority) => ({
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

function parseToml(file: string, text = readTextOr('', file)): JsonObject {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new BridgeError(
      'command_failed',
      `${file} is not valid TOML at line ${error.line}.`,
      'Mend it or delete it.',
    );
  }
}

/** It may take a # in a string for one too. */
function commentsIn(toml: string): string[] {
  return toml.match(/#(?! hyperagent-svc, format).*/g) ?? [];
}

/** The profile with these values, and with the user's comments. */
function profileText(file: string, wanted: JsonObject): string {
  const text = readTextOr('', file);
  const plain = `${HEADER}${stringify(wanted)}\n`;
  const fits = (candidate: string): boolean =>
    tryOr(false, () => canonicalJson(parse(candidate)) === canonicalJson(parse(plain)));
  const comments = commentsIn(text);
  if (!comments.length) return plain;
  const kept = [() => text, () => patch(text, wanted)].map((make) => tryOr('', make)).find(fits) ?? plain;
  return withComments(kept, comments);
}

function refuseManagedConfig({ name }: Context): void {
  const file = '/etc/codex/managed_config.toml';
  const preferences = managedPreferences('com.openai.codex').map(
    ([plist, { config_toml_base64: toml = '' }]): Managed => [
      plist,
      parseToml(plist, Buffer.from(String(toml), 'base64').toString()),
    ],
  );
  refuseManaged([[file, parseToml(file)], ...preferences], (config) => ({
    model_provider: (config.model_provider ?? name) !== name,
    [`model_providers.${name}`]: Object(config.model_providers)[name],
    profile: config.profile,
  }));
}

/** Codex loads its .env over the environment, and so over our NO_PROXY. */
function refuseProxyInDotEnv(file: string, { env }: Context): void {
  const own = parseEnv(readTextOr('', file)) as Record<string, string>;
  const hasProxy = Object.entries({ ...env, ...own }).some(
    ([name, value]) => /^(?:http|all)_proxy$/i.test(name) && value,
  );
  const name = ['NO_PROXY', 'no_proxy'].find((key) => key in own && !exemptsLoopback(own[key] ?? ''));
  if (!hasProxy || !name) return;
  const reason = `${name} in ${file} lacks 127.0.0.1, so your proxy would get Codex's prompts.`;
  throw new BridgeError('command_failed', reason, 'Add 127.0.0.1 to it.');
}

/** The same settings as -c flags. JSON's strings, numbers and booleans are valid TOML. */
function asOverrides(config: JsonObject, prefix = ''): string[] {
  return Object.entries(config).flatMap(([key, value]) =>
    isObject(value) ? asOverrides(value, `${prefix}${key}.`) : ['-c', `${prefix}${key}=${JSON.stringify(value)}`],
  );
}

function plan(context: Context): LaunchPlan {
  refuseManagedConfig(context);
  const { name, key, env, args, models, lastDefaults } = context;
  const home = path.resolve(env.CODEX_HOME || path.join(os.homedir(), '.codex'));
  refuseProxyInDotEnv(path.join(home, '.env'), context);
  const profile = path.join(home, `${name}.config.toml`);
  const catalogue = path.join(home, `${name}.models.json`);
  const edits = editsOf(parseToml(profile), lastDefaults);
  for (const field of ['model', 'review_model']) if (!isOurModel(models, edits[field])) delete edits[field];
  const effort = edits.model_reasoning_effort ?? context.effort;
  const defaults = { ...defaultsOf(context), plan_mode_reasoning_effort: effort };
  const required = requiredOf(context);
  const isServer = flagsIn(args).some((word) => SERVERS.includes(word));
  const own = { model_providers: { [name]: { http_headers: { 'x-api-key': key } } } };
  return {
    files: {
      [catalogue]: catalogueText(context),
      [profile]: profileText(profile, deepMerge(defaults, edits, required)),
    },
    defaults,
    flags: isServer
      ? asOverrides(deepMerge(defaultsOf(context), required, own, { model_catalog_json: catalogue }))
      : ['-p', name, ...asOverrides(own)],
  };
}

function hasAdditions(file: string, context: Context): boolean {
  const { web_search = 'disabled', ...edits } = editsOf(parseToml(file), context.lastDefaults);
  return web_search !== 'disabled' || commentsIn(readTextOr('', file)).length > 0 || addsTo(edits, requiredOf(context));
}

export const setUp: SetUp = {
  launcher: {
    npmPackage: '@openai/codex',
    resumeArgs: 'resume --last',
    refusedFlags: /^(?:-p\S*$|--(?:profile|oss|local-provider|remote)(?:=|$)|(?:-c|--config=)?model_providers?\s*[=.])/,
    editable: { isAt: (file) => file.endsWith('.config.toml'), hasAdditions },
    plan,
  },

  snippet(context) {
    const config = stringify(deepMerge(defaultsOf(context), requiredOf(context)));
    return {
      where: `In a terminal, ${ourCommand('launch codex')} needs no file. For an editor's extension, save these two files in a new folder, and start the editor with CODEX_HOME set to that folder and NO_PROXY=127.0.0.1. They have been tried with \`codex app-server\`, and with no real extension.`,
      text: `# config.toml\n${config}\n\n# ${context.name}.models.json\n${catalogueText(context)}`,
    };
  },

  check(context) {
    const profiles = readLaunchRecord(context.settings).files.filter(
      (file) => file.endsWith('.config.toml') && fs.existsSync(file),
    );
    return profiles.map((file) => {
      const catalogue = file.replace(/config\.toml$/, 'models.json');
      const fault = !fs.existsSync(catalogue)
        ? `${catalogue} is gone.`
        : !includesAll(parseToml(file), requiredOf(context)) && `${file} no longer fits the service.`;
      return fault ? fail('codex', fault, `${ourCommand('launch codex')} mends it.`) : ok('codex', file);
    });
  },
};
