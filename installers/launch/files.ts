// The files that `launch` writes, and their removal. Whatever the user has written in one is kept.
import fs from 'node:fs';
import path from 'node:path';
import { tryOr } from '../../src/base/errors.js';
import { keepCopy, readIfExists, removeFolderIfEmpty, writeAtomically, writeIfChanged } from '../../src/base/files.js';
import { digestOf } from '../../src/base/ids.js';
import type { Settings } from '../../src/profile/settings.js';
import { contextOf } from '../../src/set-up/context.js';
import {
  changeLaunchRecord,
  type LaunchRecord,
  launchRecordFile,
  readLaunchRecord,
} from '../../src/set-up/launch-record.js';
import type { Launcher, LaunchPlan } from '../../src/set-up/launcher.js';
import type { SetUp } from '../../src/set-up/set-up.js';
import type { Say } from '../terminal.js';
import { ChoiceKeeper } from './saved-choice.js';

function ownFolder({ configDir }: Settings): string {
  return path.join(configDir, 'launches');
}

/** It is named for this process, so that a later launch can tell that it was left behind. */
export function ownFileOf(settings: Settings, { ownFileExtension = '' }: Launcher): string {
  return path.join(ownFolder(settings), process.pid + ownFileExtension);
}

/** Removes this process's own file, and those of launches that were killed. */
export function removeOwnFiles(settings: Settings): void {
  const folder = ownFolder(settings);
  for (const name of tryOr([], () => fs.readdirSync(folder))) {
    const pid = Number.parseInt(name, 10);
    if (pid === process.pid || (pid && !tryOr(false, () => process.kill(pid, 0))))
      fs.rmSync(path.join(folder, name), { force: true });
  }
  tryOr(undefined, () => removeFolderIfEmpty(folder));
}

function wasEdited(file: string, { digests }: LaunchRecord): boolean {
  const text = readIfExists(file)?.toString();
  return text !== undefined && file in digests && digestOf(text) !== digests[file];
}

export function writeFiles(settings: Settings, program: string, launcher: Launcher, plan: LaunchPlan, say: Say): void {
  const files = Object.entries(plan.files ?? {});
  // The record goes first, so that `uninstall` finds a file even if we are killed between the two.
  changeLaunchRecord(settings, (record) => {
    record.defaults[program] = plan.defaults ?? {};
    for (const [file, text] of files) {
      if (!record.files.includes(file)) record.files.push(file);
      if (launcher.editable?.isAt(file)) continue;
      if (wasEdited(file, record))
        say(`Each launch writes ${file} anew, so your version is kept in ${keepCopy(file, 'before-launch')}`);
      record.digests[file] = digestOf(text);
    }
  });
  for (const [file, text] of files) writeIfChanged(file, text);
  if (plan.ownFile) writeAtomically(ownFileOf(settings, launcher), plan.ownFile);
}

/** For `uninstall`. */
export function undoLaunches(settings: Settings, setUps: Map<string, SetUp>, say: Say): void {
  const record = readLaunchRecord(settings);
  const edited = new Set(record.files.filter((file) => wasEdited(file, record)));
  for (const [program, { launcher }] of setUps) {
    const { savedChoice, editable } = launcher ?? {};
    const context = contextOf(settings, [], record.defaults[program]);
    const choice = savedChoice && {
      ...savedChoice(context),
      ...(program in record.choiceFiles && { file: record.choiceFiles[program] }),
    };
    if (choice && tryOr(false, () => new ChoiceKeeper(settings, program, choice).restore()))
      say(`Put your own model back in ${choice.file}`);
    // A file that no longer parses has been edited too.
    for (const file of record.files)
      if (editable?.isAt(file) && tryOr(true, () => editable.hasAdditions(file, context))) edited.add(file);
  }
  for (const file of record.files.filter((name) => fs.existsSync(name))) {
    const copy = edited.has(file) && keepCopy(file, 'before-uninstall');
    fs.rmSync(file);
    say(copy ? `Removed ${file}. You had added to it, so it is kept as ${copy}` : `Removed ${file}`);
  }
  removeOwnFiles(settings);
  fs.rmSync(launchRecordFile(settings), { force: true });
}
