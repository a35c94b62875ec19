import { serveMcpOverHttp } from '../../service/mcp-server.js';
import { createLog, logFailure } from '../../src/base/log.js';
import { createDeps } from '../../src/hi/deps.js';
import { hostEntries } from '../../src/hi/host-entries.js';
import { hiTools } from '../../src/hi/index.js';
import { loadHiSettings } from '../../src/hi/settings.js';
import { serveOverStdio } from '../../src/mcp/stdio.js';
import { saySnippet } from '../terminal.js';

export async function runHi(profile = process.env.HI_MCP_PROFILE): Promise<void> {
  const settings = loadHiSettings({ ...process.env, HI_MCP_PROFILE: profile });
  const { transport, host, port, apiKey } = settings;
  const deps = createDeps(settings);
  const log = createLog(transport === 'http' ? 'info' : 'warn');
  const tools = hiTools(deps, log);
  const restarted = deps.supervisor
    .restartIfDead()
    .catch((error) => logFailure(log, 'The receiver could not be started', error));
  // An install that is cut short could lose the only copy of a new agent's secret.
  const finishWork = (): Promise<unknown> => restarted.then(() => deps.state.settled());
  if (transport === 'stdio') await serveOverStdio(tools, finishWork);
  else
    await serveMcpOverHttp(
      tools,
      { host, port, setting: 'HI_MCP_PORT' },
      { value: apiKey, setting: 'HI_MCP_API_KEY' },
      log,
    );
  await finishWork();
}

export function showHiConfig(profile = process.env.HI_MCP_PROFILE): void {
  saySnippet(hostEntries(profile));
}
