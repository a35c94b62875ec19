// The names and types in Hyperagent's replies, with none of their values, so that a report is fit to post in public.
import { isObject, parseJson } from '../../src/base/json.js';

const DEEPEST = 6;

/** A type such as `string` or `null | number`, the shape of an object's fields, or that of an array's items. */
export type Shape = string | { [field: string]: Shape } | [Shape?];

/** An object's keys may be the user's data, such as ids or addresses. A field's name is a few plain words. */
export function isPlainName(name: string): boolean {
  return /^[A-Za-z_]{1,48}\d{0,2}[a-z]?$/.test(name);
}

export function shapeOf(value: unknown, depth = 0): Shape {
  // Some fields hold JSON as a string.
  const inner = typeof value === 'string' && /^[[{]/.test(value) ? parseJson(value) : undefined;
  if (depth < DEEPEST && inner) return { 'JSON in a string': shapeOf(inner, depth + 1) };
  if (depth < DEEPEST && Array.isArray(value))
    return value.length ? [value.map((item) => shapeOf(item, depth + 1)).reduce(mergeShapes)] : [];
  if (depth >= DEEPEST || !isObject(value)) return value === null ? 'null' : typeof value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [isPlainName(key) ? key : '*', shapeOf(field, depth + 1)]),
  );
}

export function mergeShapes(one: Shape | undefined, other: Shape): Shape {
  if (one === undefined) return other;
  if (typeof one === 'string' && typeof other === 'string')
    return [...new Set(`${one} | ${other}`.split(' | '))].sort().join(' | ');
  if (typeof one === 'string' || typeof other === 'string') return typeof one === 'string' ? other : one;
  if (Array.isArray(one) || Array.isArray(other)) {
    const items = [one, other]
      .map((shape) => (Array.isArray(shape) ? shape[0] : shape))
      .filter((item) => item !== undefined);
    return items.length ? [items.reduce<Shape>(mergeShapes, items[0] as Shape)] : [];
  }
  const merged = Object.entries(other).map(([key, shape]) => [
    key,
    mergeShapes(Object.hasOwn(one, key) ? one[key] : undefined, shape),
  ]);
  return { ...one, ...Object.fromEntries(merged) };
}
