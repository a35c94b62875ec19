import fs from 'node:fs';
import path from 'node:path';
import { ourCommand } from '../../base/advice.js';
import { providerUrl, publicName } from '../../profile/paths.js';
import type { Settings } from '../../profile/settings.js';
import { isSkipped, readInstallRecord } from '../../set-up/install-record.js';
import { valueAt } from '../../set-up/jsonc-edit.js';
import { type Check, fail, failedWith, ok, warn } from '../../status/check.js';
import { configFiles, readConfig } from './config-file.js';
import { readRecord } from './record.js';

const NAME = 'opencode';

export function checkOpenCode(settings: Settings): Check {
  const install = `Run ${ourCommand(isSkipped(readInstallRecord(settings), NAME) ? 'install --opencode' : 'install')}.`;
  const entry = publicName(settings.profile);
  try {
    const record = readRecord(settings);
    const files = configFiles(settings, record);
    const texts = files.flatMap((file) => readConfig(file) ?? []);
    const merged = (...keys: string[]): unknown =>
      texts.map((text) => valueAt(text, keys)).findLast((value) => value !== undefined);
    // Version 2 has a form of its own, which it prefers.
    const url = merged('providers', entry, 'settings', 'baseURL') ?? merged('provider', entry, 'options', 'baseURL');
    const server = merged('mcp', 'servers', entry) ?? merged('mcp', entry);
    const command = merged('mcp', 'servers', entry, 'command') ?? merged('mcp', entry, 'command');
    if (!url || !server) {
      const place = `opencode.json or opencode.jsonc in ${path.dirname(files[0] ?? '')}`;
      return (record ? fail : warn)(
        NAME,
        `There is no ${url ? 'mcp' : 'provider'} entry “${entry}” in ${place}.`,
        install,
      );
    }
    // What a placeholder will become is not known here.
    if (
      !/^\?+$|\{(?:env|file):/.test(String(url)) &&
      String(url).replace('localhost', '127.0.0.1').replace(/\/$/, '') !== providerUrl(settings)
    ) {
      return fail(NAME, `OpenCode's provider entry does not point to ${providerUrl(settings)}.`, install);
    }
    const enabled = merged('enabled_providers');
    const disabled = merged('disabled_providers');
    if ((Array.isArray(enabled) && !enabled.includes(entry)) || (Array.isArray(disabled) && disabled.includes(entry))) {
      const fix = `Put “${entry}” in enabled_providers, or take it out of disabled_providers.`;
      return warn(NAME, "OpenCode's configuration switches the provider off.", fix);
    }
    if (merged('mcp', entry, 'enabled') === false) {
      return warn(NAME, "OpenCode's configuration switches the MCP server off.", `Set mcp.${entry}.enabled to true.`);
    }
    const cookies = String(Object(Object(server).environment).HYPERAGENT_COOKIES_FILE ?? settings.cookiesFile);
    if (cookies !== settings.cookiesFile && !/\{(?:env|file):/.test(cookies)) {
      const detail = `OpenCode's mcp entry reads its cookies from ${cookies}, which ${ourCommand('cookies')} does not renew.`;
      return warn(
        NAME,
        detail,
        `Remove HYPERAGENT_COOKIES_FILE from mcp.${entry}.environment, and it reads ${settings.cookiesFile}.`,
      );
    }
    const gone = [command].flat().find((word) => String(word).startsWith('/') && !fs.existsSync(String(word)));
    return gone
      ? fail(NAME, `OpenCode's mcp entry runs ${gone}, which is gone.`, install)
      : ok(NAME, 'Both entries are there.');
  } catch (error) {
    return failedWith(NAME, error);
  }
}
