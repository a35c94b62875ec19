import fs from 'node:fs';
import { z } from 'zod';
import { shellQuoted } from '../base/advice.js';
import { BridgeError } from '../base/errors.js';

export const checkSchema = z.object({
  name: z.string(),
  result: z.enum(['ok', 'warn', 'fail']),
  detail: z.string(),
  fix: z.string().optional(),
});
export type Check = z.output<typeof checkSchema>;

export const diagnosisSchema = z.object({ ok: z.boolean(), checks: z.array(checkSchema) });
export type Diagnosis = z.output<typeof diagnosisSchema>;

export const ok = (name: string, detail: string): Check => ({ name, result: 'ok', detail });
export const warn = (name: string, detail: string, fix: string): Check => ({ name, result: 'warn', detail, fix });
export const fail = (name: string, detail: string, fix: string): Check => ({ name, result: 'fail', detail, fix });

/** Leaves out the error's quote, so that a report is fit to paste in public. */
export function failedWith(name: string, thrown: unknown, grade: typeof fail = fail): Check {
  const { reason, nextStep } = BridgeError.from(thrown);
  return grade(name, reason, nextStep);
}

export function diagnosisOf(checks: Check[]): Diagnosis {
  return { ok: checks.every(({ result }) => result !== 'fail'), checks };
}

/** A checker that throws becomes a failed check under its own name, and the others still run. */
export async function checkEach(
  checkers: Record<string, () => Check | Check[] | Promise<Check | Check[]>>,
): Promise<Check[]> {
  const checks: Check[] = [];
  for (const [name, check] of Object.entries(checkers)) {
    const found = await Promise.resolve()
      .then(check)
      .catch((error) => failedWith(name, error));
    checks.push(...[found].flat());
  }
  return checks;
}

/** A file with a credential has to be private. */
export function checkMode(name: string, file: string, ifPrivate = file): Check {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || (stats.mode & 0o077) === 0) return ok(name, ifPrivate);
  return fail(name, `Other users can read ${file}.`, `Run \`chmod 600 ${shellQuoted(file)}\`.`);
}
