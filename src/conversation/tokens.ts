import { BridgeError } from '../base/errors.js';
import type { Model } from '../base/models.js';
import { type Conversation, type Message, partsOf } from './conversation.js';

const BYTES_PER_TOKEN = 4;
const FILE_TOKENS = 1500;
/** More than text of any common kind gets into a token, so that a refusal is beyond doubt. */
const MOST_CHARS_PER_TOKEN = 5;

export function estimateText(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

export function estimateMessages(messages: Message[]): number {
  let tokens = 0;
  for (const message of messages)
    for (const part of partsOf(message)) tokens += typeof part === 'string' ? estimateText(part) : FILE_TOKENS;
  return tokens;
}

export function estimateHistory({ messages, tools }: Conversation): number {
  return estimateMessages(messages) + (tools.length && estimateText(JSON.stringify(tools)));
}

export function refuseIfTooLong({ messages, tools }: Conversation, model: Model): void {
  const texts = [tools.length ? JSON.stringify(tools) : ''];
  for (const message of messages) for (const part of partsOf(message)) if (typeof part === 'string') texts.push(part);
  const fits = (weigh: (text: string) => number): boolean =>
    texts.reduce((sum, text) => sum + weigh(text), 0) <= model.contextTokens * MOST_CHARS_PER_TOKEN;
  // A Chinese character weighs as much as two ASCII ones. The first test spares most requests the counting of bytes.
  if (fits((text) => 2 * text.length) || fits((text) => (text.length + Buffer.byteLength(text)) / 2)) return;
  throw new BridgeError(
    'context_length_exceeded',
    `The conversation exceeds the context window of ${model.name} (${model.contextTokens} tokens). Nothing was sent.`,
    'Compact or shorten it.',
  );
}
