import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import type { z } from 'zod';
import { BridgeError, systemCode, tryOr } from './errors.js';
import { isObject, type JsonObject, parseJson } from './json.js';

/** The text of a file that a user may have saved with any editor. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, 'utf-8');
}

export function readIfExists(file: string): Buffer | undefined {
  try {
    return fs.readFileSync(file);
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** The text of a user's file, or `ifMissing`. */
export function readTextOr(ifMissing: string, file: string): string {
  const bytes = readIfExists(file);
  return bytes ? decodeText(bytes) : ifMissing;
}

/** Undefined if it can't be read. `stamp` changes whenever the file is written or replaced. */
export function versionOf(file: string): { stamp: string; changedAt: number } | undefined {
  const stats = tryOr(undefined, () => fs.statSync(file));
  return stats && { stamp: `${stats.ino} ${stats.size} ${stats.ctimeMs}`, changedAt: stats.ctimeMs };
}

function makePrivateFolder(folder: string): void {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** Never opens a file that exists: closing it would drop this process's SQLite locks on it. */
export function createPrivateFile(file: string): void {
  makePrivateFolder(path.dirname(file));
  try {
    fs.writeFileSync(file, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
  }
}

/** The file and each link's target in turn. The last need not exist. */
export function linkChain(file: string): string[] {
  const chain = [file];
  const isLink = (at: string): boolean => tryOr(false, () => fs.lstatSync(at).isSymbolicLink());
  for (let at = file; chain.length < 40 && isLink(at); chain.push(at)) {
    at = path.resolve(fs.realpathSync(path.dirname(at)), fs.readlinkSync(at));
  }
  return chain;
}

/** Readers see the old content or the new, even after a crash. A symlink stays one. */
export function writeAtomically(file: string, content: string | Uint8Array, mode = 0o600): void {
  const target = linkChain(file).at(-1) as string;
  const draft = path.join(path.dirname(target), `.${path.basename(target)}.${randomUUID()}`);
  makePrivateFolder(path.dirname(target));
  try {
    fs.writeFileSync(draft, content, { flag: 'wx', mode: 0o600, flush: true });
    fs.chmodSync(draft, mode);
    fs.renameSync(draft, target);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

export function writeIfChanged(file: string, text: string, mode?: number): void {
  if (readIfExists(file)?.toString() !== text) writeAtomically(file, text, mode);
}

/** Copies a file to a new name beside it, and returns that. An earlier copy with other content stays. */
export function keepCopy(file: string, suffix: string): string {
  const content = fs.readFileSync(file);
  let copy = `${file}.${suffix}`;
  for (let number = 2; readIfExists(copy)?.equals(content) === false; number++) copy = `${file}.${suffix}-${number}`;
  writeAtomically(copy, content);
  return copy;
}

export function removeFolderIfEmpty(folder: string): void {
  if (fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() && !fs.readdirSync(folder).length) {
    fs.rmdirSync(folder);
  }
}

const FORMAT = 1;

/** The text of one of our own JSON files, with its format version. */
export function versionedJson(content: object): string {
  return `${JSON.stringify({ format: FORMAT, ...content }, null, 2)}\n`;
}

/** `mayLackFormat` is for a file that another program may have written. */
export function readVersionedJson<T>(
  file: string,
  schema: z.ZodType<T>,
  { mayLackFormat = false, howToMend = 'Mend it or delete it.' } = {},
): T | undefined {
  const bytes = readIfExists(file);
  if (!bytes) return undefined;
  const content = parseUsersJson(file, decodeText(bytes), howToMend);
  const refuse = (cause: string, nextStep = howToMend): BridgeError =>
    new BridgeError('bad_settings', `${file} ${cause}.`, nextStep);
  if (Number(content.format) > FORMAT) throw refuse('was written by a newer hyperagent-svc', 'Upgrade the package.');
  if (content.format !== FORMAT && !mayLackFormat) throw refuse(`lacks "format": ${FORMAT}`);
  const result = schema.safeParse(content);
  if (result.success) return result.data;
  const [{ path: place, message }] = result.error.issues as [z.core.$ZodIssue];
  throw refuse(`has a missing or wrong ${place.join('.')} (${message})`);
}

/** A JSON object that may have comments and trailing commas. An error quotes none of it, since it may hold a secret. */
export function parseUsersJson(file: string, text: string, howToMend = 'Mend it or delete it.'): JsonObject {
  const errors: ParseError[] = [];
  const content = parseJson(text) ?? tryOr(undefined, () => parse(text, errors, { allowTrailingComma: true }));
  if (isObject(content) && !errors.length) return content;
  const where = errors[0] ? ` (${describeParseError(text, errors[0])})` : '';
  throw new BridgeError('bad_settings', `${file} is not a JSON object${where}.`, howToMend);
}

export function describeParseError(text: string, { error, offset }: ParseError): string {
  return `line ${lineOf(text, offset)}: ${printParseErrorCode(error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase()}`;
}

export function lineOf(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n|\r|\n/).length;
}
