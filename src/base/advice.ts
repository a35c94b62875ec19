export const DEFAULT_PROFILE = 'default';

// A process serves one profile, and any part of it may have to give advice.
let profileFlag = '';

export function adviseForProfile(profile: string): void {
  profileFlag = profile === DEFAULT_PROFILE ? '' : ` --profile ${profile}`;
}

/** One of our commands as a message should show it, for the profile in use. */
export function ourCommand(words: string): string {
  return `\`hyperagent-svc ${words}${profileFlag}\``;
}

/** One word of a command for the user to paste into a shell. */
export function shellQuoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
