// OpenCode's file on the disk. test/installers/install.test.mjs shows that the commands call this.
import { expect, vi } from 'vitest';
import { checkOpenCode } from '../../src/clients/opencode/check.js';
import { installer } from '../../src/clients/opencode/installer.js';
import { loadSettings } from '../../src/profile/settings.js';
import { contextOf } from '../../src/set-up/context.js';
import { test } from '../support/test.mjs';

test.for(['', '// later', '\uFEFF{}'])('install and uninstall give back a file that holds %j', (text, { rig }) => {
  const file = rig.write('.config/opencode/opencode.jsonc', text);
  vi.stubEnv('OPENCODE_CONFIG_DIR', rig.path('.config/opencode'));
  rig.onClose(vi.unstubAllEnvs);
  rig.write('.config/hyperagent/install.json', '{"format": 1, "manager": "background", "programs": []}');
  const context = contextOf(loadSettings({ ...rig.env, XDG_CONFIG_HOME: rig.path('.config') }));
  installer.install(context);
  expect(checkOpenCode(context.settings)).toMatchObject({ result: 'ok' });
  installer.uninstall(context);
  expect(rig.read(file)).toBe(text);
});
