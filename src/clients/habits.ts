import type { IncomingHttpHeaders } from 'node:http';
import type { Conversation, Part, Purpose } from '../conversation/conversation.js';

/** Who sent a request, as far as its headers tell. */
export interface Caller {
  /** What the books call it: usually the product in the User-Agent, or `unknown`. */
  name: string;
  headers: IncomingHttpHeaders;
  /** Set for a coding client that we have a file on. */
  client: Habits | undefined;
  /** The habits that apply: its own, or everyone's for a caller that shows only a library's name. */
  habits: readonly Habits[];
  /** The User-Agent names a runtime at most, and not even an SDK. */
  isAnonymous: boolean;
}

/** What we know of one coding client. Each pattern is tried on the start of a text. */
export interface Habits {
  /** Matches the product in its User-Agent. */
  product: RegExp;
  /** For a client whose User-Agent is only its SDK's: a header that it alone sends, and its name in the books. */
  knownBy?: { header: string; name: string };
  /**
   * How it runs the calls of one reply, where that was measured. If `at once`, the bridge hands them out in steps, for
   * which it needs `refusedResult` too.
   */
  runsCalls?: 'in order' | 'at once';
  /** Tags that hold the user's own words. What any other tag holds is the client's. */
  wordTags?: string[];
  /** The user's own parts of a message, with `ATTACHED` in place of content that the client put in. */
  ownParts?(parts: Part[]): Part[];
  /** It joins a new prompt to a message that got no answer, so only the last one there is the user's request. */
  joinsPrompts?: boolean;
  /** Whether a text of the client's says that plan mode is on, or off. */
  planMode?(text: string): boolean | undefined;
  /** What the headers say that a request is for. All but a subagent's are asides, which stay out of the history. */
  purposeOf?(headers: IncomingHttpHeaders): Purpose | undefined;
  /** The headers that name a request's session, where an aside has one of its own beside its conversation's. */
  sessionHeaders?(headers: IncomingHttpHeaders): IncomingHttpHeaders;
  /** The first message of an aside that can have several exchanges. */
  asideBoundary?: RegExp;
  /** A user message that asks for a compaction, for where the headers don't tell. */
  compactionPrompt?: RegExp;
  /** A user message that starts a side question, for where the headers don't tell. */
  sideQuestionPrompt?: RegExp;
  /** A last message that the client adds for one request. */
  transientMessage?: RegExp;
  /** What it says once the user has interrupted a reply. */
  interruption?: RegExp;
  /** What it says after a dropped connection, in place of sending the request again. */
  continuePrompt?: RegExp;
  /** A user message that a model wrote, such as a compaction's summary. It is never read as the user's request. */
  relayedMessage?: RegExp;
  /** The result of a call that the user did not allow to run. */
  refusedResult?: RegExp;
  /** The result of a call that was stopped, or still runs. It is tried on the result's end too. */
  unfinishedResult?: RegExp;
  /** Something that the user did, in a wrapper that would pass for a reminder of the client's. */
  userAction?: RegExp;
  /** The result of a call that failed, where the protocol has no flag for that. */
  failedResult?: RegExp;
  /** A user message that only carries content for a tool's result. */
  addedToResults?: RegExp;
  /** Takes out what differs between requests that mean the same. */
  normalize?(conversation: Conversation): Conversation;
  /** Answers a side request that is not worth a billed turn. */
  answerLocally?(conversation: Conversation, caller: Caller, maxTokens: number | undefined): string | undefined;
  /** Our alias for a model of the client's own that it may ask for. */
  aliasFor?(model: string): string | undefined;
  /** It sends a request again after a 400, and not after this status. */
  finalStatus?: number;
  /** It adds `reasoning_effort` to Chat Completions, though its user has not chosen one. */
  sendsEffortUnasked?: boolean;
  /** Its sessions may go on at Anthropic, which refuses a thinking block with a signature of ours. */
  refusesSignature?: boolean;
  /** It sends a request again after every status but 400, and shows that one's body as it is. */
  showsRawErrors?: boolean;
  /** It prints only the text that follows the last piece of reasoning. */
  losesTextBeforeReasoning?: boolean;
  /** It sends a request again if the error's text has certain words. */
  retriesOnWords?(headers: IncomingHttpHeaders): boolean;
}

type PatternName = { [Name in keyof Habits]-?: Habits[Name] extends RegExp | undefined ? Name : never }[keyof Habits];

/** Whether a text starts as one of these clients' patterns of that name says. */
export function matches(habits: readonly Habits[], name: PatternName, text: Part | undefined): boolean {
  const start = typeof text === 'string' ? text.slice(0, 500).trimStart() : undefined;
  return start !== undefined && habits.some((client) => client[name]?.test(start));
}

export const ATTACHED = '<attached></attached>';

/** One line of at most `mostChars` characters, cut at a word where it can be. */
export function titleFrom(words: string, mostChars: number): string {
  const line = [...words.trim().slice(0, 1000).replace(/\s+/g, ' ')];
  if (line.length <= mostChars) return line.join('') || 'New conversation';
  const start = line.slice(0, mostChars - 1).join('');
  const lastSpace = start.lastIndexOf(' ');
  return `${lastSpace >= 15 ? start.slice(0, lastSpace) : start}…`;
}

/** The text between a tag's first opener and its last closer. */
export function insideTag(text: string, tag: string): string | undefined {
  const start = text.indexOf(`<${tag}>`);
  const end = text.lastIndexOf(`</${tag}>`);
  return start !== -1 && end > start ? text.slice(start + tag.length + 2, end) : undefined;
}

/** The text after the first `marker`, or all of it if there is none. */
export function after(marker: string, text: string): string {
  return text.includes(marker) ? text.slice(text.indexOf(marker) + marker.length) : text;
}
