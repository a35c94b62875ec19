import { BridgeError } from '../../base/errors.js';
import { decodeText } from '../../base/files.js';
import { digestOf } from '../../base/ids.js';
import { LIMITS } from '../../base/limits.js';
import { rememberSecret } from '../../base/secrets.js';
import { readCopiedRequests } from './copied-request.js';
import { describeJson, findJsonExport, readJsonExport } from './json-export.js';
import { type CookieRow, readLines, SESSION_COOKIE, withoutCurlyQuotes } from './rows.js';

export interface CookieSource {
  /** What messages call it: the file's path, say. */
  name: string;
  host: string;
  /** The command that saves new cookies. */
  command: string;
}

export function copyAgain({ command }: CookieSource): string {
  return `Sign in to hyperagent.com, copy the rows of DevTools > Application > Cookies, and run ${command}.`;
}

export function unreadable(source: CookieSource, cause: string): BridgeError {
  return new BridgeError('cookies_unreadable', `${source.name}${cause}.`, copyAgain(source));
}

export function refuseOversize(source: CookieSource, size: number): void {
  if (size > LIMITS.cookieFileBytes) throw unreadable(source, ' is over 1 MiB, far too large for cookies');
}

/** The cookies of one host. No message made here holds a name or a value from the file. */
export class CookieJar {
  readonly hasSession: boolean;
  /** Tells these cookies from others, and gives away none of them. */
  readonly digest: string;
  readonly #cookies: CookieRow[];

  constructor(bytes: Uint8Array, source: CookieSource) {
    refuseOversize(source, bytes.length);
    // Characters with no width come along with a copy from a web page or a chat.
    const text = decodeText(bytes).replace(/\p{Cf}/gu, '');
    const rows = readRows(text, source).map((row) => ({ ...row, value: withoutCurlyQuotes(row.value) }));
    const ours = rows.filter((row) => isFor(source.host, row));
    const whole = ours.filter((row) => row.name && !row.clipped);
    for (const row of ours) refuseInjection(row, source);

    const sessions = whole.filter((row) => row.name === SESSION_COOKIE);
    const rival = sessions.find((row) => row.value !== sessions[0]?.value);
    if (rival)
      throw unreadable(source, `, rows ${sessions[0]?.row} and ${rival.row}: two different sessions; keep one`);
    this.hasSession = sessions.length > 0;

    // Beside a whole session cookie, a clipped row is just left out.
    const clipped = ours.find((row) => row.clipped);
    if (clipped && !this.hasSession) throw unreadable(source, `, row ${clipped.row}, ${clipped.clipped}`);
    if (!whole.length) throw unreadable(source, whyEmpty(text, rows.length, source.host));

    this.#cookies = [...new Map(whole.map((row) => [`${row.name};${row.path}`, row])).values()];
    this.digest = `cookies:${digestOf(sessions[0]?.value ?? this.asTable())}`;
    for (const { name, value } of this.#cookies)
      if (name === SESSION_COOKIE || value.length >= 8) rememberSecret(value);
  }

  /** Just this host's rows, so that a saved export keeps no other site's cookies. */
  asTable(): string {
    const rows = this.#cookies.map(({ name, value, domain, path }) => [name, value, domain, path].join('\t'));
    return `Name\tValue\tDomain\tPath\n${rows.join('\n')}\n`;
  }

  /** The Cookie header for a path, with non-ASCII text as the UTF-8 bytes that a browser sends. */
  header(path: string): string {
    const pairs = this.#cookies.filter((row) => covers(row.path, path)).map(({ name, value }) => `${name}=${value}`);
    return Buffer.from(pairs.join('; ')).toString('latin1');
  }
}

/** A row that was clipped before its domain may be ours. */
function isFor(host: string, { domain }: CookieRow): boolean {
  return !domain || domain.replace(/^\./, '').toLowerCase() === host;
}

export function holdsOtherHosts(bytes: Uint8Array, host: string): boolean {
  const text = decodeText(bytes);
  return (readCopiedRequests(text) ?? [...(readJsonExport(findJsonExport(text) ?? '') ?? []), ...readLines(text)]).some(
    (row) => !isFor(host, row),
  );
}

function readRows(text: string, source: CookieSource): CookieRow[] {
  if (text.startsWith('{\\rtf')) throw unreadable(source, ' is saved as rich text, not as plain text');
  const copied = readCopiedRequests(text);
  if (copied?.length) return copied;
  const json = findJsonExport(text);
  const exported = json === undefined ? [] : readJsonExport(json);
  const rows = exported?.length ? exported : readLines(text);
  if (copied && !rows.some(({ name }) => name === SESSION_COOKIE))
    throw unreadable(
      source,
      ' is a copied request with no cookies in it. Copy it as cURL or as Node.js fetch, which keep them',
    );
  if (!exported && !rows.length) throw unreadable(source, ' starts like a JSON export, but is cut off or not JSON');
  return rows;
}

function refuseInjection({ row, name, value }: CookieRow, source: CookieSource): void {
  const unsafe = (fault: string): BridgeError =>
    unreadable(source, `, row ${row}: ${fault} or a control character, unsafe in a header`);
  if (/[\p{Cc};=]/u.test(name)) throw unsafe('the name holds “;”, “=”');
  if (/[\p{Cc};]/u.test(value)) throw unsafe('the value holds “;”');
}

function whyEmpty(text: string, rowCount: number, host: string): string {
  if (rowCount) return ` has no cookie for ${host}, only for other domains`;
  if (!text.trim()) return ' is empty';
  if (text.includes('\0')) return ' is not UTF-8 text';
  const json = findJsonExport(text);
  if (json)
    return ` is JSON, ${describeJson(json)}, but has no cookie with a name, value and domain, and no ${SESSION_COOKIE} key`;
  if (/^\S+$/.test(text.trim()))
    return ` is a bare value of ${text.trim().length} characters, with no cookie name or domain`;
  return ' has no row with a Name, Value, Domain and Path, separated by TABs';
}

function covers(cookiePath: string, path: string): boolean {
  return `${path}/`.startsWith(cookiePath.endsWith('/') ? cookiePath : `${cookiePath}/`);
}
