import type { Model } from '../base/models.js';

export type Route = 'session' | 'official';

/** Layers above store this and hand it back; they never look at the route. */
export interface Thread {
  id: string;
  /** Unknown for a thread that was made in the browser, until its first turn here. */
  route?: Route;
  sessionId?: string;
}

export interface Attachment {
  filename: string;
  mimeType: string;
  base64: string;
}

/** How a thread ended before a message was sent: a digest for each of its latest messages. */
export type Mark = string[];

export interface TurnRequest {
  model: Model;
  /** Left out to start a new thread. */
  thread?: Thread;
  /** Our own id for the turn, by which a person can find a thread whose id was lost. */
  label: string;
  systemPrompt?: string;
  attachments?: Attachment[];
  /** The message, given the names of the attachments that could not be uploaded. */
  compose(missing: ReadonlySet<string>): string;
  /** Asks for a mark in the `sending` event. */
  recoverable?: boolean;
  signal: AbortSignal;
}

export type TurnEvent =
  /** The thread, as soon as it has an id and whenever more is known of it. */
  | { type: 'thread'; thread: Thread }
  /** The message leaves once this event has been handled. */
  | { type: 'sending'; thread?: Thread; mark?: Mark }
  | { type: 'taken'; missing: ReadonlySet<string> }
  | { type: 'text' | 'reasoning' | 'question'; text: string }
  | { type: 'remote_tool' };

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
  /** The answer to `prompt`, sent after `mark`, if the thread holds it by now. */
  findAnswer(thread: Thread, mark: Mark, prompt: string): Promise<string | undefined>;
  usage(thread: Thread, signal: AbortSignal): Promise<ReportedUsage | undefined>;
  interrupt(thread: Thread): Promise<void>;
  discard(thread: Thread): Promise<void>;
}

/** For a route or a size where the thread's own field cannot carry the system prompt. */
export function withSystemPrompt(systemPrompt: string | undefined, message: string): string {
  if (!systemPrompt) return message;
  return `Instructions for this conversation:\n\n${systemPrompt}\n\nThe message:\n\n${message}`;
}
