import { columnOrder, isRow, splitCells, withoutCodeMarks } from './cells.js';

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

const FLAG = /^(?:true|false)$/i;
const HEADER = /^(?:(?:-H|--header) \$?['"])?cookie:\s*|^(?:-b|--cookie) \$?['"]/i;
const PAIR = /^[\w.$!%*+~-]+=/;
const CLIPPED = 'seems clipped, as by a dragged selection';

/** Reads each line on its own, so titles, headers, fences and notes between the rows do no harm. */
export function readLines(text: string): CookieRow[] {
  let order: number[] | undefined;
  return text.split(/\r\n|\r|\n/).flatMap((raw, index) => {
    const line = withoutCodeMarks(raw.trim());
    const row = index + 1;
    if (line.startsWith('#') && !line.startsWith('#HttpOnly_')) return [];
    if (HEADER.test(line)) return readHeader(line, row);
    if (PAIR.test(line) && !/\s\/(?:\s|$)/.test(line)) return readHeader(line, row);
    order ??= columnOrder(line);
    return readNetscape(line, row) ?? readCells(splitCells(line, order), row);
  });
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

function readCells(cells: string[], row: number): CookieRow[] {
  const [name = '', value = '', domain = '', path = ''] = cells;
  if (isRow(cells)) return [{ row, name, value, domain, path, clipped: sizeMismatch(cells) }];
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
