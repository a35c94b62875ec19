/** The rules for one language. They see text that has been through `mask`. */
export interface Language {
  /** Found anywhere, each shows that the message may want only words, so no call is expected. */
  hedges: RegExp[];
  /** A sentence that asks about something, or tells of it, whatever verbs it goes on to use. */
  talk: RegExp[];
  /** A sentence that asks for code or prose. It is talk too, unless the message gives a `destination`. */
  wantsText: RegExp;
  destination: RegExp;
  /** Politeness and the like, which is taken off the start of a clause. */
  leadIn: RegExp;
  /** Each is tried on a clause, after its lead-in. They count only in a message that names a `file`. */
  writes: RegExp[];
  reads: RegExp[];
  file: RegExp;
  asksDirectory: RegExp[];
}

/** The source of a pattern for any of these words, which are parted by spaces. A `_` stands for a space. */
export function anyOf(words: string): string {
  return `(?:${words.trim().split(/\s+/).join('|').replaceAll('_', ' ')})`;
}
