import type { LocalState } from '../../src/local-state.js';
import type { PartsClass } from '../commands/profile.js';
import { exitWith } from '../exit.js';
import { environmentOf, type ProfileFlag } from '../profile-flag.js';

// The files in this folder only declare commands. Each handler imports its work when it runs, which keeps `--help` quick.

/** Loads a command's work, which returns the exit status if that is not 0. */
type LoadWork<Parts, Flags> = () => Promise<(parts: Parts, flags: Flags) => unknown>;
type Handler<Flags> = (flags: NoInfer<Flags> & ProfileFlag) => Promise<never>;

/** Makes handlers that open the profile, do the work, and exit. */
function handlersWith<Parts extends LocalState>(
  loadParts: () => Promise<PartsClass<Parts>>,
): <Flags>(load: LoadWork<Parts, Flags>, options?: typeof EVEN_IF_BROKEN) => Handler<Flags> {
  return (load, { despiteBadSettings } = { despiteBadSettings: false }) =>
    (flags) =>
      exitWith(async () => {
        const [{ withProfile }, Profile] = await Promise.all([import('../commands/profile.js'), loadParts()]);
        return withProfile(Profile, environmentOf(flags), despiteBadSettings, async (parts) =>
          (await load())(parts, flags),
        );
      });
}

export const inProfile = handlersWith(async () => (await import('../../src/bridge.js')).Bridge);
/** For a command that calls nobody. */
export const inLocalState = handlersWith(async () => (await import('../../src/local-state.js')).LocalState);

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
