// JSON whose numbers keep their spelling. Node 20 lacks JSON.rawJSON, so such a number crosses JSON as a marked string.
import { newId } from './ids.js';
import { closingQuote, ExactNumber, isObject, parseJson } from './json.js';

/** Random, so that no text from outside can hold it. */
const MARK = `number-${newId()}:`;
const MARKED = new RegExp(`"${MARK}([^"]+)"`, 'g');

/** Whether a double may have another value, and not only another spelling. */
export function isTooPrecise(source: string): boolean {
  return /[\d.]{16}|[eE][+-]?\d{3}/.test(source);
}

/** As `parseJson`, with an `ExactNumber` for each number that would not come out as it went in, and that `matters`. */
export function parseExact(json: string, matters: (source: string) => boolean = () => true): unknown {
  const plain = parseJson(json);
  if (plain === undefined) return undefined;
  const token = /"|-?\d[\d.eE+-]*/g;
  let marked = '';
  let copied = 0;
  for (let found = token.exec(json); found; found = token.exec(json)) {
    const [source] = found;
    if (source === '"') token.lastIndex = closingQuote(json, found.index) + 1;
    else if (String(Number(source)) !== source && matters(source)) {
      marked += `${json.slice(copied, found.index)}"${MARK}${source}"`;
      copied = token.lastIndex;
    }
  }
  if (!copied) return plain;
  return JSON.parse(marked + json.slice(copied), (_key, value) =>
    typeof value === 'string' && value.startsWith(MARK) ? new ExactNumber(value.slice(MARK.length)) : value,
  );
}

export function exactJson(value: unknown, leavesOut?: (key: string) => boolean): string {
  // Few values hold such a number, and a replacer takes several times as long.
  const { roundings } = ExactNumber;
  const plain = leavesOut ? undefined : JSON.stringify(value);
  if (plain !== undefined && ExactNumber.roundings === roundings) return plain;
  const json = JSON.stringify(value, function (this: Record<string, unknown>, key, member) {
    const given = this[key];
    if (leavesOut?.(key)) return undefined;
    return given instanceof ExactNumber ? MARK + given.source : member;
  });
  return json.replace(MARKED, '$1');
}

/** A copy with doubles in it, for code that computes with its numbers. */
export function rounded(value: unknown): unknown {
  if (value instanceof ExactNumber) return value.valueOf();
  if (Array.isArray(value)) return value.map(rounded);
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, member]) => [key, rounded(member)]))
    : value;
}
