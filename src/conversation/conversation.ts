import type { JsonObject } from '../base/json.js';

/** A file that the client sent along, or one that it only pointed to. A link is never fetched. */
export type FilePart = { kind: 'image' | 'file' } & (
  | { filename: string; mimeType: string; base64: string }
  | { link: string }
);
export type Part = string | FilePart;

export interface Tool {
  name: string;
  description: string;
  parameters: JsonObject;
}

export interface ToolCall {
  name: string;
  /** JSON text, so that numbers keep all their digits. */
  arguments: string;
  /** The id that we gave it: 24 letters and digits, which each protocol puts its own prefix before. */
  id?: string;
}

export interface Reply {
  role: 'assistant';
  text: string;
  calls: ToolCall[];
  /** What hosted tools did, such as a search. The model gets them, but a thread is not known by them. */
  records?: string[];
  speaker?: string;
}

export interface ToolResult {
  role: 'result';
  name: string;
  /** Which call of the reply before it this answers, from 0. */
  position: number;
  parts: Part[];
  isError?: boolean;
}

export interface PlainMessage {
  role: 'system' | 'user';
  parts: Part[];
  /** Who is speaking, where several people or agents share a role. */
  speaker?: string;
  /** Text that the client adds for now, and will leave out of later requests. */
  reminders?: string[];
  /** The bridge's own words, which go in no block. */
  isNote?: boolean;
}

export type Message = PlainMessage | Reply | ToolResult;

/** How the model may use Hyperagent's web search. */
export interface Search {
  allowedDomains?: string[];
  blockedDomains?: string[];
  maxUses?: number;
  userLocation?: JsonObject;
}

/** What a client asks for, whatever protocol it speaks. */
export interface Conversation {
  messages: Message[];
  /** Empty if no call is wanted. */
  tools: Tool[];
  choice: 'auto' | 'required' | { name: string };
  parallelCalls: boolean;
  search?: Search;
  /** This reply has to search. */
  mustSearch?: boolean;
  /** What the user should know of the request. It is said whenever the conversation starts on a thread. */
  notices?: string[];
  /** A reply's calls run one after another. */
  runsInOrder?: boolean;
  stopSequences: string[];
  /** A reply with no call has to be JSON that fits this. */
  format?: { schema: JsonObject };
  /** The client may rewrite the arguments of our calls, so they are known by their ids. */
  knowsCallsById?: boolean;
  /** What the client adds at the end for this one request, and leaves out of its history. */
  transient?: Message[];
  /** In its protocol a last assistant message is the start of the reply, and not history. */
  takesPrefill?: boolean;
  /** The start of the reply, written by the client. It gets only the rest. */
  prefill?: string;
}

/** One of a client's requests for an answer, and the text of that answer which the client has by now. */
export interface Attempt {
  conversation: Conversation;
  received: string;
}

/** What a request is for, as far as its client tells. `auxiliary` is any other of its own, such as to sum up a page. */
export type Purpose = 'main' | 'subagent' | 'side_question' | 'hook' | 'compaction' | 'auxiliary';

/** A part of a message, by their positions. */
export interface Place {
  message: number;
  part: number;
}

export type ToolOutcome = 'ran' | 'failed' | 'refused';

/** What the user last asked for, apart from all that the client added, and what the client says of the request. */
export interface Intent {
  words: string;
  /** The message brings content of its own, attached or pasted. */
  hasContent: boolean;
  /** The calls that the model has made since, and their results in order. */
  calls: ToolCall[];
  toolResults: { name: string; outcome: ToolOutcome }[];
  /** Where an aside starts: a side question, a compaction or the like, which the client will leave out of its history. */
  aside?: Place;
  /** An aside that the client may send while its main request is still open. */
  isParallelAside: boolean;
  isSubagent: boolean;
  purpose: Purpose;
  /** The user interrupted the last reply. */
  wasInterrupted: boolean;
  /** Whether this is what the client says once the user has interrupted a reply. */
  marksInterruption(part: Part | undefined): boolean;
  /** A function, since it may have to read the whole history. */
  isPlanning(): boolean;
}

/** All that one turn produced. */
export interface Draft {
  text: string;
  questions: string[];
  usedRemoteTool: boolean;
}

export interface TokenCounts {
  /** The whole context, cached or not. */
  input: number;
  output: number;
  /** The parts of `input` that were read from the cache and written to it, where Hyperagent tells. */
  cacheRead?: number;
  cacheWrite?: number;
}

export interface AnswerEnd {
  type: 'done';
  calls: Required<ToolCall>[];
  tokens: TokenCounts;
  /** The stop sequence that ended the text. */
  stoppedBy?: string;
}

/** What every front end loops over. `start` comes once, first, and `done` last. */
export type AnswerEvent =
  | { type: 'start' }
  | { type: 'text'; text: string }
  /** A warning is the bridge's own, and reaches even a client that gets no other reasoning. */
  | { type: 'reasoning'; text: string; isWarning?: boolean }
  | { type: 'search'; query: string }
  | AnswerEnd;

export function partsOf(message: Message): Part[] {
  if (message.role === 'assistant')
    return [message.text, ...(message.records ?? []), ...message.calls.flatMap((call) => [call.name, call.arguments])];
  return message.role !== 'result' && message.reminders ? [...message.parts, ...message.reminders] : message.parts;
}

export function textsOf(parts: Part[]): string[] {
  return parts.filter((part) => typeof part === 'string');
}

/** The system prompt: the system messages before any other. */
export function leadingSystem(messages: Message[]): Message[] {
  const end = messages.findIndex(({ role }) => role !== 'system');
  return messages.slice(0, end === -1 ? undefined : end);
}

export function filesOf(messages: Message[]): FilePart[] {
  const files: FilePart[] = [];
  for (const message of messages) {
    if (message.role !== 'assistant') for (const part of message.parts) if (typeof part !== 'string') files.push(part);
  }
  return files;
}

export function mentions(messages: Message[], text: string): boolean {
  const holds = (part: Part): boolean =>
    typeof part === 'string' ? part.includes(text) : 'filename' in part && part.filename.includes(text);
  return messages.some((message) => partsOf(message).some(holds));
}
