import v8 from 'node:v8';
import { BridgeError } from '../src/base/errors.js';
import { createLog, logFailure } from '../src/base/log.js';
import { isLoopback } from '../src/base/loopback.js';
import { RUNNING } from '../src/base/package-info.js';
import { SECOND, within } from '../src/base/time.js';
import { Bridge } from '../src/bridge.js';
import { Toolbox } from '../src/mcp/server.js';
import type { Settings } from '../src/profile/settings.js';
import { Provider } from '../src/provider/provider.js';
import type { Control } from '../src/status/report.js';
import type { Role } from '../src/store/workers.js';
import { createApp } from './app.js';
import { listen, loadLazyModules, stopSignal } from './listen.js';
import { OpenRequests } from './open-requests.js';
import { monitorSession } from './session-monitor.js';

/** With the clean-up after it, this stays inside the unit's 15 s. */
const GRACE_MS = 4 * SECOND;
const CLEAN_UP_MS = 3 * SECOND;

type ControlOf = (bridge: Bridge) => Control;

function openBridge(settings: Settings, logFile?: string): Bridge {
  const bridge = new Bridge(settings, createLog(settings.debug ? 'debug' : 'info', logFile));
  // On a large machine V8 lets garbage grow to four times the live heap, which a resident service should not hold.
  v8.setFlagsFromString('--heap-growing-percent=50');
  // One stray failure must not cut off every other paid turn.
  process.on('unhandledRejection', (error) => logFailure(bridge.log, 'A background task failed', error));
  process.stderr.on('error', () => {});
  return bridge;
}

/** The service: the provider, MCP over HTTP, runs and delivery. It returns after SIGTERM. */
export async function serve(
  settings: Settings,
  controlOf: ControlOf,
  { role, logFile }: { role: Role; logFile?: string },
): Promise<void> {
  const stopped = stopSignal();
  const bridge = openBridge(settings, logFile);
  const requests = new OpenRequests();
  const provider = new Provider(bridge, settings.threadIdleSeconds);
  const app = createApp(bridge, new Toolbox(bridge, controlOf(bridge)), requests, provider);
  const server = await listen(app, '127.0.0.1', settings.port, 'HYPERAGENT_PROVIDER_PORT (or `install --port`)');
  bridge.carrier.start(role);
  bridge.courier.start();
  provider.janitor.start();
  bridge.log.info(`hyperagent-svc ${RUNNING.version} serves http://127.0.0.1:${settings.port}/v1`);
  const stopMonitor = settings.route === 'official' ? undefined : monitorSession(bridge);
  await loadLazyModules(bridge.network, settings.port);

  bridge.log.info(`Stopping on ${await stopped}`);
  server.close();
  await stopMonitor?.();
  await requests.finish(GRACE_MS);
  await within(CLEAN_UP_MS, provider.janitor.finish());
  await bridge.close();
}

/** Only POST /mcp and GET /healthz, on any address. */
export async function serveMcp(settings: Settings, controlOf: ControlOf, host: string, port: number): Promise<void> {
  if (!isLoopback(host) && !settings.apiKey) {
    const reason = `${host} is not a loopback address, so callers cannot be known by their OS user.`;
    throw new BridgeError('bad_settings', reason, 'Set HYPERAGENT_API_KEY.');
  }
  const stopped = stopSignal();
  const bridge = openBridge(settings);
  const requests = new OpenRequests();
  const app = createApp(bridge, new Toolbox(bridge, controlOf(bridge)), requests);
  const server = await listen(app, host, port, '--host or --port');
  bridge.carrier.start('host');
  bridge.log.info(`hyperagent-svc ${RUNNING.version} serves MCP at /mcp on ${host}, port ${port}`);

  await stopped;
  server.close();
  await requests.finish(GRACE_MS);
  await bridge.close();
}
