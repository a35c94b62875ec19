import { LIMITS } from './limits.js';

const SAFE_DIGITS = 15;

export type JsonObject = Record<string, unknown>;

/** A number that a double would spell otherwise, such as a 64-bit id. Only `exactJson` writes it as it came. */
export class ExactNumber {
  /** How often one has been written as a double. */
  static roundings = 0;

  constructor(readonly source: string) {}

  valueOf(): number {
    return Number(this.source);
  }

  toJSON(): number {
    ExactNumber.roundings++;
    return this.valueOf();
  }
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** Returns undefined for bad JSON. The parser's own message is dropped because it quotes the text. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Counts a JSON text's values, and says which limit it is past, if any, and whether parsing could round a number. That
 * costs far less than parsing it.
 */
export function measureJson(json: string): { values: number; excess?: string; mayRound?: boolean } {
  let depth = 0;
  let values = 0;
  let digits = 0;
  let mayRound = false;
  for (let at = 0; at < json.length; at++) {
    const char = json[at] as string;
    mayRound ||= digits > SAFE_DIGITS || (digits > 0 && (char === 'e' || char === 'E'));
    digits = char >= '.' && char <= '9' ? digits + 1 : 0;
    if (char === '"') at = closingQuote(json, at);
    else if (char === '}' || char === ']') depth--;
    else if (char === ',' || char === '{' || char === '[') {
      if (char !== ',' && ++depth > LIMITS.nesting)
        return { values, excess: `nests deeper than ${LIMITS.nesting} levels` };
      if (++values > LIMITS.jsonValues) return { values, excess: `has more than ${LIMITS.jsonValues} values` };
    }
  }
  return { values, mayRound };
}

export function closingQuote(json: string, opening: number): number {
  for (let at = json.indexOf('"', opening + 1); at !== -1; at = json.indexOf('"', at + 1)) {
    let before = at - 1;
    while (json[before] === '\\') before--;
    if ((at - before) % 2 === 1) return at;
  }
  return json.length;
}

/** The same text for the same value, whatever the order of its keys. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join()}]`;
  if (value instanceof ExactNumber) return value.source;
  if (!isObject(value)) return JSON.stringify(value) ?? 'null';
  let members = '';
  for (const key of Object.keys(value).sort()) members += `${JSON.stringify(key)}:${canonicalJson(value[key])},`;
  return `{${members.slice(0, -1)}}`;
}
