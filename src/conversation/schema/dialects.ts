import { tryOr } from '../../base/errors.js';
import { isObject, type JsonObject } from '../../base/json.js';

// Tool schemas come in many dialects. This rewrites one as JSON Schema 2020-12, and leaves out whatever it can't
// read: the result may allow more than its author meant, and never less.

const TYPE_NAMES = new Map(
  Object.entries({
    string: 'string str text',
    integer: 'integer int int32 int64 long',
    number: 'number float double decimal',
    boolean: 'boolean bool',
    array: 'array list tuple',
    object: 'object dict map',
    null: 'null none',
  }).flatMap(([type, names]) => names.split(' ').map((name) => [name, type] as const)),
);

const NUMBERS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'minLength', 'maxLength'];
const COUNTS = ['minItems', 'maxItems', 'minProperties', 'maxProperties'];
const SCHEMA_MAPS = ['properties', '$defs', 'definitions'];
const SINGLE_SCHEMAS = ['additionalProperties', 'propertyNames', 'then', 'else'];
/** Rules that we don't check. Beside one, a schema allows more here than it really does. */
const UNCHECKED = [
  'format',
  'contains',
  'dependencies',
  'dependentSchemas',
  'unevaluatedProperties',
  'unevaluatedItems',
  '$dynamicRef',
];

