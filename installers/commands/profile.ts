import { createLog } from '../../src/base/log.js';
import type { Environment } from '../../src/base/variables.js';
import { Bridge } from '../../src/bridge.js';
import { loadSettings, salvageSettings } from '../../src/profile/settings.js';

export async function withBridge(
  env: Environment,
  despiteBadSettings: boolean,
  work: (bridge: Bridge) => Promise<unknown>,
): Promise<unknown> {
  const settings = (despiteBadSettings ? salvageSettings : loadSettings)(env);
  const bridge = new Bridge(settings, createLog('silent'));
  try {
    return await work(bridge);
  } finally {
    await bridge.close();
  }
}
