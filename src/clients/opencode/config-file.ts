import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { stripComments } from 'jsonc-parser';
import { BridgeError, systemCode } from '../../base/errors.js';
import { keepCopy, readIfExists, removeFolderIfEmpty, writeAtomically } from '../../base/files.js';
import type { JsonObject } from '../../base/json.js';
import { MIB } from '../../base/limits.js';
import { deepMerge } from '../../base/merge.js';
import { publicName } from '../../profile/paths.js';
import type { Settings } from '../../profile/settings.js';
import { nodeAt, removeProperty, sourceOf, syntaxFault, valueAt } from '../../set-up/jsonc-edit.js';
import { addEntries, removeEntries } from './entries.js';
import type { OpenCodeRecord } from './record.js';

const NEW_FILE = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n';

/**
 * The files that both versions read, in the order in which they merge them. Only version 1 reads config.json.
 * A folder that the user chose at the install is kept where the variable is not set, as in the service.
 */
export function configFiles({ configHome }: Settings, record: OpenCodeRecord | undefined): string[] {
  const folder =
    process.env.OPENCODE_CONFIG_DIR ||
    (record?.isInChosenFolder ? path.dirname(record.file) : path.join(configHome, 'opencode'));
  return ['opencode.json', 'opencode.jsonc'].map((name) => path.resolve(folder, name));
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

function at(value: unknown, place: string[]): unknown {
  return place.reduce((inner, key) => Object(inner)[key], value);
}

/** The record, following its file if the user has renamed it, say from .json to .jsonc. */
export function relocated(settings: Settings, record: OpenCodeRecord | undefined): OpenCodeRecord | undefined {
  if (!record || fs.existsSync(record.file)) return record;
  const hasEntry = (file: string): boolean =>
    !!nodeAt(readConfig(file) ?? '', ['provider', publicName(settings.profile)]);
  const file = configFiles(settings, record).findLast(hasEntry);
  return file ? { ...record, file } : undefined;
}

/** What another profile made and we will share, such as the file itself. Whichever leaves last removes it. */
function shared(file: string, others: OpenCodeRecord[]): OpenCodeRecord | undefined {
  const other = others.find((record) => record.file === file);
  return other && { ...other, entries: {}, undo: other.undo.filter((step) => step.path.length === 1) };
}

/** The file with our entries in it, and the record of another file that they have to leave. It writes nothing. */
export function planConfig(
  settings: Settings,
  given: JsonObject,
  earlier: OpenCodeRecord | undefined,
  others: OpenCodeRecord[],
): { text: string; record: OpenCodeRecord; leaves?: OpenCodeRecord; formerCookies?: unknown } {
  const candidates = configFiles(settings, earlier);
  const found = relocated(settings, earlier);
  const own = found && candidates.includes(found.file) ? found : undefined;
  const file = own?.file ?? candidates.findLast((name) => fs.existsSync(name)) ?? (candidates.at(-1) as string);
  const known = own ?? shared(file, others);
  try {
    const original = readConfig(file);
    // A file with nothing but comments needs an object to hold the entries.
    const lacksObject = original !== undefined && !nodeAt(original, []);
    const appended = lacksObject ? `${original && '\n'}${NEW_FILE}` : known?.appended;
    let start = lacksObject ? original + appended : (original ?? NEW_FILE);

    const server = ['mcp', publicName(settings.profile)];
    const environment = [...server, 'environment'];
    // An entry that the user wrote before our install would stay on its own cookie file.
    const cookies = [...environment, 'HYPERAGENT_COOKIES_FILE'];
    const formerCookies = at(known?.entries, server) ? undefined : valueAt(start, cookies);
    const onOurCookies = cookies.reduceRight<unknown>((value, key) => ({ [key]: value }), settings.cookiesFile);
    const wanted = formerCookies || at(known?.entries, cookies) ? deepMerge(given, onOurCookies as JsonObject) : given;
    for (const name of Object.keys(at(known?.entries, environment) ?? {})) {
      if (!at(wanted, [...environment, name])) start = removeProperty(start, [...environment, name]);
    }
    // A model that we wrote and the user has not edited goes, or is written anew, when the profile's list changes.
    const models = ['provider', publicName(settings.profile), 'models'];
    for (const [alias, written] of Object.entries(at(known?.entries, models) ?? {})) {
      const place = [...models, alias];
      const isStale =
        !isDeepStrictEqual(written, at(wanted, place)) && isDeepStrictEqual(written, valueAt(start, place));
      if (isStale) start = removeProperty(start, place);
    }
    // A remote entry of that name is the user's choice: our HTTP endpoint, or Hyperagent's own server.
    const isRemote = candidates.some(
      (name) => valueAt(readIfExists(name)?.toString() ?? '', [...server, 'type']) === 'remote',
    );
    const entries = isRemote ? { provider: wanted.provider } : wanted;

    const { text, undo } = addEntries(start, entries, known?.undo ?? []);
    if (original !== undefined && text !== original) fs.accessSync(file, fs.constants.W_OK);
    const created = { createdFile: original === undefined, createdFolder: !fs.existsSync(path.dirname(file)) };
    const isInChosenFolder = process.env.OPENCODE_CONFIG_DIR ? true : known?.isInChosenFolder;
    return {
      text,
      record: { file, ...created, ...known, appended, entries, undo, isInChosenFolder },
      leaves: own ? undefined : found,
      formerCookies: valueAt(text, cookies) === formerCookies ? undefined : formerCookies,
    };
  } catch (error) {
    if (error instanceof BridgeError && error.nextStep) throw error;
    throw leftAlone(file, error instanceof BridgeError ? error.reason : `it cannot be edited (${systemCode(error)})`);
  }
}

/** Keeps the file's mode, and a symlink. Returns false if there was nothing to change. */
export function writeConfig(file: string, text: string): boolean {
  const before = readIfExists(file);
  if (before?.equals(Buffer.from(text))) return false;
  try {
    writeAtomically(file, text, before ? fs.statSync(file).mode & 0o7777 : 0o644);
    return true;
  } catch (error) {
    throw leftAlone(file, `it cannot be written (${systemCode(error)})`);
  }
}

/** Takes our entries out again, if they are there. If the user has edited them, it first saves a `copy` of the file. */
export function restoreConfig(
  settings: Settings,
  recorded: OpenCodeRecord,
): { file: string; copy?: string } | undefined {
  const record = relocated(settings, recorded);
  const installed = record && readConfig(record.file);
  if (!record || installed === undefined) return undefined;
  const { file, undo, appended, entries } = record;
  const text = removeEntries(installed, undo);
  if (text === installed) return undefined;

  const wasEdited = undo.some(({ path: place }) => {
    const node = place.length > 1 && nodeAt(installed, place);
    const source = node ? sourceOf(installed, node) : '';
    return (
      node && (stripComments(source) !== source || !isDeepStrictEqual(valueAt(installed, place), at(entries, place)))
    );
  });
  const copy = wasEdited ? keepCopy(file, 'before-uninstall') : undefined;

  if (record.createdFile && text === NEW_FILE) {
    fs.rmSync(fs.realpathSync(file));
    if (record.createdFolder) removeFolderIfEmpty(path.dirname(file));
  } else {
    writeConfig(file, appended && text.endsWith(appended) ? text.slice(0, -appended.length) : text);
  }
  return { file, copy };
}
