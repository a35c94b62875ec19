import os from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { DOLLAR_AMOUNT, DOLLAR_RULE } from './advice.js';
import { BridgeError } from './errors.js';

// The kinds of value that settings have. No message repeats a value, since some are secrets.

export type Environment = Record<string, string | undefined>;

export const wholeNumber = (min: number, max: number): z.ZodType<number, string> =>
  z
    .string()
    .refine((text) => /^\d+$/.test(text) && +text >= min && +text <= max, `must be a whole number, ${min} to ${max}`)
    .transform(Number);

export const dollarAmount = z
  .string()
  .regex(DOLLAR_AMOUNT, DOLLAR_RULE)
  .transform((text) => Number(text.replace('$', '')));

export const filePath = z.string().transform((text) => path.resolve(text.replace(/^~(?=\/|$)/, () => os.homedir())));

export const accessKey = z.string().regex(/^[!-~]{16,}$/, 'must be at least 16 ASCII characters, with no spaces');

export const bearerToken = z.string().regex(/^[!-~]{1,4096}$/, 'must be ASCII with no spaces');

export const proxyUrl = z
  .string()
  .transform((text) => (text.includes('://') ? text : `http://${text}`))
  .refine((url) => /^(https?|socks5):/.test(url) && URL.canParse(url), 'must be an http, https or socks5 URL');

export function proxyVariables(env: Environment): Environment {
  return { HTTPS_PROXY: env.https_proxy ?? env.HTTPS_PROXY, NO_PROXY: env.no_proxy ?? env.NO_PROXY };
}

export function badVariables(issues: z.core.$ZodIssue[], placeOf: (name: string) => string = () => ''): BridgeError {
  const causes = issues.map(({ path: [name], message }) => `${String(name)}${placeOf(String(name))} ${message}.`);
  return new BridgeError('bad_settings', [...new Set(causes)].join(' '), 'Correct it or unset it.');
}

export function readVariables<Schema extends z.ZodType>(schema: Schema, given: Environment): z.output<Schema> {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  throw badVariables(result.error.issues);
}

/** An MCP host starts us in the user's project, which may be a stranger's repository. */
export function refuseRelativePath(name: string, value = ''): void {
  if (/^(?:\/|~\/|$)/.test(value.trim())) return;
  const reason = `${name} is relative, so it would point into whichever project the MCP host has open.`;
  throw new BridgeError('bad_settings', reason, 'Give an absolute path.');
}
