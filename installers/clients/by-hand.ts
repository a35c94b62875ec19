import { allowedModels } from '../../src/profile/models.js';
import { providerUrl, publicName, serviceOrigin } from '../../src/profile/paths.js';
import type { ClientSetUp } from './set-up.js';

// Clients that the user sets up by pasting. The key is a placeholder: the service knows its owner by the socket.

export const piSetUp: ClientSetUp = {
  snippet(settings) {
    const models = allowedModels(settings).map(({ alias, name, contextTokens, outputTokens }) => ({
      id: alias,
      name,
      input: ['text', 'image'],
      contextWindow: contextTokens,
      maxTokens: outputTokens,
    }));
    const provider = { baseUrl: providerUrl(settings), api: 'openai-completions', apiKey: 'local', models };
    return {
      where: 'Add this to ~/.pi/agent/models.json.',
      text: JSON.stringify({ providers: { [publicName(settings.profile)]: provider } }, null, 2),
    };
  },
};

export const clineSetUp: ClientSetUp = {
  snippet: (settings) => ({
    where: "Enter these in Cline's settings.",
    text: `API Provider: OpenAI Compatible
Base URL: ${providerUrl(settings)}
API Key: local
Model ID: ${allowedModels(settings)[0].alias}
Context Window Size: ${allowedModels(settings)[0].contextTokens}
Max Output Tokens: ${allowedModels(settings)[0].outputTokens}`,
  }),
};

export const openAiSetUp: ClientSetUp = {
  snippet: (settings) => ({
    where: "OpenAI's SDKs read these variables. Ask for one of the models in the comment.",
    text: `export OPENAI_BASE_URL=${providerUrl(settings)}\nexport OPENAI_API_KEY=local\n# models: ${allowedModels(
      settings,
    )
      .map(({ alias }) => alias)
      .join(', ')}`,
  }),
};

export const anthropicSetUp: ClientSetUp = {
  snippet: (settings) => ({
    where: "Anthropic's SDKs read these variables. Ask for one of the models in the comment.",
    text: `export ANTHROPIC_BASE_URL=${serviceOrigin(settings)}\nexport ANTHROPIC_API_KEY=local\n# models: ${allowedModels(
      settings,
    )
      .map(({ alias }) => alias)
      .join(', ')}`,
  }),
};
