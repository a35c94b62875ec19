import vm from 'node:vm';
import { type Schema, Validator } from '@cfworker/json-schema';
import { isObject, type JsonObject } from '../base/json.js';
import { resolveReference } from './coerce.js';

/** Some schemas take exponential time, and every other turn would wait. */
const BUDGET_MS = 500;
const DATA_KEYWORDS = new Set(['const', 'enum', 'default', 'examples']);

// A script's timeout is the only way to stop synchronous code.
const sandbox = vm.createContext({ work: undefined });
const doWork = new vm.Script('work()');

/** How arguments break a schema. What can't be evaluated is no fault of the model, and is left to the client. */
export function schemaFaults(args: JsonObject, parameters: JsonObject): string[] {
  sandbox.work = (): string[] => {
    const { errors } = new Validator(checkable(parameters, parameters) as Schema, '2020-12').validate(args);
    return errors.slice(0, 6).map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`.slice(0, 300));
  };
  try {
    return doWork.runInContext(sandbox, { timeout: BUDGET_MS });
  } catch {
    return [];
  } finally {
    sandbox.work = undefined;
  }
}

/** Drops single keywords, so that one odd pattern doesn't switch off the whole check. */
function checkable(schema: unknown, root: JsonObject): unknown {
  if (Array.isArray(schema)) return schema.map((item) => checkable(item, root));
  if (!isObject(schema)) return schema;
  const kept = Object.entries(schema).filter(
    ([key, value]) => typeof value !== 'string' || isCheckable(key, value, root),
  );
  return Object.fromEntries(kept.map(([key, value]) => [key, DATA_KEYWORDS.has(key) ? value : checkable(value, root)]));
}

function isCheckable(keyword: string, value: string, root: JsonObject): boolean {
  if (keyword === '$ref') return resolveReference(value, root) !== undefined;
  // In JSON Schema 2020-12 a format is only a remark.
  if (keyword !== 'pattern') return keyword !== 'format';
  try {
    return Boolean(new RegExp(value, 'u'));
  } catch {
    return false;
  }
}
