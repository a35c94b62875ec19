/**
 * What the test knows of one language. It sees lower-case text in which each file name or path is FILE,
 * and each quoted passage is QUOTE.
 */
export interface Language {
  /** Anywhere in the message: the user wants words, not work. */
  talkOnly: RegExp;
  /** Anywhere in the message: nothing is to be changed, though reading is fine. */
  noChanges: RegExp;
  /** A sentence that is no request, whatever verbs it goes on to use. */
  notRequest: RegExp;
  /** Where a new clause may begin. */
  clauseBreak: RegExp;
  /** Politeness and the like before a clause's verb. */
  leadIn: RegExp;
  /** Each is tried on the start of a clause, after the lead-in. */
  asksDirectory: RegExp;
  asksContents: RegExp;
  writeVerb: RegExp;
  readVerb: RegExp;
  /** A clause that asks for text or code about files, as in "write a function that reads a file". */
  wantsText: RegExp;
  /** Such a clause that also names where the text goes. */
  destination: RegExp;
  /** A later clause that asks to put that text in a file. */
  savesIt: RegExp;
  /** A file on this computer. */
  file: RegExp;
  /** A clause that leans on a file named earlier, as in "fix it". */
  refersBack: RegExp;
}
