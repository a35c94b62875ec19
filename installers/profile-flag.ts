import type { Environment } from '../src/base/variables.js';

export interface ProfileFlag {
  profile: string | undefined;
}

/** `--profile` is the same as HYPERAGENT_PROFILE, and wins over it. */
export function environmentOf({ profile }: ProfileFlag): Environment {
  return { ...process.env, ...(profile !== undefined && { HYPERAGENT_PROFILE: profile }) };
}
