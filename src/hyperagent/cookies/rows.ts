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

const DOMAIN = /^\.?(?:[a-z\d-]+\.)+[a-z\d-]+$|^localhost$|^\[?::1\]?$/i;
const FLAG = /^(?:true|false)$/i;
const HEADER = /^(?:(?:-H|--header) \$?['"])?cookie:\s*|^(?:-b|--cookie) \$?['"]/i;
const PAIR = /^[\w.$!%*+~-]+=/;
const CLIPPED = 'seems clipped, as by a dragged selection';

const isDomain = (cell = ''): boolean => cell.length < 256 && DOMAIN.test(cell);
const isPath = (cell = ''): boolean => cell.startsWith('/');

/** Reads each line on its own, so titles, headers, fences and notes between the rows do no harm. */
export function readLines(text: string): CookieRow[] {
  return text.split(/\r\n|\r|\n/).flatMap((raw, index) => {
    const line = withoutCodeMarks(raw.trim());
    const row = index + 1;
    if (line.startsWith('#') && !line.startsWith('#HttpOnly_')) return [];
    if (HEADER.test(line)) return readHeader(line, row);
    if (PAIR.test(line) && !/\s\/(?:\s|$)/.test(line)) return readHeader(line, row);
    return readNetscape(line, row) ?? readCells(splitCells(line), row);
  });
}

function withoutCodeMarks(text: string): string {
  return text.length > 2 && text.startsWith('`') && text.endsWith('`') ? text.slice(1, -1) : text;
}

/** A header names no domain, so it counts for hyperagent.com alone. */
function readHeader(line: string, row: number): CookieRow[] {
  const pairs = line.replace(HEADER, '');
  const bare = line.startsWith('-') ? pairs.replace(/['"](?: [\\^])?$/, '') : pairs;
  return bare.split(';').flatMap((pair) => {
    const equals = pair.indexOf('=');
    const [name, value] = [pair.slice(0, equals).trim(), pair.slice(equals + 1).trim()];
    if (equals === -1 || !name) return [];
    const clipped = value.includes('…') ? 'was shortened with “…” by the browser; copy the raw header' : undefined;
    return [{ row, name, value, domain: 'hyperagent.com', path: '/', clipped }];
  });
}

function readNetscape(line: string, row: number): CookieRow[] | undefined {
  const fields = /^(?:#HttpOnly_)?(\S+)\s+(\S+)\s+(\/\S*)\s+(\S+)\s+-?[\d.]+\s+(\S+)\s*(.*)$/s.exec(line);
  const [, domain = '', subdomains = '', path = '', secure = '', name = '', value = ''] = fields ?? [];
  return FLAG.test(subdomains) && FLAG.test(secure) ? [{ row, name, value, domain, path }] : undefined;
}

function splitCells(line: string): string[] {
  // Markdown formatters escape the underscores in the session cookie's name.
  const unescaped = (cell: string): string => withoutCodeMarks(cell.trim()).replace(/\\([_*|])/g, '$1');
  const isRow = (cells: string[]): boolean => isDomain(cells[2]) && isPath(cells[3]);
  const byTabs = line.split('\t').map((cell, index) => (index ? cell.trim() : unescaped(cell)));
  if (isRow(byTabs)) return byTabs;
  const byBars = line
    .replace(/^\|/, '')
    .split(/(?<!\\)\|/)
    .map(unescaped);
  return line.startsWith('|') || isRow(byBars) ? byBars : splitAtSpaces(line.replace(/^\S+/, unescaped));
}

/** A value may hold spaces, so it is whatever lies between the name and a domain with a path after it. */
function splitAtSpaces(line: string): string[] {
  const found = [...line.matchAll(/\S+/g)];
  const words = found.map(([word]) => word);
  const domainAt = words.findIndex((word, at) => at > 0 && isPath(words[at + 1]) && isDomain(word));
  if (domainAt === -1) return words;
  const [name = ''] = words;
  return [name, line.slice(name.length, found[domainAt]?.index).trim(), ...words.slice(domainAt)];
}

function readCells(cells: string[], row: number): CookieRow[] {
  const [name = '', value = '', domain = '', path = ''] = cells;
  if (isDomain(domain) && isPath(path)) return [{ row, name, value, domain, path, clipped: sizeMismatch(cells) }];
  if (name !== SESSION_COOKIE || !value) return [];
  return [{ row, name, value, domain: '', path: '/', clipped: `${CLIPPED}: its Domain or Path is missing` }];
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
