import { isDeepStrictEqual } from 'node:util';
import { canonicalJson, isObject, type JsonObject } from './json.js';

/** Later objects win, member by member. */
export function deepMerge(...layers: JsonObject[]): JsonObject {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap(Object.entries)) {
    const below = merged.get(key);
    merged.set(key, isObject(below) && isObject(value) ? deepMerge(below, value) : value);
  }
  return Object.fromEntries(merged);
}

/** Whether a client's file has all that it must have. */
export function includesAll(saved: JsonObject, required: JsonObject): boolean {
  return canonicalJson(deepMerge(saved, required)) === canonicalJson(saved);
}

/** What in `saved` differs from the `defaults` that it was written with. Of a list, that is what was added. */
export function editsOf(saved: JsonObject, defaults: JsonObject): JsonObject {
  const edits = Object.entries(saved).flatMap(([key, value]) => {
    const given = defaults[key];
    if (isDeepStrictEqual(value, given)) return [];
    if (Array.isArray(value) && Array.isArray(given)) return [[key, value.filter((item) => !given.includes(item))]];
    return [[key, isObject(value) && isObject(given) ? editsOf(value, given) : value]];
  });
  return Object.fromEntries(edits);
}

/** Whether `edits` holds any value under a key that `ours` lacks. */
export function addsTo(edits: JsonObject, ours: JsonObject): boolean {
  return Object.entries(edits).some(([key, value]) =>
    isObject(value) ? addsTo(value, Object(ours[key])) : !(key in ours) && !isDeepStrictEqual(value, []),
  );
}

/** For laying an edit over a saved object, where a field that is left out keeps its value. */
export function withoutUndefined<T extends object>(edit: T): Partial<T> {
  return Object.fromEntries(Object.entries(edit).filter(([, value]) => value !== undefined)) as Partial<T>;
}
