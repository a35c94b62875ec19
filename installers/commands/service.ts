import fs from 'node:fs';
import { ourCommand } from '../../src/base/advice.js';
import { BridgeError } from '../../src/base/errors.js';
import type { Bridge } from '../../src/bridge.js';
import { providerUrl, statePath } from '../../src/profile/paths.js';
import { awaitTurns } from '../await-turns.js';
import { awaitHealthy, probeHealth } from '../health/probe.js';
import { installedManager } from '../managers/choose.js';
import { runAttached } from '../managers/manager.js';
import { remark, say } from '../terminal.js';

/** Starts the service if it is not running. */
export async function ensureRunning(bridge: Bridge): Promise<{ pid: number; wasRunning: boolean }> {
  const running = await probeHealth(bridge);
  if (running) return { pid: running.pid, wasRunning: true };
  const manager = installedManager(bridge);
  const { pid } = await manager.state();
  if (pid) remark(`Waiting for pid ${pid} to answer. If it hangs, run ${ourCommand('restart')}.`);
  else await manager.start();
  return { pid: (await awaitHealthy(bridge, manager)).pid, wasRunning: false };
}

export async function start(bridge: Bridge): Promise<void> {
  const { pid, wasRunning } = await ensureRunning(bridge);
  say(`The service is ${wasRunning ? 'already ' : ''}running at ${providerUrl(bridge.settings)}, pid ${pid}.`);
}

export async function stop(bridge: Bridge, { now }: { now: boolean }): Promise<void> {
  const manager = installedManager(bridge);
  const { pid } = await manager.state();
  if (!now) await awaitTurns(bridge, pid, say);
  await manager.stop();
  const other = await probeHealth(bridge);
  if (other) {
    const reason = `A service that this command did not start runs as pid ${other.pid}.`;
    throw new BridgeError('command_failed', reason, 'Stop it where you started it.');
  }
  say(pid ? 'Stopped the service.' : 'The service is not running.');
}

export async function restart(bridge: Bridge, flags: { now: boolean }): Promise<void> {
  await stop(bridge, flags);
  await start(bridge);
}

export async function showLogs(
  bridge: Bridge,
  { lines, follow }: { lines: number; follow: boolean },
): Promise<number | undefined> {
  const manager = installedManager(bridge);
  const hasLog = manager.name === 'systemd' || fs.existsSync(statePath(bridge.settings, 'log'));
  return hasLog || follow ? runAttached(manager.logCommand(lines, follow)) : void remark('There is no log yet.');
}
