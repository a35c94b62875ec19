import type { z } from 'zod';
import { BridgeError } from '../base/errors.js';
import { isObject, type JsonObject, parseJson } from '../base/json.js';
import { isWithinEdits } from '../base/spelling.js';

interface InputSchema {
  properties?: Record<string, object>;
  required?: string[];
}

/**
 * Hosts fill optional arguments with "" or null, send "60" for 60, and add keys of their own.
 * A key that looks like one of ours is refused, since ignoring it could cost a turn.
 */
export function normalizeArguments(args: JsonObject, { properties = {}, required = [] }: InputSchema): JsonObject {
  const isEmpty = (value: unknown): boolean => value === null || (typeof value === 'string' && !value.trim());
  const given = Object.entries(args).filter(([key, value]) => !isEmpty(value) || required.includes(key));
  const normalized = Object.fromEntries(
    given
      .filter(([key]) => Object.hasOwn(properties, key))
      .map(([key, value]) => [key, converted(value, Object(properties[key]).type)]),
  );
  for (const [key] of given.filter(([name]) => !Object.hasOwn(properties, name))) {
    const likely = Object.keys(properties).find((known) => !(known in normalized) && resembles(key, known));
    if (likely)
      throw new BridgeError('bad_request', `There is no argument ${key.slice(0, 80)}.`, `Did you mean ${likely}?`);
  }
  return normalized;
}

function converted(value: unknown, type: unknown): unknown {
  if (type === 'string') return typeof value === 'number' ? String(value) : value;
  if (typeof value !== 'string' || !type) return value;
  const parsed = parseJson(type === 'boolean' ? value.toLowerCase() : value);
  if (type === 'array') return Array.isArray(parsed) ? parsed : [value];
  return type === 'object' && !isObject(parsed) ? value : (parsed ?? value);
}

/** Another spelling, a slip of a letter or two, or the first word alone, as in `timeout`. */
function resembles(key: string, known: string): boolean {
  const bare = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, '');
  const [firstWord, ...rest] = known.split('_');
  const namesItsStart =
    rest.length > 0 && [firstWord, `${firstWord}s`, `${firstWord}ms`, `${firstWord}secs`].includes(bare(key));
  const allowedSlips = Math.min(2, Math.floor(bare(known).length / 4));
  return namesItsStart || isWithinEdits(bare(key), bare(known), allowedSlips);
}

export function parseArguments<Schema extends z.ZodType>(schema: Schema, args: unknown): z.output<Schema> {
  const parsed = schema.safeParse(args);
  if (parsed.success) return parsed.data;
  const causes = parsed.error.issues.map(
    ({ path, message }) => `${[path.join('.'), message].filter(Boolean).join(': ')}.`,
  );
  throw new BridgeError('bad_request', causes.join(' '), 'Correct the arguments.');
}
