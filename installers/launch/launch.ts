// Opens a client on the service, by the plan that the client's own file gives.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import os from 'node:os';
import { BridgeError, tryOr } from '../../src/base/errors.js';
import { newId } from '../../src/base/ids.js';
import type { Environment } from '../../src/base/variables.js';
import type { Bridge } from '../../src/bridge.js';
import { flagsIn } from '../../src/set-up/arguments.js';
import { contextOf, LOCAL_KEY } from '../../src/set-up/context.js';
import { readLaunchRecord } from '../../src/set-up/launch-record.js';
import { type Launcher, refuseArguments } from '../../src/set-up/launcher.js';
import { isOnPath } from '../../src/set-up/program.js';
import { proxyExemption } from '../../src/set-up/proxy.js';
import { ensureRunning } from '../commands/service.js';
import { remark } from '../terminal.js';
import { ownFileOf, removeOwnFiles, writeFiles } from './files.js';
import { sumUp, warnOfFaults } from './remarks.js';
import { ChoiceKeeper } from './saved-choice.js';

/** How often the user's own choice of model is read while the client runs. */
const LOOK_MS = 250;

/** Returns the client's exit status. */
export async function launchClient(
  bridge: Bridge,
  program: string,
  launcher: Launcher,
  args: string[],
): Promise<number> {
  const { npmPackage, ownCommands } = launcher;
  refuseArguments(program, launcher, args);
  if (!isOnPath(program)) {
    const nextStep = npmPackage ? `Install it with \`npm install --global ${npmPackage}\`.` : 'Install it first.';
    throw new BridgeError('command_failed', `There is no ${program} on PATH.`, nextStep);
  }

  if (ownCommands?.includes(args[0] ?? '')) return runInForeground(program, args, process.env);

  const { settings } = bridge;
  const id = newId();
  const context = {
    ...contextOf(settings, args, readLaunchRecord(settings).defaults[program]),
    key: `${LOCAL_KEY}-${id}-${settings.effort}`,
    ownFile: ownFileOf(settings, launcher),
  };
  const plan = launcher.plan(context);
  if (!(await ensureRunning(bridge)).wasRunning) remark('Started the service.');
  const capNote = tryOr(undefined, () => bridge.budget.unheldCapNote());
  if (capNote) throw new BridgeError('bad_settings', capNote, 'Or unset it.');
  writeFiles(settings, program, launcher, plan, remark);
  await warnOfFaults(bridge);
  void bridge.store.writeEventually(() => bridge.books.addLaunch(id, process.cwd()));

  const choice = launcher.savedChoice?.(context);
  const keeper = choice && new ChoiceKeeper(settings, program, choice);
  keeper?.look();
  const looking = keeper && setInterval(() => tryOr(undefined, () => keeper.look()), LOOK_MS);
  const ownFlags = flagsIn(args);
  const words = [...(plan.flags ?? []), ...ownFlags, ...(plan.lastFlags ?? []), ...args.slice(ownFlags.length)];
  try {
    return await runInForeground(program, words, { ...process.env, ...proxyExemption(process.env), ...plan.variables });
  } finally {
    clearInterval(looking);
    removeOwnFiles(settings);
    if (keeper?.restore()) remark(`Put your own model back in ${choice?.file}`);
    if (process.stderr.isTTY) await sumUp(bridge, id, program, launcher);
  }
}

/** The child gets our terminal and our signals. */
async function runInForeground(program: string, args: string[], env: Environment): Promise<number> {
  // A terminal sends its two signals to the child as well, and a second Ctrl-C means more than the first.
  const hasTerminal = process.stdin.isTTY || process.stderr.isTTY;
  for (const signal of ['SIGINT', 'SIGQUIT'] as const) process.on(signal, () => hasTerminal || child.kill(signal));
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
  const child = spawn(program, args, { stdio: 'inherit', env });
  const [status, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return status ?? 128 + os.constants.signals[signal];
}
