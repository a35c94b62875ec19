import type { IncomingHttpHeaders } from 'node:http';
import type { Conversation, Part } from '../conversation/conversation.js';

/** Who sent a request, as far as its headers tell. */
export interface Caller {
  /** The product in the User-Agent, or `unknown`. */
  name: string;
  headers: IncomingHttpHeaders;
  /** Set for a client that we have a file on. */
  habits: Habits | undefined;
  /** The User-Agent names a runtime at most, so it may be any client. */
  isAnonymous: boolean;
}

/**
 * What we know of one client. Forks and proxies hide its name, so the habits that go by a text's own shape
 * are applied to every request.
 */
export interface Habits {
  /** Matches the product in its User-Agent. */
  product?: RegExp;
  /** Tags that hold the user's own words. What any other tag holds is the client's. */
  wordTags?: string[];
  /** The user's own parts of a message, with `ATTACHED` in place of content that the client put in. */
  ownParts?(parts: Part[]): Part[];
  /** Whether a text of the client's says that plan mode is on, or off. */
  planMode?(text: string): boolean | undefined;
  /** Matches the start of a user message that the client wrote to ask for words only, such as a summary. */
  ownRequest?: RegExp;
  /** A message that brings the summary of a compaction. Work goes on after it, but it asks for none. */
  carriedSummary?: RegExp;
  /** The result of a call that the user did not allow to run. */
  denial?: RegExp;
  /** A user message that only carries content for a tool's result. */
  addedToResults?: RegExp;
  /** Matches what it says after a dropped connection, in place of sending the request again. */
  plea?: RegExp;
  /** Takes out what differs between requests that mean the same. */
  tidy?(conversation: Conversation, caller: Caller): Conversation;
  /** Answers a side request that is not worth a billed turn. */
  answerLocally?(conversation: Conversation, caller: Caller, maxTokens: number | undefined): string | undefined;
  /** It sends a request again if the error's text has certain words. */
  retriesOnWords?(caller: Caller): boolean;
}

export const ATTACHED = '<attached></attached>';

/** One line of at most `mostChars` characters, cut at a word where it can be. */
export function titleFrom(words: string, mostChars: number): string {
  const line = [...words.trim().slice(0, 1000).replace(/\s+/g, ' ')];
  if (line.length <= mostChars) return line.join('') || 'New conversation';
  return `${line
    .slice(0, mostChars - 1)
    .join('')
    .replace(/(?<=.{15}) \S*$/, '')}…`;
}

/** The text between a tag's first opener and its last closer. */
export function insideTag(text: string, tag: string): string | undefined {
  const [start, end] = [text.indexOf(`<${tag}>`), text.lastIndexOf(`</${tag}>`)];
  return start !== -1 && end > start ? text.slice(start + tag.length + 2, end) : undefined;
}
