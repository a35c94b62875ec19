import fs from 'node:fs';
import path from 'node:path';
import type { Bridge } from '../src/bridge.js';
import { BridgeError } from '../src/errors.js';
import { removeFolderIfEmpty } from '../src/profile/files.js';
import { namedProfilesDir, STATE_FILES, statePath } from '../src/profile/paths.js';
import { type Settings, savedSettingsFile } from '../src/profile/settings.js';
import { Janitor } from '../src/threads/janitor.js';
import { pollFor, SECOND } from '../src/time.js';
import type { Say } from './install.js';
import { installRecordFile, readInstallRecord } from './install-record.js';
import { launchOf } from './launch.js';
import { installedManager } from './managers/choose.js';
import { restoreConfig } from './opencode/config-file.js';
import { entriesFor } from './opencode/entries.js';

export async function uninstall(bridge: Bridge, purge: boolean, say: Say): Promise<void> {
  const { settings } = bridge;
  const record = readInstallRecord(settings);
  await installedManager(bridge).remove();
  say(record ? 'Stopped and removed the service.' : 'The service is not installed.');
  const hasExited = await pollFor(3 * SECOND, () => bridge.workers.alive().every(({ role }) => role === 'host'));
  if (hasExited) await deleteThreads(bridge, say);

  if (record?.opencode) {
    const copy = restoreConfig(record.opencode, entriesFor(settings, launchOf(settings)));
    say(`Took our entries out of ${record.opencode.file}`);
    if (copy) say(`They held additions of yours, which are kept in ${copy}`);
  }
  if (purge && !hasExited) {
    const reason = 'A service of this profile is still running, perhaps in a terminal, so nothing was purged.';
    throw new BridgeError('command_failed', reason, 'Stop it, and run this again.');
  }
  for (const file of [savedSettingsFile(settings.configDir), installRecordFile(settings)])
    fs.rmSync(file, { force: true });
  if (purge) {
    await bridge.close();
    purgeProfile(settings, say);
  } else say('Credentials and state are kept; --purge removes them.');
  const profiles = namedProfilesDir(settings.configHome);
  for (const folder of [settings.configDir, profiles, path.dirname(profiles)]) removeFolderIfEmpty(folder);
}

async function deleteThreads({ store, ledger, upstream, meter, log }: Bridge, say: Say): Promise<void> {
  const count = store.exists() ? ledger.count() : 0;
  if (!count) return;
  ledger.hurry();
  await new Janitor(ledger, upstream, meter, 0, log).finish();
  const left = ledger.count();
  say(
    `Cleared ${count - left} of the provider's ${count} threads.${left ? ' The rest could not be deleted; remove them at hyperagent.com.' : ''}`,
  );
}

/** Only our own files, by name: the state folder may be one that the user chose, and a cookie file elsewhere is theirs. */
function purgeProfile(settings: Settings, say: Say): void {
  const ownCookies = path.join(settings.configDir, 'cookies.md');
  const locks = statePath(settings, 'locks');
  const isOurLock = (name: string): boolean => /^(?:worker-[\da-f-]{36}|sign-in|delivery)$/.test(name);
  const lockFiles = fs.existsSync(locks)
    ? fs
        .readdirSync(locks)
        .filter(isOurLock)
        .map((name) => path.join(locks, name))
    : [];
  const stateFiles = Object.values(STATE_FILES).map((name) => path.join(settings.stateDir, name));
  for (const file of [ownCookies, ...lockFiles, ...stateFiles]) if (file !== locks) fs.rmSync(file, { force: true });
  for (const folder of [locks, settings.stateDir]) removeFolderIfEmpty(folder);
  if (path.basename(path.dirname(settings.stateDir)) === 'hyperagent')
    removeFolderIfEmpty(path.dirname(settings.stateDir));
  say("Removed the profile's credentials and state.");
  if (fs.existsSync(settings.cookiesFile))
    say(`${settings.cookiesFile} is outside the profile's folders, and is kept.`);
}
