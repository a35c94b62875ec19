import { isDeepStrictEqual } from 'node:util';
import { exactJson, parseExact } from '../base/exact-json.js';
import { type JsonObject, measureJson, parseJson } from '../base/json.js';
import { wellFormedJson } from '../base/well-formed.js';
import { splitFences } from './fences.js';
import { SchemaChecker } from './schema/checker.js';

const MOST_CANDIDATES = 20;

export function formatRule(schema: JsonObject, hasTools: boolean): string {
  const subject = hasTools ? 'Unless this reply calls a local tool, it' : 'This reply';
  return `${subject} has to be one JSON value and nothing else: no code fence and no words around it. It has to fit this JSON Schema:\n${exactJson(schema)}`;
}

/** The bare JSON in a reply, or what is wrong in words for the model. Cut-off JSON is never completed. */
export function readJsonOutput(reply: string, schema: JsonObject): { json: string } | { problem: string } {
  const checker = new SchemaChecker();
  const readings = candidatesIn(wellFormedJson(reply)).flatMap((json) => {
    const written = measureJson(json).excess ? undefined : parseExact(json);
    if (written === undefined) return [];
    const { value, faults } = checker.check(written, schema);
    return { faults, value, json: value === written ? json : exactJson(value) };
  });
  const [fit, ...rivals] = readings.filter(({ faults }) => !faults.length);
  if (rivals.some(({ value }) => !isDeepStrictEqual(value, fit?.value)))
    return { problem: 'The reply holds more than one JSON value.' };
  if (fit) return { json: fit.json };
  const faults = readings.at(-1)?.faults;
  return {
    problem: faults
      ? `The JSON doesn't fit the schema. ${faults.join(' ')}`
      : 'The reply is not one valid, complete JSON value.',
  };
}

/** The whole reply, or else what its fences hold, or else each outermost pair of brackets. */
function candidatesIn(reply: string): string[] {
  const whole = reply.trim();
  if (measureJson(whole).excess || parseJson(whole) !== undefined) return [whole];
  const { blocks } = splitFences(whole);
  return blocks.length ? blocks.slice(0, MOST_CANDIDATES).map((block) => block.trim()) : bracketedIn(whole);
}

function bracketedIn(text: string): string[] {
  const found: string[] = [];
  let depth = 0;
  let start = 0;
  let isInString = false;
  for (let at = 0; at < text.length && found.length < MOST_CANDIDATES; at++) {
    const char = text[at];
    if (isInString) {
      if (char === '\\') at++;
      else isInString = char !== '"';
    } else if (char === '{' || char === '[') {
      if (depth++ === 0) start = at;
    } else if (depth && (char === '}' || char === ']')) {
      if (--depth === 0 && standsAsAnswer(text, start, at + 1)) found.push(text.slice(start, at + 1));
    } else isInString = depth > 0 && char === '"';
  }
  // Beside JSON that is cut off, an earlier value is more likely an example than the answer.
  return depth ? [] : found;
}

/** In a sentence, "[1]" or "{}" is only a remark. An answer has a member, or stands after a colon or on a line of its own. */
function standsAsAnswer(text: string, start: number, end: number): boolean {
  const opens = /(?:^|[\n:：])[ \t`]*$/.test(text.slice(Math.max(0, start - 200), start));
  const closes = /^[ \t`.]*(?:[\r\n]|$)/.test(text.slice(end, end + 200));
  return (opens && closes) || /"\s*:/.test(text.slice(start, end));
}
