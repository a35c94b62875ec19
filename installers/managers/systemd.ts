import fs from 'node:fs';
import path from 'node:path';
import { publicName } from '../../src/profile/paths.js';
import type { Settings } from '../../src/profile/settings.js';
import type { Program } from '../../src/set-up/program.js';
import { attempt, type Manager, run } from './manager.js';
import { unitText } from './systemd-unit.js';

const systemctl = (...args: string[]): string[] => ['systemctl', '--user', ...args];

export function systemd(settings: Settings, program: Program): Manager {
  const name = publicName(settings.profile);
  const unit = `${name}.service`;
  const file = path.join(settings.configHome, 'systemd/user', unit);
  // systemd may not share the shell's XDG_CONFIG_HOME. Given a path, it links the unit to where it looks.
  const enable = systemctl('enable', program.environment.XDG_CONFIG_HOME ? file : unit);
  const resetFailed = systemctl('reset-failed', unit);
  const activation = [systemctl('daemon-reload'), enable, resetFailed, systemctl('restart', unit)];

  return {
    name: 'systemd',
    definition: { file, text: unitText(name, program) },
    activation,
    isAvailable: async () => (await attempt(systemctl('show-environment'))).status === 0,
    isEnabled: async () => (await attempt(systemctl('is-enabled', unit))).status === 0,

    async state() {
      const { stdout } = await attempt(systemctl('show', '-p', 'MainPID', '-p', 'ActiveState', unit));
      const pid = Number(/^MainPID=(\d+)/m.exec(stdout)?.[1]) || undefined;
      return { pid, gaveUp: /^ActiveState=(?:failed|inactive)/m.test(stdout) };
    },

    async activate() {
      // reset-failed refuses a unit that has never been loaded.
      for (const command of activation) await (command === resetFailed ? attempt : run)(command);
    },

    async remove() {
      const stop = systemctl('stop', unit);
      await ((await this.state()).pid ? run : attempt)(stop);
      await attempt(systemctl('disable', unit));
      fs.rmSync(file, { force: true });
      await attempt(systemctl('daemon-reload'));
      await attempt(resetFailed);
    },

    async start() {
      await attempt(resetFailed);
      await run(systemctl('start', unit));
    },

    stop: () => run(systemctl('stop', unit)),

    // --user-unit also works where the journal is not split by user.
    logCommand(lines, follow) {
      const command = ['journalctl', '--user-unit', unit, '--quiet', '--no-pager', '-n', String(lines)];
      return follow ? [...command, '-f'] : command;
    },
  };
}
