import { createLog } from '../src/base/log.js';
import { Bridge } from '../src/bridge.js';
import { loadSdk } from '../src/hyperagent/official/sdk.js';
import { serveOverStdio } from '../src/mcp/stdio.js';
import { hyperagentTools } from '../src/mcp/tools/index.js';
import { refuseRelativePaths, type Settings } from '../src/profile/settings.js';
import type { Control } from '../src/status/report.js';

/** The MCP server of one host. After the host has gone, it stays for as long as a run needs this process. */
export async function serveStdio(settings: Settings, controlOf: (bridge: Bridge) => Control): Promise<void> {
  refuseRelativePaths(settings);
  await loadSdk();
  const bridge = new Bridge(settings, createLog(settings.debug ? 'debug' : 'warn'));
  const { store, scheduler, costs } = bridge;
  scheduler.start('host');
  costs.sweep();
  await serveOverStdio(hyperagentTools(bridge, controlOf(bridge)), () =>
    store.waitFor(Infinity, () => !scheduler.isNeeded()),
  );
  await bridge.close();
}
