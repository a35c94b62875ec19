// OpenCode's form of configuration, which Kilo reads too.

import path from 'node:path';
import type { JsonObject } from '../../base/json.js';
import { deepMerge } from '../../base/merge.js';
import { atEachEffort } from '../../base/models.js';
import type { Context } from '../../set-up/context.js';
import { type Managed, managedPreferences, refuseManaged } from '../../set-up/managed.js';

/** The picker lists models, so each effort is one more of those. */
export function providerEntry({ name, url, models, key }: Context): { models: JsonObject } & JsonObject {
  const entries = atEachEffort(models).map((model) => [
    model.alias,
    {
      name: model.name,
      limit: { context: model.contextTokens, output: model.outputTokens },
      modalities: { input: ['text', 'image', 'pdf'], output: ['text'] },
    },
  ]);
  const profile = name.slice('hyperagent-'.length);
  return {
    npm: '@ai-sdk/openai-compatible',
    name: profile ? `Hyperagent (${profile})` : 'Hyperagent',
    options: { baseURL: url, apiKey: key },
    models: Object.fromEntries(entries),
  };
}

/** The value of the variable whose configuration wins over the user's files. It keeps what the user has in it. */
export function launchConfig(program: string, provider: Context): string {
  refuseManagedConfig(program, provider);
  const own = provider.env[`${program.toUpperCase()}_CONFIG_CONTENT`] ?? '{}';
  const model = `${provider.name}/${provider.models[0].alias}`;
  const ours = {
    provider: { [provider.name]: providerEntry(provider) },
    enabled_providers: [provider.name],
    disabled_providers: [],
    model,
    small_model: model,
    // A shared session is uploaded to the client's makers.
    share: 'disabled',
  };
  return JSON.stringify(deepMerge(provider.parseJson(own), ours));
}

/** An administrator's configuration wins even over that variable. `program` is `opencode` or `kilo`. */
function refuseManagedConfig(program: string, context: Context): void {
  const { name, env, readJson } = context;
  const moved = env[`${program.toUpperCase()}_TEST_MANAGED_CONFIG_DIR`];
  const folder = moved || path.join(process.platform === 'darwin' ? '/Library/Application Support' : '/etc', program);
  const files = [...new Set([program, 'opencode'])].flatMap((stem) => [`${stem}.json`, `${stem}.jsonc`]);
  const sources = files.map((file): Managed => [path.join(folder, file), readJson(path.join(folder, file))]);
  const isOthers = (model: unknown): boolean => model !== undefined && !String(model).startsWith(`${name}/`);
  refuseManaged([...sources, ...managedPreferences('ai.opencode.managed')], (config) => ({
    model: isOthers(config.model),
    small_model: isOthers(config.small_model),
    enabled_providers: config.enabled_providers !== undefined && String(config.enabled_providers) !== name,
    disabled_providers: [config.disabled_providers].flat().includes(name),
    [`provider.${name}`]: Object(config.provider)[name] ?? Object(config.providers)[name],
    share: config.share === 'auto',
  }));
}
