// The arguments that a user gives to a client.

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
