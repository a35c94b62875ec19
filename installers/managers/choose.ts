import type { Bridge } from '../../src/bridge.js';
import { readInstallRecord } from '../../src/set-up/install-record.js';
import { programOf } from '../../src/set-up/program.js';
import { background } from './background.js';
import { launchd } from './launchd.js';
import type { Manager, ManagerName } from './manager.js';
import { systemd } from './systemd.js';

export function managerNamed(name: ManagerName, bridge: Bridge): Manager {
  const program = programOf(bridge.settings);
  if (name === 'background') return background(bridge, program);
  return (name === 'systemd' ? systemd : launchd)(bridge.settings, program);
}

/** The one that `install` used. With nothing installed, the service is a plain background process. */
export function installedManager(bridge: Bridge): Manager {
  return managerNamed(readInstallRecord(bridge.settings)?.manager ?? 'background', bridge);
}

export async function systemManager(bridge: Bridge): Promise<Manager> {
  const manager = managerNamed(process.platform === 'darwin' ? 'launchd' : 'systemd', bridge);
  return (await manager.isAvailable()) ? manager : managerNamed('background', bridge);
}
