/**
 * How one language says that work was done. It sees one sentence in lower case, in which each file name or path
 * is FILE, and each quotation or piece of inline code is QUOTE.
 */
export interface ClaimLanguage {
  /** A sentence that reports nothing, whatever else it holds: a condition, an instruction, history. */
  notReport: RegExp;
  /** Where a clause ends, and with it the reach of a hedge. */
  clauseBreak: RegExp;
  /** Before a claim in its clause, this makes it a denial, a plan or somebody else's deed. */
  hedge: RegExp;
  /** The speaker changed or ran something. */
  deed: RegExp;
  /** The same, told by its result. An explanation tells results too, so this counts only outside one. */
  outcome: RegExp;
  /** Anywhere in the reply: it admits that nothing was done, so only a plain claim counts beside it. */
  denial: RegExp;
  /** Something was read or seen on the user's computer, or is in a state that only a look could tell. */
  finding: RegExp;
  /** An event or a state that is told as a fact. This too counts only outside an explanation. */
  report: RegExp;
  /** Anywhere in the reply: it advises, instructs or generalises. One that doesn't, and names `things`, tells how they stand. */
  advice: RegExp;
  things: RegExp;
  /** In the user's words: they want something explained, or written in the chat. */
  asksForTalk: RegExp;
  /** In the user's words: a general question, or their own news. Its answer tells facts, but none of this computer. */
  isGeneral: RegExp;
  /** In the user's words: they want a piece of text or code, for which the chat is the place unless a file is named. */
  asksForText: RegExp;
  /** In the user's words: only a look at their computer could answer this. */
  needsALook: RegExp;
  /** A sentence about text that the reply itself gives. */
  aboutTheReply: RegExp;
}
