import { serve, serveMcp } from '../../service/serve.js';
import { statePath } from '../../src/profile/paths.js';
import { loadSettings } from '../../src/profile/settings.js';
import { controlOf } from '../control.js';
import { environmentOf, type ProfileFlag } from '../profile-flag.js';

const MCP_PORT = 8788;

export function runService(flags: ProfileFlag & { supervisor?: 'launchd' | 'background' }): Promise<void> {
  const settings = loadSettings(environmentOf(flags));
  const logFile = flags.supervisor && statePath(settings, 'log');
  return serve(settings, controlOf, { role: flags.supervisor === 'background' ? 'background' : 'service', logFile });
}

export function runMcpOverHttp(flags: ProfileFlag & { host?: string; port?: number }): Promise<void> {
  return serveMcp(loadSettings(environmentOf(flags)), controlOf, flags.host || '127.0.0.1', flags.port ?? MCP_PORT);
}
