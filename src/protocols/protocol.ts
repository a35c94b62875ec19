import { SYSTEM_CLOCK } from '../base/clock.js';
import type { BridgeError } from '../base/errors.js';
import { exactJson } from '../base/exact-json.js';
import type { Effort } from '../base/models.js';
import type { Caller } from '../clients/habits.js';
import type { AnswerEnd, AnswerEvent, Conversation } from '../conversation/conversation.js';

/** A wire format, to and from the neutral conversation. */
export interface Protocol {
  path: string;
  otherPath?: string;
  read(body: unknown, caller: Caller): Exchange;
  /** An error before the headers. What may have been billed gets a form that no client of this protocol retries. */
  refuse(error: BridgeError, caller: Caller): Refusal;
  /** The route below `path` that estimates a request's tokens, for nothing. */
  tokenCount?: { path: string; reply(inputTokens: number): object };
  /** Other routes below `path`. They have no body, and cost nothing. */
  routes?: { method: 'get' | 'post' | 'delete'; path: string; reply(id: string): object }[];
}

export interface Refusal {
  status: number;
  /** A string goes as plain text. */
  body: object | string;
}

/** One request, and the means to answer it. */
export interface Exchange {
  /** As the client wrote it, perhaps with an effort after it. */
  model: string;
  effort?: Effort;
  maxTokens?: number;
  conversation: Conversation;
  isStreamed: boolean;
  /** Reasoning has a field of its own. Elsewhere a program would take reasoning after the text for the answer. */
  keepsReasoningApart?: boolean;
  stream(answerId: string): StreamWriter;
  /** The JSON text of a reply that is not streamed. */
  whole(answerId: string, answer: WholeAnswer): string;
}

/** Each method gives SSE text, and opens the reply first if that is still to do. */
export interface StreamWriter {
  write(event: AnswerEvent): string;
  /** What this protocol's clients take as a sign of life. */
  keepAlive(): string;
  /** An error after the headers. */
  fail(error: BridgeError): string;
}

export interface WholeAnswer extends AnswerEnd {
  text: string;
  reasoning: string;
  /** The part of `reasoning` that every client has to get. */
  warnings: string;
  /** The queries. */
  searches: string[];
}

export function wholeAnswerOf(events: AnswerEvent[]): WholeAnswer {
  const said = { text: '', reasoning: '', warnings: '', searches: [] as string[] };
  for (const event of events) {
    if (event.type === 'search') said.searches.push(event.query);
    if (event.type === 'text' || event.type === 'reasoning') said[event.type] += event.text;
    if (event.type === 'reasoning' && event.isWarning) said.warnings += event.text;
  }
  return { ...(events.at(-1) as AnswerEnd), ...said };
}

/** A frame whose `event` line repeats its type. */
export function namedFrame(data: { type: string }): string {
  return `event: ${data.type}\ndata: ${exactJson(data)}\n\n`;
}

export function unixTime(): number {
  return Math.floor(SYSTEM_CLOCK.now() / 1000);
}

/**
 * Reasoning or a search in mid-answer would split the text into two items. `codex exec` then prints only the second, and
 * `claude -p` puts a blank line between them. So a coding client gets those after the text.
 */
export function withTextInOnePiece(writer: StreamWriter, { client }: Caller): StreamWriter {
  if (!client) return writer;
  let late: AnswerEvent[] | undefined;
  return {
    keepAlive: () => writer.keepAlive(),
    fail: (error) => writer.fail(error),
    write(event) {
      if (event.type === 'text') late ??= [];
      if (event.type === 'done' && late) return [...late, event].map((held) => writer.write(held)).join('');
      if (event.type === 'text' || !late) return writer.write(event);
      late.push(event);
      return '';
    },
  };
}
