import { z } from 'zod';
import { digestOf } from '../base/ids.js';
import type { Mark, StoredTurn, Trace } from './upstream.js';

export const messageSchema = z.object({
  id: z.string().optional().catch(undefined),
  role: z.string(),
  content: z.string().catch(''),
});
export type ThreadMessage = z.output<typeof messageSchema>;

/** How many of a thread's latest messages are read. */
export const MESSAGE_WINDOW = 100;

const PLACEHOLDER = /^\[\d+ tool calls?\]$/;

/** Of the whole message. Only its spacing may differ, since the service may trim it or change its line ends. */
export function messageDigest(text: string): string {
  return digestOf(text.trim().replace(/\s{2,}|[^\S ]/g, ' '));
}

export function markOf(messages: ThreadMessage[]): string[] {
  return messages.map(({ id, role, content }) => id ?? digestOf(`${role}:${content}`).slice(0, 12));
}

/**
 * Both lists are windows on the end of a thread. Where repeats allow several alignments, the longest
 * overlap is taken: it can miss a new message, but never takes an old one for new.
 */
function messagesAfter(mark: Mark, messages: ThreadMessage[]): ThreadMessage[] {
  if (mark === 'newest')
    return messages.slice(
      Math.max(
        0,
        messages.findLastIndex(({ role }) => role === 'user'),
      ),
    );
  const now = markOf(messages);
  for (let overlap = mark.length; overlap > 0; overlap--) {
    if (mark.slice(-overlap).every((digest, at) => digest === now[at])) return messages.slice(overlap);
  }
  const known = new Set(mark);
  // Without an overlap, only ids can show that a message is new.
  return messages.filter(({ id }) => !mark.length || (id !== undefined && !known.has(id)));
}

/** The turn that our own message began, or undefined while that message is not in the thread. */
export function findTurn(messages: ThreadMessage[], { mark, digests }: Trace): StoredTurn | undefined {
  const fresh = mark ? messagesAfter(mark, messages) : [];
  const own = fresh.findIndex(({ role, content }) => role === 'user' && digests.includes(messageDigest(content)));
  // A turn of very many steps pushes our own message out of the window. Only ids show that all of these are new.
  const fillsWindow = fresh.length >= MESSAGE_WINDOW && fresh.every(({ id, role }) => id && role !== 'user');
  return own === -1 && !fillsWindow ? undefined : turnAtStartOf(fresh.slice(own + 1));
}

/** Reads the messages that follow a user's message, up to the next one. */
export function turnAtStartOf(later: ThreadMessage[]): StoredTurn {
  const nextTurn = later.findIndex(({ role }) => role === 'user');
  const steps = later.slice(0, nextTurn === -1 ? undefined : nextTurn);
  const isPlaceholder = ({ content }: ThreadMessage): boolean => PLACEHOLDER.test(content.trim());
  const said = steps.filter((step) => step.role === 'assistant' && step.content.trim() && !isPlaceholder(step));
  return {
    texts: said.map(({ content }) => content),
    usedTools: steps.some(isPlaceholder),
    endsInText: said.length > 0 && said.at(-1) === steps.findLast(({ content }) => content.trim()),
    isOver: nextTurn !== -1,
  };
}
