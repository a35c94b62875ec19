import { aliasesOf } from '../../base/models.js';
import { serviceOrigin } from '../../profile/paths.js';
import { LOCAL_KEY } from '../../set-up/context.js';
import type { SetUp } from '../../set-up/set-up.js';
import { exportsOf } from '../../set-up/snippet.js';

export function sdkSetUp(maker: string, suffix: string): SetUp {
  const prefix = maker.toUpperCase();
  return {
    snippet({ settings, models }) {
      const variables = { [`${prefix}_BASE_URL`]: serviceOrigin(settings) + suffix, [`${prefix}_API_KEY`]: LOCAL_KEY };
      return {
        where: `${maker}'s SDKs read these variables. Ask for one of the models in the comment.`,
        text: [...exportsOf(variables), `# models: ${aliasesOf(models).join(', ')}`].join('\n'),
      };
    },
  };
}
