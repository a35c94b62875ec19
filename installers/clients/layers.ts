import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject } from '../../src/base/json.js';

/** Later layers win, member by member. */
export function layered(...layers: JsonObject[]): JsonObject {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap(Object.entries)) {
    const below = merged.get(key);
    merged.set(key, isObject(below) && isObject(value) ? layered(below, value) : value);
  }
  return Object.fromEntries(merged);
}

/** Whether a client's file has all that it must have. */
export function holds(saved: JsonObject, required: JsonObject): boolean {
  return isDeepStrictEqual(
    ...([layered(saved, required), saved].map((value) => JSON.parse(JSON.stringify(value))) as [unknown, unknown]),
  );
}
