// What a thread remembers, and whether a request may go on in it. It holds hashes, never text.
import type { Message } from './conversation.js';
import { EMPTY_HISTORY, type Fingerprints, type Prefix, shortDigest } from './fingerprint.js';
import { remainderAfter } from './remainder.js';
import type { ThreadQuery } from './thread-query.js';

/** A longer run of messages with no reply among them is not remembered piece by piece. */
const MOST_PIECES = 256;

/** Something that a thread was sent or has said. */
export interface Entry {
  /**
   * In this order: the `history` up to a reply, as one hash; all that the thread has been told is `disowned`, if anything;
   * each piece of a `message` or `system` message since; and the last `reply`, whose hash covers all before it too.
   */
  kind: 'history' | 'disowned' | 'message' | 'system' | 'reply';
  /** `cut`: the client may lack it, as holds for every reply until it is delivered. `aside`: the client leaves it out. */
  state: 'live' | 'cut' | 'aside';
  /** Null if it is not known, as while a reply is not complete. */
  hash: string | null;
}

export interface ThreadMemory {
  entries: Entry[];
  session: string;
  client?: string;
  model: string;
  effort: string;
  system: string;
  reminders: string;
  /** A digest for each tool that the thread has been told of. */
  tools: Record<string, string>;
  /** Its last message said that no tool is offered. */
  lacksTools?: boolean;
  /** A digest of how it was told to search. Not set while search is off. */
  search?: string;
  /** How often Hyperagent had compacted the thread when it was last told the system prompt and the tools. */
  compactions: number;
  /** An upload has failed, or the thread was compacted, so it may lack a file that its history names. */
  mayLackFiles?: boolean;
}

/** The point from which a request goes on in a thread. */
export interface Continuation {
  prefix: Prefix;
  /** The messages, or parts of them, that the thread has not seen. An aside that starts here is not among them. */
  messages: Message[];
  /** What became of the thread's last reply. `aside`: that aside is over. `in aside`: it goes on. */
  last: 'live' | 'cut' | 'aside' | 'in aside';
}

export type Mismatch =
  'model_changed' | 'effort_changed' | 'system_changed' | 'history_changed' | 'regenerated' | 'subagent';

export function lastReplyOf({ entries }: ThreadMemory): Entry {
  return entries.at(-1) as Entry;
}

export function withReplyHash(memory: ThreadMemory, hash: string): ThreadMemory {
  return { ...memory, entries: memory.entries.with(-1, { ...lastReplyOf(memory), hash }) };
}

/**
 * The one rule for reuse: every live entry is in the request's history, in order, and the other entries come from the
 * request's own session. `replyText` is the thread's last reply, if we still have it.
 */
export function findContinuation(
  memory: ThreadMemory,
  query: ThreadQuery,
  replyText?: string,
): Continuation | Mismatch {
  const found = afterLastReply(memory, query) ?? beforeLastReply(memory, query, replyText);
  if (found === 'history_changed') return found;
  if (memory.model !== query.model) return 'model_changed';
  if (memory.effort !== query.effort) return 'effort_changed';
  const isOwn = memory.session === query.session;
  // An aside with a system prompt of its own, such as a hook's, has a thread that gets nothing else.
  const isAsides = query.aside || lastReplyOf(memory).state === 'aside';
  const mayReplaceSystem = isOwn && query.client !== undefined && memory.client === query.client && !isAsides;
  if (memory.system !== query.fingerprints.system && !mayReplaceSystem) return 'system_changed';
  // A forked subagent starts with its parent's history, and the parent will want its thread back.
  if (query.isSubagent && !isOwn) return 'subagent';
  if (found === 'regenerated') return found;
  if (!isOwn && holdsDisowned(memory, found)) return 'history_changed';
  // A reminder that the client has withdrawn does not matter, but one that the thread has never seen does.
  const { reminders } = found.prefix;
  return reminders && reminders !== memory.reminders ? 'history_changed' : found;
}

function holdsDisowned({ entries }: ThreadMemory, { last }: Continuation): boolean {
  return last !== 'live' || entries.some(({ kind }) => kind === 'disowned');
}

function afterLastReply(memory: ThreadMemory, { fingerprints, history, aside }: ThreadQuery): Continuation | undefined {
  const { state, hash } = lastReplyOf(memory);
  if (state === 'aside' && !aside) return undefined;
  const within = state === 'aside' ? fingerprints : history;
  const prefix = within.prefixOf(hash);
  const last = state === 'aside' ? 'in aside' : 'live';
  return prefix && { prefix, messages: within.conversation.messages.slice(prefix.messageCount), last };
}

