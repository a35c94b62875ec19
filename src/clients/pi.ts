import path from 'node:path';
import type { JsonObject } from '../base/json.js';
import type { Habits } from './habits.js';
import { flagValue, LAUNCH_KEY_VARIABLE, type LaunchContext, LOCAL_KEY, proxyExemption } from './launcher.js';

/** pi sends its thinking level only on Responses, and only for a model with `reasoning`. */
export function piProvider({ url, models }: Pick<LaunchContext, 'url' | 'models'>): JsonObject {
  return {
    baseUrl: url,
    api: 'openai-responses',
    apiKey: LOCAL_KEY,
    models: models.map(({ alias, name, contextTokens, outputTokens }) => ({
      id: alias,
      name,
      reasoning: true,
      thinkingLevelMap: { off: null, minimal: null, max: 'max' },
      input: ['text', 'image'],
      cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
      contextWindow: contextTokens,
      maxTokens: outputTokens,
    })),
  };
}

export const pi: Habits = {
  product: /^pi$/i,
  runsCalls: 'at once',
  // It asks for no permission by itself. These are the words of its extensions that do.
  refusedResult: /^(?:Tool execution was blocked|Blocked by user)/,
  unfinishedResult: /(?:Operation|Command) aborted$/,
  retriesOnWords: () => true,
  launcher: {
    program: 'pi',
    npmPackage: '@earendil-works/pi-coding-agent',
    resumeArgs: '--continue',
    refusedFlags: /^--(?:provider|api-key|models)\b/,
    plan(context) {
      const { name, models, effort, args, env } = context;
      const file = path.join(context.folder, 'pi-provider.mjs');
      const extension = `// hyperagent-svc, format 1. Each launch writes this anew.
Object.assign(process.env, ${JSON.stringify(proxyExemption(env))});
const provider = ${JSON.stringify(piProvider(context))};
export default (pi) => pi.registerProvider(${JSON.stringify(name)}, { ...provider, apiKey: process.env.${LAUNCH_KEY_VARIABLE} ?? provider.apiKey });
`;
      // --thinking would win over the suffix of a model such as fable-5:low.
      const thinking = flagValue(args, '--model')?.includes(':') ? [] : ['--thinking', effort];
      return {
        files: { [file]: extension },
        // Without --provider, gpt-5.6-sol would also match OpenAI's model.
        flags: ['-e', file, '--provider', name, '--model', models[0].alias, '--models', `${name}/*`, ...thinking],
      };
    },
  },
};
