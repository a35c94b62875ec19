import type { Client } from '../client.js';

export const openAiSdks: Client = {
  name: 'openai',
  loadSetUp: async () => (await import('./set-up.js')).sdkSetUp('OpenAI', '/v1'),
};

export const anthropicSdks: Client = {
  name: 'anthropic',
  loadSetUp: async () => (await import('./set-up.js')).sdkSetUp('Anthropic', ''),
};
