// OpenCode's form of configuration, which Kilo reads too.
import type { JsonObject } from '../../base/json.js';
import { deepMerge } from '../../base/merge.js';
import { atEachEffort, type Model } from '../../base/models.js';
import { type Context, LOCAL_KEY } from '../../set-up/context.js';
import { modelChoices } from '../../set-up/launcher.js';

type Provider = Pick<Context, 'name' | 'url' | 'models' | 'effort'> & { key?: string };

/** The picker lists models, so each other effort is one more of those. */
export function providerEntry(
  { name, url, models, effort, key = LOCAL_KEY }: Provider,
  choices: Model[] = atEachEffort(models, effort),
): { models: JsonObject } & JsonObject {
  const entries = choices.map((model) => [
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

/** The value of the variable whose configuration wins over every file's. `own` is what the user has in it. */
export function launchConfig(provider: Context, own = '{}'): string {
  const { choices, first } = modelChoices(provider);
  const model = `${provider.name}/${first}`;
  const ours = {
    provider: { [provider.name]: providerEntry(provider, choices) },
    enabled_providers: [provider.name],
    disabled_providers: [],
    model,
    small_model: model,
    // A shared session is uploaded to the client's makers.
    share: 'disabled',
  };
  return JSON.stringify(deepMerge(provider.parseJson(own), ours));
}
