import { createLog } from '../../src/base/log.js';
import { Bridge } from '../../src/bridge.js';
import type { Environment } from '../../src/profile/paths.js';
import { loadSettings } from '../../src/profile/settings.js';
import { exitWith } from '../exit.js';

export interface ProfileFlag {
  profile: string | undefined;
}

export function environmentOf({ profile }: ProfileFlag): Environment {
  return { ...process.env, ...(profile !== undefined && { HYPERAGENT_PROFILE: profile }) };
}

/** A command's handler: it opens the profile, does the work, and exits with the number that the work gives, if any. */
export function withBridge<Flags extends ProfileFlag>(
  work: (bridge: Bridge, flags: Flags) => unknown,
): (flags: Flags) => Promise<never> {
  return (flags) =>
    exitWith(async () => {
      const bridge = new Bridge(loadSettings(environmentOf(flags)), createLog('silent'));
      try {
        return await work(bridge, flags);
      } finally {
        await bridge.close();
      }
    });
}

export const JSON_FLAG = { json: { type: 'boolean', default: false, describe: 'Print JSON' } } as const;

/** For yargs's `coerce`: its own number type lets NaN and fractions through. */
export function wholeNumber(flag: string, min: number, max: number): (value: number) => number {
  return (value) => {
    if (Number.isInteger(value) && value >= min && value <= max) return value;
    throw new Error(`--${flag} must be a whole number, ${min} to ${max}`);
  };
}
