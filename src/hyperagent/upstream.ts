import type { ModelAtEffort } from '../base/models.js';

export type Route = 'session' | 'official';

/** Layers above store this and hand it back. */
export interface Thread {
  id: string;
  /** Unknown for a thread that was made in the browser, until its first turn here. */
  route?: Route;
  sessionId?: string;
  /** The user whose thread it is. With this set, no call about it is signed with another user's cookies. */
  account?: string;
  /** We made it and it has had no message, so it may still lack its model and effort. */
  isBlank?: boolean;
}

export interface Attachment {
  filename: string;
  mimeType: string;
  base64: string;
}

/**
 * How to tell our message from an earlier one with the same text: a digest for each of the thread's latest messages
 * before it. `newest` will do where nobody else writes to the thread and our previous message was different.
 */
export type Mark = string[] | 'newest';

/** What finds a message in its thread again. It holds no text. */
export interface Trace {
  /** Of the message, in each form in which it may have gone. */
  digests: string[];
  /** Null if the thread could not be read before the message left. */
  mark: Mark | null;
}

export interface TurnRequest {
  model: ModelAtEffort;
  /** Left out to start a new thread. */
  thread?: Thread;
  /** The only user who may be billed on the cookie route. */
  account?: string;
  /** Our own id for the turn, by which a person can find a thread whose id was lost. */
  label: string;
  systemPrompt?: string;
  attachments?: Attachment[];
  /** The message, given the names of the attachments that could not be uploaded. */
  compose(missing: ReadonlySet<string>): string;
  /** Whether the thread may already end in a message with this digest. Finding out costs a call. */
  mayRepeat(digest: string): boolean;
  signal: AbortSignal;
}

export interface Sending {
  type: 'sending';
  route: Route;
  /** The official route makes a thread by its first message. */
  thread: Thread | undefined;
  trace: Trace;
  missing: ReadonlySet<string>;
}

export type TurnEvent =
  /** The thread, as soon as it has an id and whenever more is known of it. */
  | { type: 'thread'; thread: Thread }
  /** The message leaves once this event has been handled. */
  | Sending
  | { type: 'taken' }
  | { type: 'text' | 'reasoning' | 'question'; text: string }
  | { type: 'remote_tool' };

/** What a thread holds of the turn that our message began. */
export interface StoredTurn {
  /** The assistant's messages, oldest first. */
  texts: string[];
  usedTools: boolean;
  /** The last thing in the turn is one of `texts`, and not a tool's placeholder. */
  endsInText: boolean;
  /** Known to be over. On the cookie route, only another user message shows that. */
  isOver: boolean;
}

export interface ReportedUsage {
  tokens?: { input: number; output: number };
  /** For the whole thread so far. */
  totalUsd?: number;
}

export interface Upstream {
  /**
   * Sends one message, once. Events come a network read at a time. It returns only when the turn is complete;
   * otherwise it throws, and the error's `billed` tells whether the message may have been taken.
   */
  turn(request: TurnRequest): AsyncGenerator<TurnEvent[], void>;
  /** Undefined while the message is not in the thread. */
  storedTurn(thread: Thread, trace: Trace): Promise<StoredTurn | undefined>;
  usage(thread: Thread): Promise<ReportedUsage | 'calculating'>;
  interrupt(thread: Thread): Promise<void>;
  discard(thread: Thread): Promise<void>;
}

/** For a route or a size where the thread's own field cannot carry the system prompt. */
export function withSystemPrompt(systemPrompt: string | undefined, message: string): string {
  if (!systemPrompt) return message;
  return `Instructions for this conversation:\n\n${systemPrompt}\n\nThe message:\n\n${message}`;
}
