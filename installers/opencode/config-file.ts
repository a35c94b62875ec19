import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { BridgeError, systemCode } from '../../src/errors.js';
import type { JsonObject } from '../../src/json.js';
import { MIB } from '../../src/limits.js';
import { readIfExists, removeFolderIfEmpty, writeAtomically } from '../../src/profile/files.js';
import type { Settings } from '../../src/profile/settings.js';
import type { InstallRecord } from '../install-record.js';
import { addEntries, removeEntries } from './entries.js';
import { nodeAt, syntaxFault, valueAt } from './jsonc-edit.js';

export type OpenCodeRecord = NonNullable<InstallRecord['opencode']>;

const NEW_FILE = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n';

/** In the order in which OpenCode merges them. */
export function configFiles({ configHome }: Settings): string[] {
  return ['config.json', 'opencode.json', 'opencode.jsonc'].map((name) => path.join(configHome, 'opencode', name));
}

function leftAlone(file: string, cause: string): BridgeError {
  return new BridgeError('command_failed', `${file} was left alone: ${cause}.`, 'Mend it, and run the command again.');
}

/** Only text that can be written back as the same bytes, and that parses. */
export function readConfig(file: string): string | undefined {
  const bytes = readIfExists(file);
  if (!bytes) return undefined;
  if (bytes.length > 4 * MIB) throw leftAlone(file, 'it is over 4 MiB');
  const text = bytes.toString();
  const fault = Buffer.from(text).equals(bytes) ? syntaxFault(text) : 'it is not saved as UTF-8';
  if (fault) throw leftAlone(file, fault);
  return text;
}

/** The file with our entries in it. It writes nothing. */
export function planConfig(
  settings: Settings,
  entries: JsonObject,
  earlier: OpenCodeRecord | undefined,
): { text: string; record: OpenCodeRecord } {
  const candidates = configFiles(settings);
  const known = earlier && fs.existsSync(earlier.file) ? earlier : undefined;
  const file =
    known?.file ?? candidates.findLast((candidate) => fs.existsSync(candidate)) ?? (candidates.at(-1) as string);
  try {
    const original = readConfig(file);
    // A file with nothing but comments needs an object to hold the entries.
    const appended =
      original !== undefined && !nodeAt(original, []) ? `${original && '\n'}${NEW_FILE}` : known?.appended;
    const start = original === undefined ? NEW_FILE : nodeAt(original, []) ? original : original + appended;
    const { text, undo } = addEntries(start, entries, known?.undo ?? []);
    const created = { createdFile: original === undefined, createdFolder: !fs.existsSync(path.dirname(file)) };
    return { text, record: { file, ...created, ...known, appended, undo } };
  } catch (error) {
    if (error instanceof BridgeError && error.nextStep) throw error;
    throw leftAlone(file, error instanceof BridgeError ? error.reason : `it cannot be read (${systemCode(error)})`);
  }
}

/** Keeps the file's mode, and a symlink. Gives false if there was nothing to change. */
export function writeConfig(file: string, text: string): boolean {
  const before = readIfExists(file);
  if (before?.equals(Buffer.from(text))) return false;
  try {
    if (before) fs.accessSync(file, fs.constants.W_OK);
    writeAtomically(file, text, before ? fs.statSync(file).mode & 0o7777 : 0o644);
    return true;
  } catch (error) {
    throw leftAlone(file, `it cannot be written (${systemCode(error)})`);
  }
}

/** Takes our entries out again. If they held additions of the user's own, gives the path of a copy of the file. */
export function restoreConfig(record: OpenCodeRecord, entries: JsonObject): string | undefined {
  const { file, undo, appended } = record;
  const installed = readConfig(file);
  if (installed === undefined) return undefined;
  const wasExtended = undo.some(({ path: place, replaced }) => {
    const ours = place.reduce<unknown>((value, key) => Object(value)[key], entries);
    return place.length > 1 && replaced === undefined && hasMoreThan(valueAt(installed, place), ours);
  });
  const copy = wasExtended ? `${file}.before-uninstall` : undefined;
  if (copy) writeAtomically(copy, installed);

  const text = removeEntries(installed, undo);
  if (record.createdFile && text === NEW_FILE) {
    fs.rmSync(fs.realpathSync(file));
    if (record.createdFolder) removeFolderIfEmpty(path.dirname(file));
  } else {
    writeConfig(file, appended && text.endsWith(appended) ? text.slice(0, -appended.length) : text);
  }
  return copy;
}

function hasMoreThan(actual: unknown, ours: unknown): boolean {
  if (actual === undefined || isDeepStrictEqual(actual, ours)) return false;
  if (ours === undefined) return true;
  if (typeof actual !== 'object' || Array.isArray(actual)) return false;
  return Object.entries(actual ?? {}).some(([key, value]) => hasMoreThan(value, Object(ours)[key]));
}
