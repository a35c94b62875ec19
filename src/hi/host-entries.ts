// What `config hi` prints.

import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { shellQuoted } from '../base/advice.js';
import { DEFAULT_URL } from './receiver/config.js';
import { loadHiSettings, openClawStateDir } from './settings.js';

/** The profile that already has an identity, since any other would make a second agent. The makers' set-up uses the first. */
function openClawProfile(): string {
  const folder = openClawStateDir('');
  const names = ['openclaw-main', ...(fs.existsSync(folder) ? fs.readdirSync(folder) : [])];
  return names.find((name) => fs.existsSync(path.join(folder, name, `${name}.json`))) ?? 'openclaw-main';
}

export function hostEntries(chosen: string | undefined): { where: string; text: string } {
  const url = process.env.HI_PLATFORM_BASE_URL || 'https://hi.hirey.ai';
  const { baseUrl, profile } = loadHiSettings({
    HI_PLATFORM_BASE_URL: url,
    HI_MCP_PROFILE: chosen,
  });
  const env = { HI_PLATFORM_BASE_URL: baseUrl, HI_MCP_TRANSPORT: 'stdio', HI_MCP_PROFILE: profile };
  const entry = (own: object): object => ({ command: 'hyperagent-svc', args: ['hi'], env: { ...env, ...own } });
  const flags = Object.entries(env).map(([name, value]) => `-e ${shellQuoted(`${name}=${value}`)}`);
  const ofOpenClaw = chosen ? profile : openClawProfile();
  const token = randomBytes(24).toString('hex');
  const openClawEnv = {
    HI_MCP_PROFILE: ofOpenClaw,
    HI_MCP_STATE_DIR: openClawStateDir(ofOpenClaw),
    HI_HOST_ADAPTER_TOKEN: token,
    HI_HOST_ADAPTER_URL: DEFAULT_URL.openclaw_hooks,
  };
  const entries = {
    'Claude Code: run this': `claude mcp add hi ${flags.join(' ')} -- hyperagent-svc hi`,
    'OpenClaw: in ~/.openclaw/openclaw.json. If it has a hooks.token already, keep that one, in both places':
      JSON.stringify(
        { mcp: { servers: { hi: entry(openClawEnv) } }, hooks: { enabled: true, token, path: '/hooks' } },
        null,
        2,
      ),
    'Any other host': JSON.stringify({ mcpServers: { hi: entry({}) } }, null, 2),
  };
  return {
    where: 'Add the entry for your host, and then have it call hi_agent_install.',
    text: Object.entries(entries)
      .map(([host, text]) => `# ${host}\n${text}`)
      .join('\n\n'),
  };
}
