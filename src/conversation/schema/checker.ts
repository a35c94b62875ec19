import { isDeepStrictEqual } from 'node:util';
import vm from 'node:vm';
import { type Schema, Validator } from '@cfworker/json-schema';
import { rounded } from '../../base/exact-json.js';
import type { JsonObject } from '../../base/json.js';
import { coerce } from './coerce.js';
import { standardSchema } from './dialects.js';

/** Some schemas take exponential time, and every other request would wait. These bound one reply's checks. */
const BUDGET_MS = { withPatterns: 200, withoutPatterns: 400 };

// A script's timeout is the only way to stop synchronous code.
let sandbox: vm.Context | undefined;
const doWork = new vm.Script('work()');

interface Prepared {
  schema: JsonObject;
  validator: Validator;
}

interface Checked {
  value: unknown;
  faults: string[];
}

/** Checks the values of one reply. What can't be evaluated, or not in time, is no fault of the model. */
export class SchemaChecker {
  readonly #passes = [
    { keepsPatterns: true, leftMs: BUDGET_MS.withPatterns, prepared: new Map<JsonObject, Prepared>() },
    { keepsPatterns: false, leftMs: BUDGET_MS.withoutPatterns, prepared: new Map<JsonObject, Prepared>() },
  ];

  /** Returns the value, converted if it only fits that way, and how it still breaks the schema. */
  check(value: unknown, given: JsonObject): Checked {
    for (const pass of this.#passes.filter(({ leftMs }) => leftMs > 0)) {
      sandbox ??= vm.createContext({});
      sandbox.work = (): unknown => {
        const startedAt = performance.now();
        const prepared = pass.prepared.get(given) ?? prepare(given, pass.keepsPatterns);
        pass.prepared.set(given, prepared);
        const checked = fitted(value, prepared);
        pass.leftMs -= performance.now() - startedAt;
        return checked;
      };
      try {
        return doWork.runInContext(sandbox, { timeout: Math.ceil(pass.leftMs) });
      } catch (error) {
        if (Object(error).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') pass.leftMs = 0;
      } finally {
        sandbox.work = undefined;
      }
    }
    return { value, faults: [] };
  }
}

function prepare(given: JsonObject, keepsPatterns: boolean): Prepared {
  const schema = standardSchema(rounded(given) as JsonObject, keepsPatterns);
  return { schema, validator: new Validator(schema as Schema, '2020-12') };
}

function fitted(value: unknown, prepared: Prepared): Checked {
  if (faultsOf(value, prepared).length) {
    const converted = coerce(value, prepared.schema);
    return { value: converted, faults: faultsOf(converted, prepared) };
  }
  if (isDeepStrictEqual(rounded(value), value)) return { value, faults: [] };
  // The validator saw its long numbers rounded, so it may still need converting, but only into something that fits too.
  const converted = coerce(value, prepared.schema);
  const isUsable = !isDeepStrictEqual(converted, value) && !faultsOf(converted, prepared).length;
  return { value: isUsable ? converted : value, faults: [] };
}

function faultsOf(value: unknown, { validator }: Prepared): string[] {
  const { errors } = validator.validate(rounded(value));
  // The model must not copy a long number as the validator has rounded it.
  const wordsOf = (error: string): string => error.replace(/\d[\d.]{15,}(?:e[+-]\d+)?/g, '(see the schema)');
  return errors
    .slice(0, 6)
    .map(({ instanceLocation, error }) => `${instanceLocation}: ${wordsOf(error)}`.slice(0, 300));
}
