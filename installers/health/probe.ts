import { once } from 'node:events';
import net from 'node:net';
import { BridgeError, succeeds } from '../../src/base/errors.js';
import { parseJson } from '../../src/base/json.js';
import { MIB } from '../../src/base/limits.js';
import { readText } from '../../src/base/network.js';
import { pollFor, SECOND, withDeadline } from '../../src/base/time.js';
import type { Bridge } from '../../src/bridge.js';
import { type Health, healthSchema, isOutdated } from '../../src/status/health.js';
import { attempt, type Manager } from '../managers/manager.js';

const START_SECONDS = 90;

/** The health of this profile's service. Another profile's, or another program on the port, gives undefined. */
export async function probeHealth({ network, settings }: Bridge): Promise<Health | undefined> {
  const url = new URL(`http://127.0.0.1:${settings.port}/health`);
  const text = await withDeadline(5 * SECOND, undefined, async (signal) =>
    readText(await network.request(url, { method: 'GET', headers: {}, signal }), MIB),
  ).catch(() => '');
  const health = healthSchema.safeParse(parseJson(text)).data;
  return health?.profile === settings.profile ? health : undefined;
}

export async function isPortFree(port: number): Promise<boolean> {
  const server = net.createServer().listen(port, '127.0.0.1');
  return succeeds(once(server, 'listening').then(() => once(server.close(), 'close')));
}

/** Waits for the manager's own process: an older one on the port would answer too. */
export async function awaitHealthy(bridge: Bridge, manager: Manager): Promise<Health> {
  const outcome = await pollFor(START_SECONDS * SECOND, async () => {
    const health = await probeHealth(bridge);
    const { pid, gaveUp } = await manager.state();
    if (health && health.pid === pid && !isOutdated(health)) return health;
    return gaveUp && 'exited';
  });
  if (typeof outcome === 'object') return outcome;
  const log = (await attempt(manager.logCommand(15, false))).stdout.trimEnd();
  const reason = outcome
    ? 'The service exited as it started.'
    : `The service was not healthy after ${START_SECONDS} s.`;
  throw new BridgeError('command_failed', reason, log ? `Its last log lines:\n${log}` : 'It left no log lines.');
}
