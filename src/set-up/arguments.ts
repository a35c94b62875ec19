// The arguments that a user gives to a client.
import { BridgeError } from '../base/errors.js';
import type { Launcher } from './launcher.js';

/** After `--`, words are no longer flags. */
export function flagsIn(args: string[]): string[] {
  return args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
}

/** The value that the user gave last for any of these flags, as `--flag value` or `--flag=value`. */
export function flagValue(args: string[], ...names: string[]): string | undefined {
  const words = flagsIn(args).flatMap((word) => /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const at = words.findLastIndex((word) => names.includes(word));
  return at === -1 ? undefined : words[at + 1];
}

export function refuseArguments(program: string, { refusedFlags, refusedCommand }: Launcher, args: string[]): void {
  const refused = flagsIn(args).find((word, at) => refusedFlags?.test(word) || (at === 0 && word === refusedCommand));
  if (!refused) return;
  const reason = `${refused.split('=')[0]} would replace the settings that point ${program} at Hyperagent.`;
  throw new BridgeError('bad_request', reason, `Leave it out, or run plain \`${program}\`.`);
}
