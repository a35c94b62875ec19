import { atEachEffort } from '../../base/models.js';
import { LOCAL_KEY } from '../../set-up/context.js';
import type { SetUp } from '../../set-up/set-up.js';

export const setUp: SetUp = {
  snippet({ name, url, models }) {
    const provider = {
      baseUrl: url,
      apiKey: LOCAL_KEY,
      api: 'openai-completions',
      models: atEachEffort(models).map((model) => ({
        id: model.alias,
        name: model.name,
        contextWindow: model.contextTokens,
        maxTokens: model.outputTokens,
      })),
    };
    return {
      where: `Merge this into ~/.openclaw/openclaw.json, and choose the model ${name}/${models[0].alias}. Each heartbeat is then a billed turn.`,
      text: JSON.stringify({ models: { providers: { [name]: provider } } }, null, 2),
    };
  },
};
