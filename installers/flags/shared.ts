import type { Bridge } from '../../src/bridge.js';
import { exitWith } from '../exit.js';
import { environmentOf, type ProfileFlag } from '../profile-flag.js';

// The files in this folder only declare commands. Each handler imports its work when it runs, which keeps `--help` quick.

/** Returns the exit status, if it is not 0. */
export type Handler<Flags> = (bridge: Bridge, flags: Flags) => unknown;

/** A command's handler: it opens the profile, does the work, and exits. */
export function inProfile<Flags>(
  load: () => Promise<Handler<Flags>>,
  { despiteBadSettings = false } = {},
): (flags: NoInfer<Flags> & ProfileFlag) => Promise<never> {
  return (flags) =>
    exitWith(async () =>
      (await import('../commands/profile.js')).withBridge(environmentOf(flags), despiteBadSettings, async (bridge) =>
        (await load())(bridge, flags),
      ),
    );
}

/** For the commands that stop or mend a set-up. */
export const EVEN_IF_BROKEN = { despiteBadSettings: true };

export const JSON_FLAG = { json: { type: 'boolean', default: false, describe: 'Print JSON' } } as const;

/** A flag that takes a whole number. The number type of yargs lets NaN and fractions through, and reads "" as 0. */
export function wholeNumberFlag(
  flag: string,
  min: number,
  max: number,
  describe: string,
): { type: 'string'; requiresArg: true; describe: string; coerce(given: string | number): number } {
  const coerce = (given: string | number): number => {
    if (/^\s*\d+\s*$/.test(String(given)) && Number(given) >= min && Number(given) <= max) return Number(given);
    throw new Error(`--${flag} must be a whole number, ${min} to ${max}`);
  };
  return { type: 'string', requiresArg: true, describe, coerce };
}
