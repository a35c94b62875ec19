import type { JsonObject } from '../base/json.js';

/** An image that the client sent along, or one that it only linked to. A link is never fetched. */
export type Image = { filename: string; mimeType: string; base64: string } | { link: string };
export type Part = string | Image;

export interface Tool {
  name: string;
  description: string;
  parameters: JsonObject;
}

export interface ToolCall {
  name: string;
  /** JSON text, so that numbers keep all their digits. */
  arguments: string;
}

export interface Reply {
  role: 'assistant';
  text: string;
  calls: ToolCall[];
}

export interface ToolResult {
  role: 'result';
  name: string;
  /** Which call of the reply before it this answers, from 0. */
  position: number;
  parts: Part[];
}

export type Message = { role: 'system' | 'user'; parts: Part[] } | Reply | ToolResult;

/** What a client asks for, whatever protocol it speaks. */
export interface Conversation {
  messages: Message[];
  /** Empty if no call is wanted. */
  tools: Tool[];
  choice: 'auto' | 'required' | { name: string };
  parallelCalls: boolean;
  stopSequences: string[];
}

export interface TokenCounts {
  input: number;
  output: number;
}

/** What every front end loops over. `taken` comes once, first, and `done` last. */
export type AnswerEvent =
  | { type: 'taken' }
  | { type: 'text' | 'reasoning'; text: string }
  | { type: 'done'; calls: ToolCall[]; tokens: TokenCounts };

export function partsOf(message: Message): Part[] {
  if (message.role !== 'assistant') return message.parts;
  return [message.text, ...message.calls.flatMap((call) => [call.name, call.arguments])];
}

export function textOf(parts: Part[]): string {
  return parts.filter((part) => typeof part === 'string').join('\n');
}

export function imagesOf(messages: Message[]): Image[] {
  const images: Image[] = [];
  for (const message of messages) {
    if (message.role !== 'assistant') for (const part of message.parts) if (typeof part !== 'string') images.push(part);
  }
  return images;
}

export function mentions(messages: Message[], text: string): boolean {
  return messages.some((message) =>
    partsOf(message).some((part) => (typeof part === 'string' ? part : 'link' in part ? part.link : '').includes(text)),
  );
}
