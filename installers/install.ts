import { ourCommand, shellQuoted } from '../src/base/advice.js';
import { BridgeError } from '../src/base/errors.js';
import { readIfExists, versionedJson, writeIfChanged } from '../src/base/files.js';
import { providerUrl } from '../src/profile/paths.js';
import { type Context, contextOf } from '../src/set-up/context.js';
import { type InstallRecord, installRecordFile } from '../src/set-up/install-record.js';
import type { Installer, SetUp } from '../src/set-up/set-up.js';
import { probeAccount } from '../src/status/account-checks.js';
import { checkCredentials } from '../src/status/faults.js';
import { isOutdated } from '../src/status/health.js';
import { noCapNote } from '../src/status/wording.js';
import { describeLaunchable } from './commands/clients.js';
import { checkLingering, checkProxy } from './health/doctor.js';
import { probeHealth } from './health/probe.js';
import type { InstallOptions, Plan, PlannedFile } from './install-plan.js';
import { replaceService } from './replace-service.js';
import type { Say } from './terminal.js';

/** Returns false if the service runs but a client's file had to be left alone. */
export async function install(plan: Plan, options: InstallOptions, say: Say): Promise<boolean> {
  const { bridge, manager } = plan;
  if (manager.name === 'background') {
    say('There is no service manager here (systemd --user or launchd), so the service runs in the background.');
    say(`It will not come back after a reboot: run ${ourCommand('start')} then.`);
  }
  for (const remark of plan.remarks) say(remark);
  if (options.dryRun) return describe(plan, say);
  await installService(plan, options, say);
  const installed = forEachClient(plan, say, (installer, context) => installer.install(context));
  const checks = [
    ...installed.flatMap(({ check }) => check?.(contextOf(bridge.settings)) ?? []),
    ...(manager.name === 'systemd' ? [await checkLingering()] : []),
    ...(await probeAccount(bridge)),
    ...checkCredentials(bridge),
    checkProxy(bridge.settings, options.env),
  ];
  for (const { detail, fix } of checks) if (fix) say(`\n${detail}\n${fix}`);
  if (!bridge.budget.capsInForce().length) say(`\n${noCapNote()}`);
  say(`\n${await describeLaunchable()}`);
  return installed.length === plan.setUps.length;
}

function describe(plan: Plan, say: Say): boolean {
  const record = recordFile(plan, { manager: plan.record.manager, programs: plan.record.programs });
  for (const { file, shown } of [...plan.serviceFiles, record]) say(`Would write ${file}:\n${shown}`);
  for (const command of plan.manager.activation) say(`Would run: ${command.map(shellQuoted).join(' ')}`);
  // Only our entries are shown: the rest of that file may hold the user's keys.
  const described = forEachClient(plan, say, (installer, context, entries) => [
    `\nWould add to ${installer.target(context)}:\n${entries}`,
  ]);
  return described.length === plan.setUps.length;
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

/** A client's file that can't be edited is left alone, and the user gets the entries to paste. Returns the others. */
function forEachClient(
  { bridge, setUps }: Plan,
  say: Say,
  work: (installer: Installer, context: Context, entries: string) => string[],
): SetUp[] {
  const context = contextOf(bridge.settings);
  return setUps.filter((setUp) => {
    const entries = setUp.snippet(context).text;
    try {
      for (const line of work(setUp.installer, context, entries)) say(line);
      return true;
    } catch (error) {
      say(`${BridgeError.from(error).message} Or add this to it yourself:\n${entries}`);
      return false;
    }
  });
}
