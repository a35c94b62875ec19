import { columnOrder, delimitedCells, isRow, looseCells, withoutCodeMarks } from './cells.js';

/** One cookie as a file gives it. `row` counts from 1: the line, or the entry of a JSON export. */
export interface CookieRow {
  row: number;
  name: string;
  value: string;
  domain: string;
  path: string;
  /** Why the row seems to be clipped. */
  clipped?: string;
}

export const SESSION_COOKIE = '__Host-hyperagent_session';
/** The host of cookies that come with no domain. */
export const SITE = 'hyperagent.com';

const FLAG = /^(?:true|false)$/i;
const HEADER = /^(?:(?:-H|--header) \$?['"])?cookie:\s*|^(?:-b|--cookie) \$?['"]/i;
const BARE_HEADER = new RegExp(`(?:^|; ?)${SESSION_COOKIE}=`);
const CLIPPED = 'seems clipped, as by a dragged selection';

/** A word processor or a chat app puts them around a pasted value. No cookie has any. */
export function withoutCurlyQuotes(value: string): string {
  return value.replace(/^[“”„‘’«»]+|[“”„‘’«»]$/g, '');
}

/** Reads each line on its own, so titles, headers, fences and notes between the rows do no harm. */
export function readLines(text: string): CookieRow[] {
  const all: (CookieRow & { isLoose: boolean })[] = [];
  let order: number[] | undefined;
  for (const [index, raw] of text.split(/\r\n|\r|\n/).entries()) {
    const line = withoutCodeMarks(raw.trim().replace(/^(?:[-*>] +)+/, ''));
    if (!line || (line.startsWith('#') && !line.startsWith('#HttpOnly_'))) continue;
    order ??= columnOrder(line);
    const rows = readSureLine(line, index + 1, order);
    for (const row of rows ?? readCells(looseCells(line), index + 1)) all.push({ ...row, isLoose: !rows });
  }
  // A note such as "copied from hyperagent.com / Chrome" looks like a row that was split at its spaces.
  const hasSureSession = all.some(({ name, isLoose }) => name === SESSION_COOKIE && !isLoose);
  return hasSureSession ? all.filter(({ name, isLoose }) => name === SESSION_COOKIE || !isLoose) : all;
}

function readSureLine(line: string, row: number, order: number[] | undefined): CookieRow[] | undefined {
  const unescaped = line.replaceAll('\\_', '_');
  if (HEADER.test(line)) return readHeader(unescaped, row);
  const cells = delimitedCells(line, order);
  const rows = readNetscape(line, row) ?? (cells && readCells(cells, row));
  // Without the session cookie, `a=b` could be any note, and must not be sent.
  return rows ?? (BARE_HEADER.test(unescaped) ? readHeader(unescaped, row) : undefined);
}

function readHeader(line: string, row: number): CookieRow[] {
  const pairs = line.replace(HEADER, '');
  return readPairs(line.startsWith('-') ? pairs.replace(/['"](?: [\\^])?$/, '') : pairs, row, SITE);
}

/** Reads the value of a Cookie header. */
export function readPairs(pairs: string, row: number, domain: string): CookieRow[] {
  return pairs.split(';').flatMap((pair) => {
    const equals = pair.indexOf('=');
    const name = pair.slice(0, equals).trim();
    const value = pair.slice(equals + 1).trim();
    if (equals === -1 || !name) return [];
    const clipped = value.includes('…') ? 'was shortened with “…” by the browser; copy the raw header' : undefined;
    return [{ row, name, value, domain, path: '/', clipped }];
  });
}

function readNetscape(line: string, row: number): CookieRow[] | undefined {
  const fields =
    /^(?:#HttpOnly_)?(\S+)\s+(\S+)\s+(\/\S*)\s+(\S+)(?:\t\t|\s+(?:-?[\d.]+|[Ss]ession)\s+)(\S+)\s*(.*)$/s.exec(line);
  const [, domain = '', subdomains = '', path = '', secure = '', name = '', value = ''] = fields ?? [];
  return FLAG.test(subdomains) && FLAG.test(secure) ? [{ row, name, value, domain, path }] : undefined;
}

function readCells(cells: string[], row: number): CookieRow[] {
  const [name = '', value = '', domain = '', path = ''] = cells;
  if (isRow(cells))
    return [{ row, name, value, domain, path, clipped: sizeMismatch(cells.with(1, withoutCurlyQuotes(value))) }];
  const clipped = (lost: string, host: string): CookieRow[] => [
    { row, name: '', value: '', domain: host, path: '/', clipped: `${CLIPPED}: its ${lost} is missing` },
  ];
  if (isRow(['', ...cells])) return clipped('Name or Value', value);
  return name === SESSION_COOKIE && value ? clipped('Domain or Path', '') : [];
}

/** Chrome and Safari give Size as the length of the name and the value together. */
function sizeMismatch(cells: string[]): string | undefined {
  const [name = '', value = '', , , , sizeCell = ''] = cells;
  const size = /^(\d+)(?:\s?B)?$/.exec(sizeCell)?.[1];
  // In a date that was split at its spaces, this cell is not the Size.
  if (!size || /^\d+(?:$|\D{1,2}$)|^\p{L}{3},?$/u.test(cells[4] ?? '')) return undefined;
  const lengths = [name.length + value.length, Buffer.byteLength(name + value)].map(String);
  const sizeItselfIsClipped = cells.length === 6 && lengths.some((length) => length.startsWith(size));
  if (sizeItselfIsClipped || lengths.includes(size)) return undefined;
  return `${CLIPPED}: its Size is ${size}, but its name and value have ${lengths[0]} characters`;
}
