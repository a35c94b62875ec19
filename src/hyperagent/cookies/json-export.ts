import { parseTree } from 'jsonc-parser';
import { isObject, type JsonObject, jsonExcess, parseJson } from '../../base/json.js';
import type { CookieRow } from './rows.js';

/** The JSON part of a file, without the title, notes or code fence around it. */
export function findJsonExport(text: string): string | undefined {
  const start = text.search(/^[ \t]*(?:\[[ \t]*(?:[{\]]|$)|\{[ \t]*(?:"|$))/m);
  if (start === -1) return undefined;
  const rest = text.slice(start);
  const tree = jsonExcess(rest) ? undefined : parseTree(rest);
  return tree ? rest.slice(0, tree.offset + tree.length) : rest;
}

/** Reads a list of cookies, bare or under `cookies`, or a single one. Gives undefined for broken JSON. */
export function readJsonExport(json: string): CookieRow[] | undefined {
  const parsed = parseJson(json);
  if (parsed === undefined) return undefined;
  const entries: unknown[] = [isObject(parsed) ? (parsed.cookies ?? parsed) : parsed].flat();
  return entries.flatMap((entry, index) => (isObject(entry) ? readEntry(entry, index + 1) : []));
}

function readEntry(entry: JsonObject, row: number): CookieRow[] {
  const { name, value, domain, path } = entry;
  if (typeof name !== 'string' || typeof value !== 'string' || typeof domain !== 'string') return [];
  return [{ row, name, value, domain, path: typeof path === 'string' && path ? path : '/' }];
}
