import { aliasesOf } from '../../base/models.js';
import { serviceOrigin } from '../../profile/paths.js';
import { LOCAL_KEY } from '../../set-up/context.js';
import { proxyExemption } from '../../set-up/proxy.js';
import type { SetUp } from '../../set-up/set-up.js';
import { exportsOf } from '../../set-up/snippet.js';

export function sdkSetUp(maker: string, suffix: string): SetUp {
  const prefix = maker.toUpperCase();
  return {
    snippet({ settings, models, env }) {
      const variables = { [`${prefix}_BASE_URL`]: serviceOrigin(settings) + suffix, [`${prefix}_API_KEY`]: LOCAL_KEY };
      return {
        where: `${maker}'s SDKs read these variables. Ask for one of the models in the comment. NO_PROXY keeps your prompts from a proxy.`,
        text: [
          ...exportsOf({ ...variables, ...proxyExemption(env) }),
          `# models: ${aliasesOf(models).join(', ')}`,
        ].join('\n'),
      };
    },
  };
}
