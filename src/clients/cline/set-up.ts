import { LOCAL_KEY } from '../../set-up/context.js';
import type { SetUp } from '../../set-up/set-up.js';

export const setUp: SetUp = {
  snippet({ url, models }) {
    return {
      where: "Enter these in Cline's settings.",
      text: `API Provider: OpenAI Compatible
Base URL: ${url}
API Key: ${LOCAL_KEY}
Model ID: ${models[0].alias}
Context Window Size: ${models[0].contextTokens}
Max Output Tokens: ${models[0].outputTokens}`,
    };
  },
};
