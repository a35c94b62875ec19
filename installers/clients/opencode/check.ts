import fs from 'node:fs';
import { ourCommand } from '../../../src/base/advice.js';
import { providerUrl, publicName } from '../../../src/profile/paths.js';
import type { Settings } from '../../../src/profile/settings.js';
import { fail, failedWith, ok, warn } from '../../../src/status/check.js';
import type { Check } from '../../../src/status/report.js';
import { readInstallRecord } from '../../install-record.js';
import { configFiles, readConfig } from './config-file.js';
import { valueAt } from './jsonc-edit.js';

const NAME = 'opencode';

export function checkOpenCode(settings: Settings): Check {
  const install = `Run ${ourCommand('install')}.`;
  const entry = publicName(settings.profile);
  try {
    const texts = configFiles(settings).flatMap((file) => readConfig(file) ?? []);
    const merged = (...path: string[]): unknown =>
      texts.map((text) => valueAt(text, path)).findLast((value) => value !== undefined);
    const url = merged('provider', entry, 'options', 'baseURL');
    const command = merged('mcp', entry, 'command');
    if (!url || !merged('mcp', entry)) {
      const grade = readInstallRecord(settings)?.opencode ? fail : warn;
      return grade(NAME, `OpenCode's configuration has no ${url ? 'mcp' : 'provider'} entry “${entry}”.`, install);
    }
    if (String(url).replace('localhost', '127.0.0.1').replace(/\/$/, '') !== providerUrl(settings)) {
      return fail(NAME, `OpenCode's provider entry does not point to ${providerUrl(settings)}.`, install);
    }
    const [enabled, disabled] = [merged('enabled_providers'), merged('disabled_providers')];
    if ((Array.isArray(enabled) && !enabled.includes(entry)) || (Array.isArray(disabled) && disabled.includes(entry))) {
      const fix = `Put “${entry}” in enabled_providers, or take it out of disabled_providers.`;
      return warn(NAME, "OpenCode's configuration switches the provider off.", fix);
    }
    if (merged('mcp', entry, 'enabled') === false) {
      return warn(NAME, "OpenCode's configuration switches the MCP server off.", `Set mcp.${entry}.enabled to true.`);
    }
    const gone = [command].flat().find((word) => String(word).startsWith('/') && !fs.existsSync(String(word)));
    return gone
      ? fail(NAME, `OpenCode's mcp entry runs ${gone}, which is gone.`, install)
      : ok(NAME, 'Both entries are there.');
  } catch (error) {
    return failedWith(NAME, error);
  }
}
