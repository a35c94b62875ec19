import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createPrivateFile } from '../../src/base/files.js';
import { endProcess } from '../../src/base/processes.js';
import { SECOND } from '../../src/base/time.js';
import type { Bridge } from '../../src/bridge.js';
import { statePath } from '../../src/profile/paths.js';
import { installRecordFile } from '../../src/set-up/install-record.js';
import type { Program } from '../../src/set-up/program.js';
import { type Manager, tailCommand } from './manager.js';

/**
 * A detached process, for where there is no service manager. There is no pid file: a pid counts only while
 * its process holds its worker lock, so one that the OS has given to another program is never signalled.
 */
export function background({ settings, workers }: Bridge, program: Program): Manager {
  const logFile = statePath(settings, 'log');
  const args = [program.cli, 'serve', '--supervisor', 'background'];
  let child: ChildProcess | undefined;

  const livePid = (): number | undefined => {
    if (child?.exitCode === null && child.signalCode === null) return child.pid;
    return workers.alive().find(({ role }) => role === 'background')?.pid;
  };

  const stop = async (): Promise<void> => void (await endProcess(livePid, () => !livePid(), 15 * SECOND));

  const start = async (): Promise<void> => {
    // As under a service manager, an installed service takes its settings from the saved file alone.
    const env = fs.existsSync(installRecordFile(settings))
      ? { PATH: process.env.PATH, HOME: process.env.HOME }
      : { ...process.env, HYPERAGENT_COOKIES_FILE: settings.cookiesFile, HYPERAGENT_STATE_DIR: settings.stateDir };
    createPrivateFile(logFile);
    const log = fs.openSync(logFile, 'a');
    child = spawn(program.node, args, {
      cwd: '/',
      detached: true,
      stdio: ['ignore', log, log],
      env: { ...env, ...program.environment },
    });
    await once(child, 'spawn').finally(() => fs.closeSync(log));
    child.unref();
  };

  return {
    name: 'background',
    definition: undefined,
    activation: [[program.node, ...args]],
    isAvailable: async () => true,
    isEnabled: async () => true,
    async state() {
      const pid = livePid();
      return { pid, gaveUp: !pid };
    },
    activate: () => stop().then(start),
    start,
    stop,
    remove: stop,
    logCommand: (lines, follow) => tailCommand(logFile, lines, follow),
  };
}
