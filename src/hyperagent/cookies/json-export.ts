import { parseTree } from 'jsonc-parser';
import { isObject, type JsonObject, measureJson, parseJson } from '../../base/json.js';
import { countOf } from '../../base/plural.js';
import { type CookieRow, SESSION_COOKIE, SITE } from './rows.js';

/** The JSON part of a file, without the title, notes or code fence around it. */
export function findJsonExport(text: string): string | undefined {
  const start = text.search(/^[ \t]*(?:\[[ \t]*(?:[{\]]|$)|\{[ \t]*(?:"|$))/m);
  if (start === -1) return undefined;
  const rest = text.slice(start);
  const tree = measureJson(rest).excess ? undefined : parseTree(rest);
  return tree ? rest.slice(0, tree.offset + tree.length) : rest;
}

/**
 * Reads a list of cookies, bare or under `cookies`, a single one, or a map of names to values. Returns undefined for
 * broken JSON.
 */
export function readJsonExport(json: string): CookieRow[] | undefined {
  const parsed = parseJson(json);
  if (parsed === undefined) return undefined;
  const entries: unknown[] = [isObject(parsed) ? (parsed.cookies ?? parsed) : parsed].flat();
  const rows = entries.flatMap((entry, index) => (isObject(entry) ? readEntry(entry, index + 1) : []));
  return rows.length ? rows : readMap(parsed);
}

/** As most extensions write it, or Cookie Quick Manager, whose host is a URL. */
function readEntry(entry: JsonObject, row: number): CookieRow[] {
  const {
    name = entry['Name raw'],
    value = entry['Content raw'],
    domain = entry['Host raw'],
    path = entry['Path raw'],
  } = entry;
  if (typeof name !== 'string' || typeof value !== 'string' || typeof domain !== 'string') return [];
  const host = domain.replace(/^https?:\/\/([^/:]*).*/s, '$1');
  return [{ row, name, value, domain: host, path: typeof path === 'string' && path ? path : '/' }];
}

/**
 * Firefox copies a request's cookies as a map under a translated heading. Like a header it names no domain,
 * and without the session cookie it could be any JSON.
 */
function readMap(parsed: unknown): CookieRow[] {
  const map = [parsed, ...(isObject(parsed) ? Object.values(parsed) : [])].find(
    (inner) => isObject(inner) && SESSION_COOKIE in inner,
  );
  return Object.entries(map ?? {}).flatMap(([name, given], index) => {
    const value = isObject(given) ? given.value : given;
    return typeof value === 'string' ? { row: index + 1, name, value, domain: SITE, path: '/' } : [];
  });
}

/** What a JSON text that holds no cookie looks like, with none of its content. */
export function describeJson(json: string): string {
  const parsed = parseJson(json);
  const count = Object.keys(parsed ?? {}).length;
  return Array.isArray(parsed) ? `a list of length ${count}` : `an object with ${countOf(count, 'key')}`;
}
