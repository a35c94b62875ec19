export const DEFAULT_PROFILE = 'default';

/** A profile's name becomes a folder's, a unit's and a launchd label, on disks that may ignore case. */
export const PROFILE_NAME = /^[a-z0-9][a-z0-9_-]{0,39}$/;
export const PROFILE_RULE = 'must be 1 to 40 of a-z, 0-9, _ and -, starting with a letter or digit';

export const DOLLAR_AMOUNT = /^\$?(?:\d{1,9}(?:\.\d*)?|\.\d+)$/;
export const DOLLAR_RULE = 'must be an amount in dollars, such as 20 or 7.50';

// A process serves one profile, and any part of it may have to give advice.
let profileFlag = '';

export function adviseForProfile(profile: string): void {
  profileFlag = profile === DEFAULT_PROFILE ? '' : ` --profile ${profile}`;
}

/** One of our commands as it is typed, for the profile in use. */
export function ourCommandLine(words: string): string {
  return `hyperagent-svc ${words}${profileFlag}`;
}

/** The same as a message should show it. */
export function ourCommand(words: string): string {
  return `\`${ourCommandLine(words)}\``;
}

/** One word of a command for the user to paste into a shell. */
export function shellQuoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
