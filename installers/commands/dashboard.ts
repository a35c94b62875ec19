import type { Bridge } from '../../src/bridge.js';
import { serviceOrigin } from '../../src/profile/paths.js';
import { openBrowser } from '../browser.js';
import { say } from '../terminal.js';
import { ensureRunning } from './service.js';

export async function openDashboard(bridge: Bridge, { browser }: { browser: boolean }): Promise<void> {
  await ensureRunning(bridge);
  const link = `${serviceOrigin(bridge.settings)}/`;
  say(link);
  if (browser) openBrowser(link);
}
