import { ourCommand } from '../../base/advice.js';
import type { JsonObject } from '../../base/json.js';
import { flagValue } from '../../set-up/arguments.js';
import type { Context } from '../../set-up/context.js';
import type { Launcher } from '../../set-up/launcher.js';
import { proxyExemption } from '../../set-up/proxy.js';
import type { SetUp } from '../../set-up/set-up.js';

/** pi sends its thinking level only on Responses, and only for a model with `reasoning`. */
function piProvider({ url, key, models }: Context): JsonObject {
  return {
    baseUrl: url,
    api: 'openai-responses',
    apiKey: key,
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

const launcher: Launcher = {
  npmPackage: '@earendil-works/pi-coding-agent',
  resumeArgs: '--continue',
  refusedFlags: /^--(?:provider|api-key|models)\b/,
  ownCommands: ['install', 'remove', 'uninstall', 'update', 'list', 'config', 'auth', 'mcp'],
  ownFileExtension: '.mjs',
  plan(context) {
    const { name, models, effort, args, env } = context;
    const extension = `Object.assign(process.env, ${JSON.stringify(proxyExemption(env))});
export default (pi) => pi.registerProvider(${JSON.stringify(name)}, ${JSON.stringify(piProvider(context))});
`;
    // --thinking would win over the suffix of a model such as fable-5:low.
    const thinking = flagValue(args, '--model')?.includes(':') ? [] : ['--thinking', effort];
    return {
      ownFile: extension,
      // Without --provider, gpt-5.6-sol would also match OpenAI's model.
      flags: [
        '-e',
        context.ownFile,
        '--provider',
        name,
        '--model',
        models[0].alias,
        '--models',
        `${name}/*`,
        ...thinking,
      ],
    };
  },
};

export const setUp: SetUp = {
  launcher,
  snippet: (context) => ({
    where: `${ourCommand('launch pi')} needs no file. By hand, add this to ~/.pi/agent/models.json and run \`pi --thinking ${context.effort}\`.`,
    text: JSON.stringify({ providers: { [context.name]: piProvider(context) } }, null, 2),
  }),
};
