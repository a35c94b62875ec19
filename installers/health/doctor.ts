import fs from 'node:fs';
import os from 'node:os';
import { ourCommand } from '../../src/base/advice.js';
import type { Bridge } from '../../src/bridge.js';
import { loadSetUps } from '../../src/clients/index.js';
import type { Settings } from '../../src/profile/settings.js';
import { contextOf } from '../../src/set-up/context.js';
import { readInstallRecord } from '../../src/set-up/install-record.js';
import { exemptsLoopback } from '../../src/set-up/proxy.js';
import { probeAccount } from '../../src/status/account-checks.js';
import { type Check, checkEach, type Diagnosis, diagnosisOf, fail, ok, warn } from '../../src/status/check.js';
import { readChecks } from '../../src/status/faults.js';
import { isOutdated } from '../../src/status/health.js';
import { checkStore } from '../../src/status/stored-status.js';
import { installedManager } from '../managers/choose.js';
import { attempt } from '../managers/manager.js';
import { isPortFree, probeHealth } from './probe.js';

/** Costs nothing. */
export async function diagnose(bridge: Bridge): Promise<Diagnosis> {
  const { settings } = bridge;
  const checks = await checkEach({
    node: checkNode,
    store: () => checkStore(bridge, 'pages'),
    unit: async () => {
      const unit = await checkUnit(bridge);
      return installedManager(bridge).name === 'systemd' ? [unit, await checkLingering()] : unit;
    },
    port: () => checkPort(bridge),
    account: async () => {
      const agents = await probeAccount(bridge);
      return [...readChecks(bridge), ...agents];
    },
    ...Object.fromEntries(
      [...(await loadSetUps())].map(([name, { check }]) => [name, () => check?.(contextOf(settings)) ?? []]),
    ),
    proxy: () => checkProxy(settings, process.env),
  });
  return diagnosisOf(checks);
}

function checkNode(): Check {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  const supported = major > 22 || (major === 22 && minor >= 12) || (major === 20 && minor >= 19);
  return supported
    ? ok('node', process.version)
    : fail('node', `${process.version} is too old.`, 'Use Node 20.19, 22.12 or newer.');
}

async function checkUnit(bridge: Bridge): Promise<Check> {
  const install = `Run ${ourCommand('install')}.`;
  const record = readInstallRecord(bridge.settings);
  if (!record) return warn('unit', 'The service is not installed, so it will not start by itself.', install);
  const manager = installedManager(bridge);
  const gone = [manager.definition?.file, ...record.programs].find((file) => file && !fs.existsSync(file));
  if (gone) return fail('unit', `${gone} is gone.`, install);
  if (!manager.definition)
    return warn('unit', 'There is no service manager here.', `After a reboot, run ${ourCommand('start')}.`);
  const { file, text } = manager.definition;
  if (!(await manager.isEnabled()))
    return fail('unit', `${file} is not enabled, or ${manager.name} cannot be reached.`, install);
  if (fs.readFileSync(file, 'utf8') === text) return ok('unit', file);
  return warn('unit', `${file} was edited, or runs another Node or another copy of the package.`, install);
}

export async function checkLingering(): Promise<Check> {
  const { stdout } = await attempt(['loginctl', 'show-user', String(os.userInfo().uid), '-p', 'Linger']);
  if (stdout.includes('Linger=yes')) return ok('lingering', 'on');
  return warn('lingering', 'Lingering is off, so the service stops when you log out.', 'Run `loginctl enable-linger`.');
}

async function checkPort(bridge: Bridge): Promise<Check> {
  const { settings } = bridge;
  const run = (words: string): string => `Run ${ourCommand(words)}.`;
  const health = await probeHealth(bridge);
  if (health && isOutdated(health))
    return fail('port', 'The package on disk is newer than the service.', run('restart'));
  if (health) return ok('port', `The service answers on ${settings.port}.`);
  const { pid } = await installedManager(bridge).state();
  if (pid)
    return fail('port', `The service runs as pid ${pid}, but does not answer on ${settings.port}.`, run('restart'));
  if (await isPortFree(settings.port)) return fail('port', `Nothing listens on ${settings.port}.`, run('start'));
  return fail('port', `Another program or profile holds ${settings.port}.`, run('install --port N'));
}

/** `launch` sees to this itself, but a client that is started by hand goes by the user's variables. */
export function checkProxy({ port }: Settings, env: NodeJS.ProcessEnv): Check {
  const name = ['http_proxy', 'HTTP_PROXY', 'all_proxy', 'ALL_PROXY'].find((candidate) => env[candidate]);
  // Programs differ on which of the two wins.
  const lists = [env.no_proxy, env.NO_PROXY].filter((list) => list !== undefined && list !== '');
  const exempts = (list = ''): boolean => exemptsLoopback(list.replace(`127.0.0.1:${port}`, '127.0.0.1'));
  if (!name || (lists.length && lists.every(exempts))) return ok('proxy', 'No proxy captures loopback.');
  const detail = `${name} would get the prompts that a client or an SDK sends to 127.0.0.1, unless it is started with \`launch\`.`;
  return fail('proxy', detail, 'Add 127.0.0.1 to NO_PROXY and no_proxy.');
}
