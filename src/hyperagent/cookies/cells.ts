const DOMAIN = /^\.?(?:[a-z\d-]+\.)+[a-z\d-]+$|^localhost$|^\[?::1\]?$/i;
const COLUMNS = ['name', 'value', 'domain', 'path'];

const isDomain = (cell = ''): boolean => cell.length < 256 && DOMAIN.test(cell);
const isPath = (cell = ''): boolean => cell.startsWith('/');

/** A row is known by its shape, since a header may be missing or translated. */
export function isRow(cells: string[]): boolean {
  return isDomain(cells[2]) && isPath(cells[3]);
}

export function withoutCodeMarks(text: string): string {
  return text.length > 2 && text.startsWith('`') && text.endsWith('`') ? text.slice(1, -1) : text;
}

/** Markdown editors escape the underscores in the session cookie's name, make it bold, or link the domain. */
function unescaped(cell: string): string {
  const plain = withoutCodeMarks(cell.trim()).replace(/^\*\*(.+)\*\*$|^\[([\w.-]+)\]\(\S+\)$/, '$1$2');
  return plain.replace(/\\([_*|])/g, '$1');
}

function atTabs(line: string): string[] {
  return line.split('\t').map((cell, index) => (index ? cell.trim() : unescaped(cell)));
}

function atBars(line: string): string[] {
  const cells = line.replace(/^\|/, '').split(/(?<!\\)\|/);
  return cells.map(unescaped);
}

/** As a spreadsheet saves it. */
function atDelimiter(delimiter: string): (line: string) => string[] {
  const cell = new RegExp(`(?:^|${delimiter}) *(?:"([^"]*(?:""[^"]*)*)"|([^${delimiter}]*))`, 'g');
  return (line) =>
    [...line.matchAll(cell)].map(([, quoted, plain = '']) => quoted?.replaceAll('""', '"') ?? plain.trim());
}

/** A value may hold spaces, so it is whatever lies between the name and a domain with a path after it. */
function atSpaces(line: string): string[] {
  const found = [...line.matchAll(/\S+/g)];
  const [name = '', ...rest] = found.map(([word]) => word);
  const valueWords = rest.findIndex((word, at) => isPath(rest[at + 1]) && isDomain(word));
  if (valueWords < 1) return [unescaped(name), ...rest];
  return [unescaped(name), line.slice(name.length, found[valueWords + 1]?.index).trim(), ...rest.slice(valueWords)];
}

const SPLITTERS = [atTabs, atBars, ...['\t', ',', ';'].map(atDelimiter)];

/** Where Name, Value, Domain and Path stand, if the line is an English header that has them in another order. */
export function columnOrder(line: string): number[] | undefined {
  if (line.length > 500 || !/domain/i.test(line)) return undefined;
  const orders = SPLITTERS.map((split) => COLUMNS.map((column) => split(line.toLowerCase()).indexOf(column)));
  return orders.find((order) => !order.includes(-1) && order.some((place, at) => place !== at));
}

/** The cells under the first delimiter that gives a row. */
export function delimitedCells(line: string, order: number[] | undefined): string[] | undefined {
  if (!line.includes('/')) return undefined;
  for (const split of SPLITTERS) {
    const cells = split(line);
    const ordered = order?.map((place) => cells[place] ?? '') ?? cells;
    if (isRow(ordered)) return ordered;
  }
  return undefined;
}

/** The likeliest cells of a row that has lost its TABs, or one of its ends. */
export function looseCells(line: string): string[] {
  return line.startsWith('|') ? atBars(line) : atSpaces(line);
}
