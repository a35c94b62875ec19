import { BridgeError } from '../base/errors.js';
import type { Check } from './report.js';

export const ok = (name: string, detail: string): Check => ({ name, result: 'ok', detail });
export const warn = (name: string, detail: string, fix: string): Check => ({ name, result: 'warn', detail, fix });
export const fail = (name: string, detail: string, fix: string): Check => ({ name, result: 'fail', detail, fix });

/** Leaves out the error's quote, so that a report is fit to paste in public. */
export function failedWith(name: string, thrown: unknown, grade: typeof fail = fail): Check {
  const { reason, nextStep } = BridgeError.from(thrown);
  return grade(name, reason, nextStep);
}
