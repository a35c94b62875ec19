import v8 from 'node:v8';
import { createLog, logFailure } from '../src/base/log.js';
import { RUNNING } from '../src/base/package-info.js';
import { stopSignal } from '../src/base/processes.js';
import { SECOND, within } from '../src/base/time.js';
import { Bridge } from '../src/bridge.js';
import { loadSdk } from '../src/hyperagent/official/sdk.js';
import { hyperagentTools } from '../src/mcp/tools/index.js';
import type { Settings } from '../src/profile/settings.js';
import { chatCompletions } from '../src/protocols/chat/index.js';
import { messages } from '../src/protocols/messages/index.js';
import { responses } from '../src/protocols/responses/index.js';
import { Provider } from '../src/provider/provider.js';
import { Stepper } from '../src/provider/stepper.js';
import { readHealth } from '../src/status/health.js';
import type { Control } from '../src/status/report.js';
import type { Role } from '../src/store/workers.js';
import type { AccessKey } from './access.js';
import { App } from './app.js';
import { CreditMonitor } from './credit-monitor.js';
import { addDashboard } from './dashboard/index.js';
import { listen } from './listen.js';
import { serveMcpOverHttp } from './mcp-server.js';
import { addProviderRoutes } from './provider-routes.js';
import { monitorSession } from './session-monitor.js';

/** With all that comes after them, these stay inside the unit's 15 s. */
const GRACE_MS = 2 * SECOND;
const CLEAN_UP_MS = 3 * SECOND;

type ControlOf = (bridge: Bridge) => Control;

function keyOf({ apiKey }: Settings): AccessKey {
  return { value: apiKey, setting: 'HYPERAGENT_API_KEY' };
}

async function openBridge(settings: Settings, logFile?: string): Promise<Bridge> {
  await loadSdk();
  const bridge = new Bridge(settings, createLog(settings.debug ? 'debug' : 'info', logFile));
  // On a large machine V8 lets garbage grow to four times the live heap, which a resident service should not hold.
  v8.setFlagsFromString('--heap-growing-percent=50');
  // One stray failure must not cut off every other paid turn.
  process.on('unhandledRejection', (error) => logFailure(bridge.log, 'A background task failed', error));
  process.stderr.on('error', () => {});
  return bridge;
}

/** Starts the provider, MCP over HTTP, runs and delivery. Returns the function that stops them. */
export async function startService(bridge: Bridge, control: Control, role: Role): Promise<() => Promise<void>> {
  const { settings, log } = bridge;
  const provider = new Provider(bridge, settings);
  const protocols = [chatCompletions, responses(), messages];
  const app = new App(hyperagentTools(bridge, control), keyOf(settings), log, protocols);
  app.open.get('/health', async (ctx) => {
    ctx.body = await readHealth(bridge);
  });
  addDashboard(app.guarded, bridge);
  addProviderRoutes(app.guarded, {
    stepper: new Stepper(bridge, provider),
    protocols,
    memory: app.memory,
    models: bridge.models,
    defaultEffort: settings.effort,
    log,
  });

  const server = await listen(app.koa, {
    host: '127.0.0.1',
    port: settings.port,
    setting: 'HYPERAGENT_PROVIDER_PORT (or `install --port`)',
  });
  bridge.scheduler.start(role);
  bridge.budget.shareSettings();
  bridge.delivery.start();
  bridge.costs.sweep();
  provider.cleaner.retryDeletionsNow();
  log.info(`hyperagent-svc ${RUNNING.version} serves http://127.0.0.1:${settings.port}/v1`);
  const credit = new CreditMonitor(bridge);
  const noteUser = (userId: string): void => {
    credit.read();
    provider.cleaner.retryDeletionsNow(userId);
    bridge.runs.assignUser(userId);
    bridge.costs.sweep();
  };
  const stopMonitor = settings.route === 'official' ? undefined : monitorSession(bridge, noteUser);

  return async () => {
    server.close();
    credit.stop();
    await stopMonitor?.();
    await app.finish(GRACE_MS, () => provider.stop());
    server.closeAllConnections();
    await within(CLEAN_UP_MS, provider.cleaner.finish());
    await bridge.close();
  };
}

/** The service as a process. It returns after SIGTERM. */
export async function serve(
  settings: Settings,
  controlOf: ControlOf,
  { role, logFile }: { role: Role; logFile?: string },
): Promise<void> {
  const stopped = stopSignal();
  const bridge = await openBridge(settings, logFile);
  const stop = await startService(bridge, controlOf(bridge), role);
  bridge.log.info(`Stopping on ${await stopped}`);
  await stop();
}

export async function serveMcp(settings: Settings, controlOf: ControlOf, host: string, port: number): Promise<void> {
  const bridge = await openBridge(settings);
  const tools = hyperagentTools(bridge, controlOf(bridge));
  await serveMcpOverHttp(tools, { host, port, setting: '--host or --port' }, keyOf(settings), bridge.log, () => {
    bridge.scheduler.start('host');
    bridge.costs.sweep();
  });
  await bridge.close();
}
