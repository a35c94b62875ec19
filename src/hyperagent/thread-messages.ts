import { z } from 'zod';
import { digestOf } from '../base/ids.js';
import { parseJson } from '../base/json.js';
import type { Locator, StoredTurn, Transcript } from './upstream.js';

/** How many of a thread's latest messages the cookie route reads. */
export const MESSAGE_WINDOW = 100;

/** What stands in `content` for a message with tools in it, such as `[2 tool calls]` or `[1 tool result]`. */
const PLACEHOLDER = /^\[\d+ tool (?:call|result)s?(?:, \d+ tool (?:call|result)s?)*\]$/;

/** Hyperagent's tools that search the web and open what they find, in both of its modes. */
export const SEARCH_TOOL: RegExp = /^(?:mcp__t__)?(?:Exa(?:Search|Contents)|Web(?:Search|Fetch))$/;

const textSchema = z
  .string()
  .catch('')
  .transform((text) => text.toWellFormed());

const blocksSchema = z.preprocess(
  (blocks) => (typeof blocks === 'string' ? parseJson(blocks) : blocks),
  z.array(z.object({ type: z.string().catch(''), text: textSchema, name: z.string().catch('') })).catch([]),
);

/** Where `content` is empty or a placeholder, the text is in the blocks, and the message is never the user's. */
export const messageSchema = z
  .object({
    id: z.string().optional().catch(undefined),
    role: z.string(),
    content: textSchema,
    contentBlocks: z.unknown().optional(),
  })
  .transform(({ id, role, content, contentBlocks }) => {
    const key = id ?? digestOf(`${role}:${content}`).slice(0, 12);
    const isPlaceholder = PLACEHOLDER.test(content.trim());
    if (content.trim() && !isPlaceholder) return { id, key, role, content, usedTools: false, usedOtherTools: false };
    const blocks = blocksSchema.parse(contentBlocks);
    const usedTools = isPlaceholder || blocks.some(({ type }) => type.startsWith('tool'));
    const texts = blocks.flatMap(({ type, text }) => (type === 'text' ? text : []));
    const usedOtherTools = blocks.some(({ name }) => name && !SEARCH_TOOL.test(name));
    return {
      id,
      key,
      role: usedTools && role === 'user' ? 'tool' : role,
      content: texts.join('\n\n'),
      usedTools,
      usedOtherTools,
    };
  });
export type ThreadMessage = z.output<typeof messageSchema>;

export const NO_REPLY: StoredTurn = { status: 'unknown', texts: [], usedTools: false, endsIn: 'nothing' };

/** Of the whole message. Only its spacing may differ, since the service may trim it or change its line ends. */
export function messageDigest(text: string): string {
  return digestOf(text.trim().replace(/\s{2,}|[^\S ]/g, ' '));
}

export function watermarkOf(messages: ThreadMessage[]): string[] {
  return messages.map(({ key }) => key);
}

const isUsers = ({ role }: ThreadMessage): boolean => role === 'user';

/**
 * The watermark and `messages` are both windows on the end of a thread. Where repeats allow several alignments, the
 * longest overlap is taken: it can miss a new message, but never takes an old one for new.
 */
function messagesAfter({ watermark, later = [] }: Locator, messages: ThreadMessage[]): ThreadMessage[] {
  if (!watermark) return [];
  if ('after' in watermark) return messagesAfterOwn(watermark.after, later, messages);
  for (let overlap = watermark.length; overlap > 0; overlap--) {
    if (watermark.slice(-overlap).every((key, at) => key === messages[at]?.key)) return messages.slice(overlap);
  }
  // Without an overlap, only ids can show that a message is new.
  return messages.filter(({ id }) => !watermark.length || (id !== undefined && !watermark.includes(id)));
}

/** The place of the last user's message before `end`, with one of these digests if any are given. */
function lastBefore(messages: ThreadMessage[], end: number, ...digests: string[]): number {
  const fits = ({ content }: ThreadMessage): boolean => !digests.length || digests.includes(messageDigest(content));
  return messages.findLastIndex((message, at) => at < end && isUsers(message) && fits(message));
}

/** Where our `later` messages start, or -1. Somebody else's may stand anywhere among them. */
function startOfLater(messages: ThreadMessage[], later: string[]): number {
  return later.reduceRight((end, digest) => lastBefore(messages, end, digest), messages.length);
}

function messagesAfterOwn(previous: string, later: string[], messages: ThreadMessage[]): ThreadMessage[] {
  const end = startOfLater(messages, later);
  if (end === -1) return [];
  const anchor = lastBefore(messages, end, previous);
  // Without it, only the last message before the later ones can't be an older one with the same text.
  return messages.slice(anchor === -1 ? Math.max(0, lastBefore(messages, end)) : anchor + 1);
}

export function findTranscript(messages: ThreadMessage[], { digests, later = [] }: Locator): Transcript | undefined {
  const own = lastBefore(messages, startOfLater(messages, later), ...digests);
  const sent = messages[own]?.content;
  return sent === undefined ? undefined : { sent, said: readTurn(messages.slice(own + 1)).texts };
}

/** The turn that our own message began, or undefined while that message is not in the thread. */
export function findTurn(messages: ThreadMessage[], locator: Locator): StoredTurn | undefined {
  const fresh = messagesAfter(locator, messages);
  const own = fresh.findIndex(
    (message) => isUsers(message) && locator.digests.includes(messageDigest(message.content)),
  );
  // A turn of very many steps pushes our own message out of the window. Only ids show that all of these are new.
  const fillsWindow = fresh.length >= MESSAGE_WINDOW && fresh.every((message) => message.id && !isUsers(message));
  if (own === -1 && !fillsWindow) return undefined;
  const steps = fresh.slice(own + 1);
  const turn = { ...readTurn(steps), isFollowed: steps.filter(isUsers).length > (locator.later?.length ?? 0) };
  if (fresh[own - 1]?.role !== 'user') return turn;
  // Somebody else's message got in just before ours, so its answer comes first. Only a second text can be ours.
  return { ...turn, texts: turn.texts.slice(1).slice(-1), endsIn: 'other', wasQueued: true };
}

/** Reads the messages that follow a user's message. The turn is over if another user's message has come since. */
export function readTurn(later: ThreadMessage[]): StoredTurn {
  const nextTurn = later.findIndex(isUsers);
  const steps = later.slice(0, nextTurn === -1 ? undefined : nextTurn);
  const status = nextTurn === -1 ? 'unknown' : 'over';
  const said = steps.filter(({ role, content }) => role === 'assistant' && content.trim());
  if (!steps.length) return { ...NO_REPLY, status };
  const last = steps.findLast(({ content, usedTools }) => usedTools || content.trim());
  return {
    status,
    texts: said.map(({ content }) => content),
    usedTools: steps.some(({ usedTools }) => usedTools),
    usedOtherTools: steps.some(({ usedOtherTools }) => usedOtherTools),
    endsIn: last && last === said.at(-1) ? 'text' : 'other',
  };
}
