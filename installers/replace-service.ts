import fs from 'node:fs';
import path from 'node:path';
import { ourCommand } from '../src/base/advice.js';
import { BridgeError, succeeds } from '../src/base/errors.js';
import { readIfExists, removeFolderIfEmpty, writeAtomically } from '../src/base/files.js';
import { untilAborted } from '../src/base/time.js';
import type { Bridge } from '../src/bridge.js';
import { cookieFile } from '../src/hyperagent/cookies/cookie-file.js';
import { awaitTurns } from './await-turns.js';
import { awaitHealthy, isPortFree, probeHealth } from './health/probe.js';
import type { InstallOptions, Plan, PlannedFile } from './install-plan.js';
import { managerNamed } from './managers/choose.js';
import type { Say } from './terminal.js';

/** Either the new service is healthy, or all is as it was. That holds for a Ctrl-C too, through `signal`. */
export async function replaceService(
  plan: Plan,
  files: PlannedFile[],
  { signal, now }: InstallOptions,
  say: Say,
): Promise<void> {
  const { bridge, manager, earlier } = plan;
  const previous = managerNamed(earlier?.manager ?? 'background', plan.before);
  const { pid } = await previous.state();
  await preflight(plan, pid ?? (await manager.state()).pid);
  if (!now) await awaitTurns(plan.before, pid, say, signal);

  const before = files.map(({ file, mode }) => ({ file, mode, bytes: readIfExists(file) }));
  const newFolders = files.flatMap(({ file }) => missingFolders(path.dirname(file)));
  const isSwitch = previous.name !== manager.name;
  try {
    for (const { file, text, mode } of files) writeAtomically(file, text, mode);
    if (isSwitch || previous.name === 'background') await previous.stop();
    await manager.activate();
    await untilAborted(awaitHealthy(bridge, manager), signal);
  } catch (thrown) {
    await (earlier && !isSwitch ? manager.stop() : manager.remove()).catch(() => {});
    for (const { file, mode, bytes } of before) {
      if (bytes) writeAtomically(file, bytes, mode);
      else fs.rmSync(file, { force: true });
    }
    for (const folder of newFolders.sort().reverse()) removeFolderIfEmpty(folder);
    const isBack = !pid || (await succeeds(earlier ? previous.activate() : previous.start()));
    const error = BridgeError.from(thrown);
    const outcome = isBack ? 'The install was undone.' : 'The install was undone, but the old service did not start.';
    throw error.withReason(`${outcome} ${error.reason}`);
  }
  if (isSwitch && previous.definition) await previous.remove();
}

/** Finds the faults that show without a restart, so that a working service is not stopped for nothing. */
async function preflight({ bridge, before }: Plan, runningPid: number | undefined): Promise<void> {
  const { settings } = bridge;
  if (runningPid === process.pid) {
    const nextStep = `Run ${ourCommand('install')} in a terminal.`;
    throw new BridgeError('command_failed', 'The service cannot replace itself while it answers this call.', nextStep);
  }
  const holdsPort =
    runningPid && (before.settings.port === settings.port || (await probeHealth(bridge))?.pid === runningPid);
  if (!holdsPort && !(await isPortFree(settings.port))) {
    const nextStep = 'Stop what holds it, or choose another with --port or HYPERAGENT_PROVIDER_PORT.';
    throw new BridgeError('bad_settings', `Port ${settings.port} is taken, so nothing was installed.`, nextStep);
  }
  const fault = cookieFault(bridge);
  if (fault && before.settings.cookiesFile !== settings.cookiesFile && !cookieFault(before)) {
    const nextStep = `Nothing was installed, and ${before.settings.cookiesFile} stays in use.`;
    throw fault.withNextStep(nextStep);
  }
}

function cookieFault({ settings }: Bridge): BridgeError | undefined {
  try {
    cookieFile(settings).read();
    return undefined;
  } catch (error) {
    return BridgeError.from(error);
  }
}

function missingFolders(folder: string): string[] {
  return fs.existsSync(folder) ? [] : [folder, ...missingFolders(path.dirname(folder))];
}
