import fs from 'node:fs';
import path from 'node:path';
import { BridgeError, tryOr } from '../src/base/errors.js';
import { keepCopy, readTextOr, removeFolderIfEmpty } from '../src/base/files.js';
import { commentsIn } from '../src/base/json-update.js';
import { countOf } from '../src/base/plural.js';
import { pollFor, SECOND } from '../src/base/time.js';
import type { Bridge } from '../src/bridge.js';
import { loadSetUps } from '../src/clients/index.js';
import { modelsFile } from '../src/profile/models.js';
import { defaultStateDir, namedProfilesDir, STATE_FILES, statePath } from '../src/profile/paths.js';
import { type Settings, savedSettingsFile } from '../src/profile/settings.js';
import { ThreadCleaner } from '../src/provider/thread-cleaner.js';
import { contextOf } from '../src/set-up/context.js';
import { installRecordFile, readInstallRecord } from '../src/set-up/install-record.js';
import { awaitTurns } from './await-turns.js';
import { undoLaunches } from './launch/files.js';
import { installedManager } from './managers/choose.js';
import { say } from './terminal.js';

const OUR_LOCKS = /^(?:worker-[\da-f-]{36}|(?:cancel|failed)-run_\w+|hidden-\w+|models|sign-in|delivery|bell)$/;

export async function uninstall(bridge: Bridge, { purge, now }: { purge: boolean; now: boolean }): Promise<void> {
  const { settings } = bridge;
  const record = readInstallRecord(settings);
  const manager = installedManager(bridge);
  if (!now) await awaitTurns(bridge, (await manager.state()).pid, say);
  await manager.remove();
  say(record ? 'Stopped and removed the service.' : 'The service is not installed.');
  const hasExited = await pollFor(3 * SECOND, () => bridge.workers.alive().every(({ role }) => role === 'host'));
  if (hasExited) await deleteThreads(bridge);
  const setUps = await loadSetUps();
  for (const { installer } of setUps.values())
    for (const line of installer?.uninstall(contextOf(settings)) ?? []) say(line);
  if (purge && !hasExited) {
    const reason = 'A service of this profile is still running, perhaps in a terminal, so nothing was purged.';
    throw new BridgeError('command_failed', reason, 'Stop it, and run this again.');
  }

  undoLaunches(settings, setUps, say);
  const saved = savedSettingsFile(settings.configDir);
  if (commentsIn(tryOr('', () => readTextOr('', saved))).length)
    say(`${saved} has comments of yours, so it is kept as ${keepCopy(saved, 'before-uninstall')}`);
  removeFiles([saved, installRecordFile(settings)]);
  if (purge) {
    await bridge.close();
    purgeProfile(settings);
  } else {
    // The saved settings were the only record of such a folder.
    const isUnusual = settings.stateDir !== defaultStateDir(process.env, settings.profile);
    const how = isUnusual ? `with HYPERAGENT_STATE_DIR=${settings.stateDir}, --purge` : '--purge';
    say(`Credentials and state are kept; ${how} removes them.`);
  }
  const profiles = namedProfilesDir(settings.configHome);
  for (const folder of [settings.configDir, profiles, path.dirname(profiles)]) removeFolderIfEmpty(folder);
}

async function deleteThreads(bridge: Bridge): Promise<void> {
  const { store, providerThreads } = bridge;
  if (!store.exists()) return;
  const before = providerThreads.count() + providerThreads.countLeft();
  // No retry will come for these.
  await store.write(() => bridge.requestRecords.clear()).catch(() => {});
  await new ThreadCleaner(bridge, 0).finish();
  const [left, undeletable] = [providerThreads.count(), providerThreads.countLeft()];
  const deletable = before - undeletable;
  if (deletable) say(`Cleared ${deletable - left} of the provider's ${countOf(deletable, 'thread')}.`);
  if (left) say('The rest could not be deleted; remove them at hyperagent.com.');
  if (undeletable)
    say("The sign-in route can't delete threads, so those that the provider made there stay at hyperagent.com.");
}

/** Returns the files that were there. */
function removeFiles(files: string[]): string[] {
  const present = files.filter((file) => fs.lstatSync(file, { throwIfNoEntry: false })?.isDirectory() === false);
  for (const file of present) fs.rmSync(file);
  return present;
}

/** Only our own files, by name: the user may have chosen the state folder, and a cookie file elsewhere is theirs. */
function purgeProfile(settings: Settings): void {
  const { configDir, stateDir, cookiesFile } = settings;
  const locks = statePath(settings, 'locks');
  const lockNames = fs.existsSync(locks) ? fs.readdirSync(locks) : [];
  removeFiles(lockNames.filter((name) => OUR_LOCKS.test(name)).map((name) => path.join(locks, name)));
  const stateFiles = Object.values(STATE_FILES).map((name) => path.join(stateDir, name));
  const removed = removeFiles([
    ...['cookies.md', 'cookies.md.old'].map((name) => path.join(configDir, name)),
    modelsFile(settings),
    ...stateFiles,
  ]);
  for (const folder of [locks, stateDir]) removeFolderIfEmpty(folder);
  if (path.basename(path.dirname(stateDir)) === 'hyperagent') removeFolderIfEmpty(path.dirname(stateDir));
  for (const file of removed) say(`Removed ${file}`);
  if (!removed.length) say(`There was nothing to purge in ${configDir} or ${stateDir}.`);
  if (fs.existsSync(cookiesFile)) say(`${cookiesFile} is outside the profile's folders, and is kept.`);
}
