import { allowedModels } from '../../../src/profile/models.js';
import { publicName } from '../../../src/profile/paths.js';
import { launchOf } from '../../program.js';
import type { ClientSetUp } from '../set-up.js';
import { checkOpenCode } from './check.js';
import { entriesFor } from './entries.js';

export const openCodeSetUp: ClientSetUp = {
  program: 'opencode',
  firstCommand: (settings) =>
    `\`opencode run -m ${publicName(settings.profile)}/${allowedModels(settings)[0].alias} 'Hello'\``,
  snippet: (settings) => ({
    where: 'The install command adds this for you. By hand, merge it into ~/.config/opencode/opencode.jsonc.',
    text: JSON.stringify(entriesFor(settings, launchOf(settings)), null, 2),
  }),
  check: (settings) => [checkOpenCode(settings)],
};
