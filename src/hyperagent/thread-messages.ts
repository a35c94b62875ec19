import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Mark } from './upstream.js';

export const messageSchema = z.object({
  id: z.string().optional().catch(undefined),
  role: z.string(),
  content: z.string().catch(''),
});
export type ThreadMessage = z.output<typeof messageSchema>;

export interface TurnSoFar {
  /** The last real assistant message of the turn. */
  answer: string | undefined;
  replied: boolean;
  usedTools: boolean;
}

/** How many of a thread's latest messages are read. */
export const MESSAGE_WINDOW = 100;

const PLACEHOLDER = /^\[\d+ tool calls?\]$/;

export function markOf(messages: ThreadMessage[]): Mark {
  const digest = (text: string): string => createHash('sha256').update(text).digest('base64url').slice(0, 12);
  return messages.map(({ id, role, content }) => id ?? digest(`${role}:${content}`));
}

/**
 * Both lists are windows on the end of a thread. Where repeats allow several alignments, the longest
 * overlap is taken: it can miss a new message, but never takes an old one for new.
 */
function messagesAfter(mark: Mark, messages: ThreadMessage[]): ThreadMessage[] {
  const now = markOf(messages);
  for (let overlap = mark.length; overlap > 0; overlap--) {
    if (mark.slice(-overlap).every((digest, at) => digest === now[at])) return messages.slice(overlap);
  }
  const known = new Set(mark);
  // Without an overlap, only ids can show that a message is new.
  return messages.filter(({ id }) => !mark.length || (id !== undefined && !known.has(id)));
}

/** The turn that our own message began, or undefined while that message is not in the thread. */
export function findTurn(mark: Mark, messages: ThreadMessage[], prompt: string): TurnSoFar | undefined {
  const squeezed = (text: string): string => text.replace(/\s+/g, '');
  // The service may trim a message or cut a long one short.
  const opening = squeezed(prompt.slice(0, 2000));
  const fresh = messagesAfter(mark, messages);
  const own = fresh.findIndex(({ role, content }) => role === 'user' && squeezed(content).includes(opening));
  // A turn of very many steps pushes our own message out of the window.
  const fillsWindow = fresh.length >= MESSAGE_WINDOW && fresh.every(({ role }) => role !== 'user');
  if (own === -1 && !fillsWindow) return undefined;
  const later = fresh.slice(own + 1);
  const nextTurn = later.findIndex(({ role }) => role === 'user');
  const replies = later.slice(0, nextTurn === -1 ? undefined : nextTurn).filter(({ role }) => role === 'assistant');
  const isPlaceholder = ({ content }: ThreadMessage): boolean => PLACEHOLDER.test(content.trim());
  return {
    answer: replies.findLast((reply) => reply.content.trim() && !isPlaceholder(reply))?.content,
    replied: replies.length > 0,
    usedTools: replies.some(isPlaceholder),
  };
}