function beforeLastReply(
  memory: ThreadMemory,
  query: ThreadQuery,
  replyText?: string,
): Continuation | 'history_changed' | 'regenerated' {
  const prefix = query.history.prefixOf(memory.entries[0]?.hash ?? null);
  const messages = prefix && unseenAfter(prefix, memory.entries, query.history);
  if (!prefix || !messages) return 'history_changed';
  const { state } = lastReplyOf(memory);
  if (state === 'aside') return { prefix, messages, last: 'aside' };

  const since = [...messages, ...(query.aside ?? [])].filter(({ role }) => role !== 'system');
  if (since.every(({ role }) => role === 'assistant')) return 'regenerated';
  const shown = since[0]?.role === 'assistant' ? since[0] : undefined;
  const next = since[shown ? 1 : 0];
  // Without a sign that the reply was cut off, a reply that is missing or shorter was undone or edited.
  const isCut = state === 'cut' || (next?.role === 'user' && query.marksInterruption(next.parts[0]));
  const isItsStart = !shown || replyText === undefined || remainderAfter(shown.text, replyText) !== undefined;
  return isCut && isItsStart ? { prefix, messages, last: 'cut' } : 'history_changed';
}

/** A user's or system message is compared part by part, since a client may add the next words to an unanswered one. */
function piecesOf(message: Message, history: Fingerprints): Entry[] {
  const isSpeech = message.role === 'user' || message.role === 'system';
  const pieces = isSpeech ? message.parts.map((part): Message => ({ ...message, parts: [part] })) : [message];
  const kind = message.role === 'system' ? 'system' : 'message';
  return pieces.map((piece) => ({ kind, state: 'live', hash: shortDigest(history.meaningOf(piece)) }));
}

/** What follows `prefix` beyond the thread's entries. Undefined if one of those has been taken back. */
function unseenAfter(prefix: Prefix, entries: Entry[], history: Fingerprints): Message[] | undefined {
  // Some clients keep their system messages last, so those are compared among themselves.
  const seenSystem = entries.filter(({ kind }) => kind === 'system');
  const seenOthers = entries.filter(({ kind }) => kind === 'message');
  const unseen: Message[] = [];
  for (const message of history.conversation.messages.slice(prefix.messageCount)) {
    const seen = message.role === 'system' ? seenSystem : seenOthers;
    const pieces = seen.length ? piecesOf(message, history) : [];
    const known = seen.splice(0, pieces.length);
    if (known.some(({ hash }, at) => hash !== pieces[at]?.hash)) return undefined;
    if (!known.length) unseen.push(message);
    else if (known.length < pieces.length && message.role !== 'assistant')
      unseen.push({ ...message, parts: message.parts.slice(known.length) });
  }
  return seenOthers.length || seenSystem.length ? undefined : unseen;
}

/** What a thread remembers once it has been sent this request. `reused` is left out for a new thread. */
export function entriesAfter(
  query: ThreadQuery,
  reused?: { memory: ThreadMemory; continuation: Continuation },
): Entry[] {
  const reply: Entry = { kind: 'reply', state: query.aside ? 'aside' : 'cut', hash: null };
  if (reused?.continuation.last === 'in aside') return reused.memory.entries.with(-1, reply);
  const history = (!query.aside && query.beforeBrokenReply) || query.history;
  const [latest] = history.prefixes as [Prefix];
  const messages = history.conversation.messages.slice(latest.messageCount);
  const pieces = messages.length > MOST_PIECES ? undefined : messages.flatMap((message) => piecesOf(message, history));
  // An aside with no history, such as a page to sum up, leaves nothing to go on from.
  const isKnown = pieces && pieces.length <= MOST_PIECES && (pieces.length > 0 || latest.fingerprint !== EMPTY_HISTORY);
  const hasDisowned =
    (reused && (holdsDisowned(reused.memory, reused.continuation) || reused.memory.system !== history.system)) ||
    history.conversation.transient?.length;
  return [
    { kind: 'history', state: 'live', hash: isKnown ? latest.fingerprint : null },
    ...(hasDisowned ? [{ kind: 'disowned', state: 'cut', hash: null } as const] : []),
    ...(isKnown ? pieces : []),
    reply,
  ];
}
