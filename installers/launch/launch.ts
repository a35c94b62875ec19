// Opens a client on the service, by the plan that the client's own file gives.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import os from 'node:os';
import { BridgeError, tryOr } from '../../src/base/errors.js';
import { writeIfChanged } from '../../src/base/files.js';
import { newId } from '../../src/base/ids.js';
import { parseJson } from '../../src/base/json.js';
import { isOurModel } from '../../src/base/models.js';
import type { Environment } from '../../src/base/variables.js';
import type { Bridge } from '../../src/bridge.js';
import { flagsIn } from '../../src/set-up/arguments.js';
import { contextOf, LOCAL_KEY } from '../../src/set-up/context.js';
import { readLaunchRecord, writeLaunchRecord } from '../../src/set-up/launch-record.js';
import { LAUNCH_KEY_VARIABLE, type Launcher } from '../../src/set-up/launcher.js';
import { isOnPath } from '../../src/set-up/program.js';
import { proxyExemption } from '../../src/set-up/proxy.js';
import { ensureRunning } from '../commands/service.js';
import { remark } from '../terminal.js';
import { sumUp, warnOfFaults } from './remarks.js';
import { restoreChoice, type SavedChoice, sourceOfChoice } from './saved-choices.js';

/** Returns the client's exit status. */
export async function launchClient(
  bridge: Bridge,
  program: string,
  launcher: Launcher,
  args: string[],
): Promise<number> {
  const { npmPackage, refusedFlags, refusedCommand } = launcher;
  const ownFlags = flagsIn(args);
  const refused = ownFlags.find((word, at) => refusedFlags?.test(word) || (at === 0 && word === refusedCommand));
  if (refused) {
    const reason = `${refused.split('=')[0]} would replace the settings that point ${program} at Hyperagent.`;
    throw new BridgeError('bad_request', reason, `Leave it out, or run plain \`${program}\`.`);
  }
  if (!isOnPath(program)) {
    const nextStep = npmPackage ? `Install it with \`npm install --global ${npmPackage}\`.` : 'Install it first.';
    throw new BridgeError('command_failed', `There is no ${program} on PATH.`, nextStep);
  }

  const record = readLaunchRecord(bridge.settings);
  const id = newId();
  const context = { ...contextOf(bridge.settings, args, record.defaults[program]), key: `${LOCAL_KEY}-${id}` };
  const {
    flags = [],
    lastFlags = [],
    variables,
    files = {},
    defaults = {},
    savedChoices = [],
  } = launcher.plan(context);
  const keyOf = ({ path }: SavedChoice): string => `${program} ${path.join('.')}`;
  for (const choice of savedChoices) {
    const source = sourceOfChoice(choice);
    const value = parseJson(source ?? '');
    // A value of ours was left by a launch that still runs, or that was killed.
    const isLeftOver =
      (isOurModel(context.models, value) || value === context.url) && keyOf(choice) in record.originals;
    if (!isLeftOver) record.originals[keyOf(choice)] = source;
  }
  record.defaults[program] = defaults;
  record.files = [...new Set([...record.files, ...Object.keys(files)])];
  // The record goes first, so that `uninstall` finds a file even if we are killed between the two.
  writeLaunchRecord(bridge.settings, record);
  for (const [file, text] of Object.entries(files)) writeIfChanged(file, text);

  if (!(await ensureRunning(bridge)).wasRunning) remark('Started the service.');
  const capNote = tryOr(undefined, () => bridge.budget.unheldCapNote());
  if (capNote) throw new BridgeError('bad_settings', capNote, 'Or unset it.');
  await warnOfFaults(bridge);
  void bridge.store.writeEventually(() => bridge.books.addLaunch(id, process.cwd()));
  const words = [...flags, ...ownFlags, ...lastFlags, ...args.slice(ownFlags.length)];
  try {
    return await runInForeground(program, words, {
      ...process.env,
      ...proxyExemption(process.env),
      [LAUNCH_KEY_VARIABLE]: context.key,
      ...variables,
    });
  } finally {
    for (const choice of savedChoices) restoreChoice(choice, record.originals[keyOf(choice)] ?? null);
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
