import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { BridgeError } from '../../src/base/errors.js';
import { createPrivateFile, readIfExists, writeIfChanged } from '../../src/base/files.js';
import { pollFor, SECOND, sleep } from '../../src/base/time.js';
import { publicName, statePath } from '../../src/profile/paths.js';
import type { Settings } from '../../src/profile/settings.js';
import type { Program } from '../../src/set-up/program.js';
import { plistText, withSessionType } from './launchd-plist.js';
import { attempt, commandFailed, type Manager, run, tailCommand } from './manager.js';

/** launchd gives these while it is still taking down the job's last instance. */
const STILL_BUSY = [5, 37];

/** Half a second apart. One report needed 5 s. */
const BOOTSTRAP_TRIES = 40;

const launchctl = (...args: string[]): string[] => ['launchctl', ...args];

export function launchd(settings: Settings, program: Program): Manager {
  const label = `local.${publicName(settings.profile)}`;
  const file = path.join(os.homedir(), 'Library/LaunchAgents', `${label}.plist`);
  const logFile = statePath(settings, 'log');
  const gui = `gui/${process.getuid?.()}`;
  const user = `user/${process.getuid?.()}`;
  const jobs = [gui, user].map((domain) => `${domain}/${label}`);
  const bootouts = jobs.map((job) => launchctl('bootout', job));
  const loading = (domain: string): Record<'enable' | 'bootstrap' | 'kickstart', string[]> => ({
    enable: launchctl('enable', `${domain}/${label}`),
    bootstrap: launchctl('bootstrap', domain, file),
    // With -k it would kill the process that `bootstrap` has just started.
    kickstart: launchctl('kickstart', `${domain}/${label}`),
  });

  const describeJob = async (): Promise<string | undefined> => {
    for (const job of jobs) {
      const { status, stdout } = await attempt(launchctl('print', job));
      if (!status) return stdout;
    }
    return undefined;
  };

  const stop = async (): Promise<void> => {
    for (const command of bootouts) await attempt(command);
    if (await pollFor(30 * SECOND, async () => (await describeJob()) === undefined)) return;
    throw new BridgeError('command_failed', `launchd still has ${label}.`, `Look at \`launchctl print ${jobs[0]}\`.`);
  };

  const activate = async (): Promise<void> => {
    await stop();
    // launchd makes no folder for the log.
    createPrivateFile(logFile);
    const hasGuiLogin = (await attempt(launchctl('print', gui))).status === 0;
    writeIfChanged(file, withSessionType(fs.readFileSync(file, 'utf8'), hasGuiLogin ? 'Aqua' : 'Background'), 0o644);
    const { enable, bootstrap, kickstart } = loading(hasGuiLogin ? gui : user);
    await run(enable);
    for (let tries = 1; ; tries++) {
      const outcome = await attempt(bootstrap);
      if (!outcome.status) break;
      if (!STILL_BUSY.includes(outcome.status) || tries === BOOTSTRAP_TRIES) throw commandFailed(bootstrap, outcome);
      await sleep(500);
    }
    await run(kickstart);
  };

  const isInBackground = /SessionType<\/key><string>Background/.test(String(readIfExists(file)));
  return {
    name: 'launchd',
    definition: { file, text: plistText(label, program, logFile, isInBackground ? 'Background' : 'Aqua') },
    activation: [...bootouts, ...Object.values(loading(gui))],
    isAvailable: async () => (await attempt(launchctl('print', user))).status !== 127,
    isEnabled: async () => fs.existsSync(file),

    async state() {
      const job = await describeJob();
      const pid = Number(/^\s*pid = (\d+)/m.exec(job ?? '')?.[1]) || undefined;
      return { pid, gaveUp: job === undefined || (!pid && /^\s*last exit code = 0\b/m.test(job)) };
    },

    activate,
    start: activate,
    stop,

    async remove() {
      await stop();
      fs.rmSync(file, { force: true });
    },

    logCommand: (lines, follow) => tailCommand(logFile, lines, follow),
  };
}