export function resolveReference(reference: unknown, root: unknown): unknown {
  if (typeof reference !== 'string' || !/^#(?:\/|$)/.test(reference)) return undefined;
  const keys = reference.split('/').slice(1);
  return keys.reduce((node, key) => Object(node)[key.replaceAll('~1', '/').replaceAll('~0', '~')], root);
}

export function standardSchema(root: JsonObject, keepsPatterns: boolean): JsonObject {
  return new Rewriter(root, keepsPatterns).rewrite(root) as JsonObject;
}

class Rewriter {
  /** Rises with each rule that is left out, or that may be. */
  #losses = 0;

  constructor(
    private readonly root: JsonObject,
    private readonly keepsPatterns: boolean,
  ) {}

  rewrite(schema: unknown): JsonObject | boolean {
    if (typeof schema === 'boolean') return schema;
    if (!isObject(schema)) return this.#lose({});
    const rules = { ...this.#values(schema), ...this.#members(schema), ...this.#combinations(schema) };
    if (UNCHECKED.some((keyword) => keyword in schema)) this.#losses++;
    if (schema.nullable !== true && schema['x-nullable'] !== true) return rules;
    // References point to where the definitions were, so the schema keeps its shape where it can.
    if (!['$ref', 'allOf', 'anyOf', 'oneOf', 'const'].some((keyword) => keyword in rules)) {
      if (rules.type) rules.type = [rules.type, 'null'].flat();
      if (rules.enum) rules.enum = [...(rules.enum as unknown[]), null];
      return rules;
    }
    return { anyOf: [rules, { type: 'null' }] };
  }

  #lose<T>(instead: T): T {
    this.#losses++;
    return instead;
  }

  #values(schema: JsonObject): JsonObject {
    const rules: JsonObject = {};
    if (schema.type !== undefined) {
      const types = [schema.type].flat().map((name) => TYPE_NAMES.get(String(name).toLowerCase()));
      if (types.length && !types.includes(undefined)) rules.type = types;
      else this.#losses++;
    }
    for (const keyword of [...NUMBERS, ...COUNTS]) {
      if (typeof schema[keyword] === 'number') rules[keyword] = schema[keyword];
      else if (keyword in schema) this.#losses++;
    }
    // In draft 4, these two are flags on `minimum` and `maximum`.
    if (schema.exclusiveMinimum === true && 'minimum' in rules) rules.exclusiveMinimum = rules.minimum;
    if (schema.exclusiveMaximum === true && 'maximum' in rules) rules.exclusiveMaximum = rules.maximum;
    // Floats make a test of fractions unsound.
    if (Number.isInteger(schema.multipleOf) && schema.multipleOf) rules.multipleOf = schema.multipleOf;
    else if ('multipleOf' in schema) this.#losses++;
    const allowed = Array.isArray(schema.enum) ? withNumbers(schema.enum, rules.type) : [];
    // An enum that no value of the type could meet is written in a way that we don't know.
    if (allowed.some((value) => mayHaveType(value, rules.type))) rules.enum = allowed;
    else if ('enum' in schema) this.#losses++;
    if ('const' in schema) rules.const = schema.const;
    if (schema.uniqueItems === true) rules.uniqueItems = true;
    if (this.#isUsable(schema.pattern)) rules.pattern = schema.pattern;
    else if ('pattern' in schema) this.#losses++;
    return rules;
  }

  #members(schema: JsonObject): JsonObject {
    const rules: JsonObject = {};
    const rewriteAll = (map: JsonObject): JsonObject =>
      Object.fromEntries(Object.entries(map).map(([name, member]) => [name, this.rewrite(member)]));
    for (const keyword of SCHEMA_MAPS) if (isObject(schema[keyword])) rules[keyword] = rewriteAll(schema[keyword]);
    for (const keyword of SINGLE_SCHEMAS) if (keyword in schema) rules[keyword] = this.rewrite(schema[keyword]);
    if (Array.isArray(schema.required)) rules.required = schema.required.filter((name) => typeof name === 'string');
    if (isObject(schema.dependentRequired) && Object.values(schema.dependentRequired).every(Array.isArray)) {
      rules.dependentRequired = schema.dependentRequired;
    }

    const { patternProperties: byPattern } = schema;
    const readsPatterns = isObject(byPattern) && Object.keys(byPattern).every((pattern) => this.#isUsable(pattern));
    if (readsPatterns) rules.patternProperties = rewriteAll(byPattern);
    // What counts as additional depends on all the names being known.
    if ((byPattern && !readsPatterns) || (schema.properties && !rules.properties))
      rules.additionalProperties = this.#lose(true);

    const tuple = [schema.prefixItems, schema.items].find(Array.isArray);
    const rest = Array.isArray(schema.items) ? schema.additionalItems : schema.items;
    if (tuple) rules.prefixItems = tuple.map((item) => this.rewrite(item));
    if (rest !== undefined) rules.items = this.rewrite(rest);
    return rules;
  }

  /** A schema that has lost a rule matches more, which `oneOf`, `not` and `if` would turn against a good value. */
  #combinations(schema: JsonObject): JsonObject {
    const rules: JsonObject = {};
    const rewriteList = (list: unknown): unknown[] | undefined =>
      Array.isArray(list) && list.length ? list.map((option) => this.rewrite(option)) : undefined;
    const exactly = <T>(rewrite: () => T): [T, boolean] => {
      const before = this.#losses;
      return [rewrite(), this.#losses === before];
    };
    const all = rewriteList(schema.allOf) ?? [];
    const any = rewriteList(schema.anyOf);
    const [one, oneIsExact] = exactly(() => rewriteList(schema.oneOf));
    if (any) rules.anyOf = any;
    if (one && oneIsExact) rules.oneOf = one;
    else if (one) all.push({ anyOf: one });
    if (all.length) rules.allOf = all;
    for (const keyword of ['not', 'if']) {
      const [inner, isExact] = keyword in schema ? exactly(() => this.rewrite(schema[keyword])) : [];
      if (isExact) rules[keyword] = inner;
    }
    if ('$ref' in schema) {
      const isKept = /^#(?:$|\/(?:\$defs|definitions|properties)\/)/.test(String(schema.$ref));
      if (isKept && resolveReference(schema.$ref, this.root) !== undefined) rules.$ref = schema.$ref;
      this.#losses++;
    }
    return rules;
  }

  #isUsable(pattern: unknown): boolean {
    // Other languages read `[[:alpha:]]` as a class of letters.
    if (!this.keepsPatterns || typeof pattern !== 'string' || pattern.includes('[:')) return false;
    return tryOr(false, () => Boolean(new RegExp(pattern, 'u')));
  }
}

/** Gemini's dialect writes the values of a numeric enum as strings. */
function withNumbers(values: unknown[], types: unknown): unknown[] {
  const isNumeric = Array.isArray(types) && (types.includes('integer') || types.includes('number'));
  return isNumeric
    ? values.map((value) => (typeof value === 'string' && !types.includes('string') ? Number(value) : value))
    : values;
}

function mayHaveType(value: unknown, types: unknown): boolean {
  const type = typeOf(value);
  return !Array.isArray(types) || types.includes(type) || (type === 'number' && types.includes('integer'));
}

/** By JSON Schema's names. */
export function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}
