import { isTooPrecise, parseExact } from '../../base/exact-json.js';
import { ExactNumber, isObject, type JsonObject, measureJson } from '../../base/json.js';
import { wellFormedJson } from '../../base/well-formed.js';
import { resolveReference, typeOf } from './dialects.js';

/**
 * Reads a string as JSON where the schema allows no string, and that JSON is of a type that it does allow.
 * Drops a null that stands for an optional member which allows none, and writes an integer as one.
 */
export function coerce(value: unknown, schema: unknown): unknown {
  return coerceAmong(value, [schema], schema);
}

function coerceAmong(value: unknown, schemas: unknown[], root: unknown): unknown {
  const options = alternatives(schemas, root);
  const types = options.flatMap(typesOf);
  const converted = typeof value === 'string' ? fromString(value, types) : value;
  if (converted instanceof ExactNumber) return asInteger(converted, types) ?? converted;
  if (!options.length) return converted;
  if (Array.isArray(converted)) {
    return converted.map((item, index) => {
      const itemSchemas = options.map(({ prefixItems, items }) => {
        const tuple = prefixItems ?? items;
        return Array.isArray(tuple) ? (tuple[index] ?? items) : items;
      });
      return coerceAmong(item, itemSchemas, root);
    });
  }
  if (!isObject(converted)) return converted;
  const entries = Object.entries(converted).flatMap(([key, member]) => {
    const memberSchemas = options.map(({ properties, additionalProperties }) =>
      isObject(properties) && Object.hasOwn(properties, key) ? properties[key] : additionalProperties,
    );
    const isRequired = options.every(
      ({ required, properties }) => !properties || (Array.isArray(required) && required.includes(key)),
    );
    if (member === null && !isRequired && refusesNull(memberSchemas, root)) return [];
    return [[key, coerceAmong(member, memberSchemas, root)]];
  });
  return Object.fromEntries(entries);
}

/** A typed client refuses 5.0 or 1e3 for an integer. */
function asInteger(number: ExactNumber, types: unknown[]): number | undefined {
  const isDue = types.includes('integer') && !types.includes('number') && !isTooPrecise(number.source);
  return isDue && Number.isSafeInteger(number.valueOf()) ? number.valueOf() : undefined;
}

function refusesNull(schemas: unknown[], root: unknown): boolean {
  const options = alternatives(schemas, root);
  const types = options.flatMap(typesOf);
  const listsOthers = options.some((option) => Array.isArray(option.enum) && !option.enum.includes(null));
  return types.length > 0 && (!types.includes('null') || (listsOthers && options.length === 1));
}

function fromString(text: string, types: unknown[]): unknown {
  if (!types.length || types.includes('string') || measureJson(text).excess) return text;
  const value = parseExact(wellFormedJson(text));
  const plain = value instanceof ExactNumber ? value.valueOf() : value;
  const isAllowed = types.includes(typeOf(plain)) || (Number.isInteger(plain) && types.includes('integer'));
  return isAllowed ? value : text;
}

function typesOf(schema: JsonObject): unknown[] {
  if (schema.type) return [schema.type].flat();
  if ('const' in schema) return [typeOf(schema.const)];
  return Array.isArray(schema.enum) ? schema.enum.map(typeOf) : [];
}

/** The schemas themselves, and all that they refer to or combine. */
function alternatives(schemas: unknown[], root: unknown): JsonObject[] {
  const found = new Set(schemas.filter(isObject));
  for (const { $ref, anyOf, oneOf, allOf } of found) {
    for (const next of [resolveReference($ref, root), anyOf, oneOf, allOf].flat()) if (isObject(next)) found.add(next);
  }
  return [...found];
}
