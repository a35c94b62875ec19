import fs from 'node:fs';
import path from 'node:path';
import { BridgeError } from '../src/errors.js';
import { readIfExists, removeFolderIfEmpty, versionedJson, writeAtomically } from '../src/profile/files.js';
import { commandFor } from '../src/profile/paths.js';
import { checkMode } from './health/account-checks.js';
import { checkLingering } from './health/doctor.js';
import { awaitHealthy, isOutdated, probeHealth } from './health/probe.js';
import type { InstallOptions, Plan } from './install-plan.js';
import { installRecordFile } from './install-record.js';
import { managerNamed } from './managers/choose.js';
import type { Manager } from './managers/manager.js';
import { writeConfig } from './opencode/config-file.js';
import { providerUrl } from './opencode/entries.js';

export type Say = (line: string) => void;

/** Gives false if the service runs but OpenCode's file had to be left alone. */
export async function install(plan: Plan, { opencode, dryRun }: InstallOptions, say: Say): Promise<boolean> {
  const { bridge, manager } = plan;
  if (manager.name === 'background') {
    say(
      'There is no service manager here (systemd --user or launchd), so the service runs as a plain background process.',
    );
    say(`It will not come back after a reboot: run ${commandFor(bridge.settings, 'start')} then.`);
  }
  if (dryRun) return describe(plan, opencode, say);
  await installService(plan, say);
  const complete = !opencode || addToOpenCode(plan, say);
  await advise(plan, say);
  return complete;
}

function describe(plan: Plan, opencode: boolean, say: Say): boolean {
  const quoted = (word: string): string =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  for (const { file, shown } of plan.serviceFiles) say(`Would write ${file}:\n${shown}`);
  say(
    `Would write ${installRecordFile(plan.bridge.settings)}:\n${versionedJson({ ...plan.record, opencode: undefined })}`,
  );
  for (const command of plan.manager.activation) say(`Would run: ${command.map(quoted).join(' ')}`);
  // Only our entries are shown: the rest of that file may hold the user's keys.
  return (
    !opencode || orSnippet(plan, say, () => say(`\nWould add to ${plan.planOpenCode().record.file}:\n${plan.snippet}`))
  );
}

async function installService(plan: Plan, say: Say): Promise<void> {
  const { bridge, manager, serviceFiles } = plan;
  const changed = serviceFiles.filter(({ file, text }) => readIfExists(file)?.toString() !== text);
  const [health, { pid }] = [await probeHealth(bridge), await manager.state()];
  const isCurrent =
    !changed.length && health && health.pid === pid && !isOutdated(health) && (await manager.isEnabled());
  if (isCurrent) say(`The service is up to date at ${providerUrl(bridge.settings)}.`);
  else {
    if (health?.pid === process.pid) {
      const nextStep = `Run ${commandFor(bridge.settings, 'install')} in a terminal.`;
      throw new BridgeError(
        'command_failed',
        'The service cannot replace itself while it answers this call.',
        nextStep,
      );
    }
    await replaceService(plan, changed);
    for (const { file } of changed) say(`Wrote ${file}`);
    say(`The service is running at ${providerUrl(bridge.settings)}.`);
  }
  saveRecord(plan);
}

/** Either the new service is healthy, or all is as it was. */
async function replaceService({ bridge, manager, earlier }: Plan, changed: Plan['serviceFiles']): Promise<void> {
  const previous = managerNamed(earlier?.manager ?? 'background', bridge);
  const wasRunning = (await previous.state()).pid !== undefined;
  const before = changed.map(({ file, mode }) => ({ file, mode, bytes: readIfExists(file) }));
  const newFolders = changed
    .flatMap(({ file }) => missingFolders(path.dirname(file)))
    .sort()
    .reverse();
  const isSwitch = previous.name !== manager.name;
  try {
    for (const { file, text, mode } of changed) writeAtomically(file, text, mode);
    if (isSwitch) await previous.stop();
    await manager.activate();
    await awaitHealthy(bridge, manager);
  } catch (thrown) {
    await (earlier && !isSwitch ? manager.stop() : manager.remove()).catch(() => {});
    for (const { file, mode, bytes } of before) {
      if (bytes) writeAtomically(file, bytes, mode);
      else fs.rmSync(file, { force: true });
    }
    for (const folder of newFolders) removeFolderIfEmpty(folder);
    const isBack = !wasRunning || (await revive(previous, earlier !== undefined));
    const { code, reason, nextStep, quote } = BridgeError.from(thrown);
    const outcome = isBack ? 'Nothing was changed.' : 'The old files are back, but the old service did not start.';
    throw new BridgeError(code, `The install failed. ${outcome} ${reason}`, nextStep, { quote });
  }
  if (isSwitch && previous.definition) await previous.remove();
}

function revive(manager: Manager, wasInstalled: boolean): Promise<boolean> {
  return (wasInstalled ? manager.activate() : manager.start()).then(
    () => true,
    () => false,
  );
}

function missingFolders(folder: string): string[] {
  return fs.existsSync(folder) ? [] : [folder, ...missingFolders(path.dirname(folder))];
}

function saveRecord({ bridge, record }: Plan): void {
  const [file, text] = [installRecordFile(bridge.settings), versionedJson(record)];
  if (readIfExists(file)?.toString() !== text) writeAtomically(file, text);
}

function addToOpenCode(plan: Plan, say: Say): boolean {
  return orSnippet(plan, say, () => {
    const { text, record } = plan.planOpenCode();
    const changed = writeConfig(record.file, text);
    saveRecord({ ...plan, record: { ...plan.record, opencode: record } });
    say(changed ? `Added both models and the MCP server to ${record.file}` : "OpenCode's entries are up to date.");
  });
}

function orSnippet({ snippet }: Plan, say: Say, work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    say(`${BridgeError.from(error).message} Or add this to it yourself:\n${snippet}`);
    return false;
  }
}

async function advise({ bridge: { settings, official }, manager }: Plan, say: Say): Promise<void> {
  const checks = [
    ...checkMode('cookies', settings.cookiesFile),
    ...(manager.name === 'systemd' ? [await checkLingering()] : []),
  ];
  for (const { detail, fix } of checks) if (fix) say(`${detail} ${fix}`);
  if (fs.existsSync(settings.cookiesFile) || official.signIn.exists()) return;
  const [cookies, login] = [commandFor(settings, 'cookies'), commandFor(settings, 'login')];
  say(`There are no cookies in ${settings.cookiesFile} yet. Add them with ${cookies}, or sign in with ${login}.`);
}
