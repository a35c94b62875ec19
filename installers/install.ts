import { ourCommand, shellQuoted } from '../src/base/advice.js';
import { BridgeError } from '../src/base/errors.js';
import { readIfExists, versionedJson, writeIfChanged } from '../src/base/files.js';
import { providerUrl } from '../src/profile/paths.js';
import { probeAccount } from '../src/status/account-checks.js';
import { checkCredentials } from '../src/status/faults.js';
import { isOutdated } from '../src/status/health.js';
import { noCapNote } from '../src/status/wording.js';
import { checkOpenCode } from './clients/opencode/check.js';
import { restoreConfig, writeConfig } from './clients/opencode/config-file.js';
import { describeLaunchable } from './commands/clients.js';
import { checkLingering } from './health/doctor.js';
import { probeHealth } from './health/probe.js';
import type { InstallOptions, Plan, PlannedFile } from './install-plan.js';
import { type InstallRecord, installRecordFile } from './install-record.js';
import { replaceService } from './replace-service.js';
import type { Say } from './terminal.js';

/** Returns false if the service runs but OpenCode's file had to be left alone. */
export async function install(plan: Plan, options: InstallOptions, say: Say): Promise<boolean> {
  const { opencode, dryRun } = options;
  const { bridge, manager } = plan;
  if (manager.name === 'background') {
    say('There is no service manager here (systemd --user or launchd), so the service runs in the background.');
    say(`It will not come back after a reboot: run ${ourCommand('start')} then.`);
  }
  if (dryRun) return describe(plan, opencode, say);
  await installService(plan, options, say);
  const complete = !opencode || addToOpenCode(plan, say);
  const hasEntries = complete && (opencode || plan.earlier?.opencode);
  const checks = [
    ...(hasEntries ? [checkOpenCode(bridge.settings)] : []),
    ...(manager.name === 'systemd' ? [await checkLingering()] : []),
    ...(await probeAccount(bridge)),
    ...checkCredentials(bridge),
  ];
  for (const { detail, fix } of checks) if (fix) say(`\n${detail}\n${fix}`);
  if (!bridge.budget.capsInForce().length) say(`\n${noCapNote()}`);
  say(`\n${describeLaunchable()}`);
  return complete;
}

function describe(plan: Plan, opencode: boolean, say: Say): boolean {
  const record = recordFile(plan, { ...plan.record, opencode: undefined });
  for (const { file, shown } of [...plan.serviceFiles, record]) say(`Would write ${file}:\n${shown}`);
  for (const command of plan.manager.activation) say(`Would run: ${command.map(shellQuoted).join(' ')}`);
  // Only our entries are shown: the rest of that file may hold the user's keys.
  const showEntries = (): void => say(`\nWould add to ${plan.planOpenCode().record.file}:\n${plan.snippet}`);
  return !opencode || orSnippet(plan, say, showEntries);
}

function recordFile({ bridge }: Plan, record: InstallRecord): PlannedFile {
  const text = versionedJson(record);
  return { file: installRecordFile(bridge.settings), text, shown: text, mode: 0o600 };
}

function differs({ file, text }: PlannedFile): boolean {
  return readIfExists(file)?.toString() !== text;
}

function save({ file, text, mode }: PlannedFile): void {
  writeIfChanged(file, text, mode);
}

async function installService(plan: Plan, options: InstallOptions, say: Say): Promise<void> {
  const { bridge, manager } = plan;
  const changed = plan.serviceFiles.filter(differs);
  const record = recordFile(plan, plan.record);
  const health = await probeHealth(bridge);
  const { pid } = await manager.state();
  if (!changed.length && health && health.pid === pid && !isOutdated(health) && (await manager.isEnabled())) {
    save(record);
    say(`The service is up to date at ${providerUrl(bridge.settings)}.`);
    return;
  }
  // The record goes first, so that `uninstall` finds even an install that was killed halfway.
  await replaceService(plan, [record, ...changed], options, say);
  for (const { file } of changed) say(`Wrote ${file}`);
  say(`The service is running at ${providerUrl(bridge.settings)}.`);
}

function addToOpenCode(plan: Plan, say: Say): boolean {
  return orSnippet(plan, say, () => {
    const { text, record, leaves } = plan.planOpenCode();
    const changed = writeConfig(record.file, text);
    if (leaves && restoreConfig(plan.bridge.settings, leaves))
      say(`Took our entries out of ${leaves.file}, which OpenCode 2 does not read.`);
    save(recordFile(plan, { ...plan.record, opencode: record }));
    const what = record.entries.mcp ? 'the models and the MCP server' : 'the models (your remote MCP entry stays)';
    say(changed ? `Added ${what} to ${record.file}` : "OpenCode's entries are up to date.");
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
