// What a thread has seen, and what has to be sent to make that agree with a request. It holds hashes, never text.
import type { Intent, Message, Tool } from './conversation.js';
import { EMPTY_HISTORY, type Fingerprints, type Prefix, shortDigest } from './fingerprint.js';
import { remainderAfter } from './remainder.js';

/** A longer run of messages with no reply among them is not remembered piece by piece. */
const MOST_TAIL_PIECES = 256;

/**
 * What the next message may have to tell the thread. `cut`: the client may lack its last reply, which holds for every
 * turn until it is delivered. `aside`: the client leaves the last exchange out of its history.
 */
export type Note = 'cut' | 'aside';

/**
 * A conversation can go on in a thread from two points: `fingerprint`, after the thread's last reply; or `base` and
 * `tail`, before that reply, with a note that says what became of it.
 */
export interface ThreadMemory {
  /** The history with the last reply, once that is complete. */
  fingerprint: string | null;
  /** The history up to the reply before. */
  base: string | null;
  /** A digest for each piece of the messages between `base` and the last reply. */
  tail: string[];
  /** Null once the client has the whole reply. */
  note: Note | null;
  reminders: string;
  model: string;
  effort: string;
  system: string;
  session: string;
  /** A digest for each tool that the thread has been told of. */
  tools: Record<string, string>;
  /** How often Hyperagent had compacted the thread when it was last told the system prompt and the tools. */
  compactions: number;
  /** An upload has failed, or the thread was compacted, so it may lack a file that its history names. */
  mayLackFiles?: boolean;
}

/** What a request is matched by. */
export interface ThreadQuery extends Pick<Intent, 'isAside' | 'isSideQuestion' | 'isSubagent' | 'wasInterrupted'> {
  fingerprints: Fingerprints;
  /** For a request to go on with a broken reply: the history before it. Later requests count both halves as one reply. */
  beforeBrokenReply?: Fingerprints;
  model: string;
  effort: string;
  session: string;
}

/** The point from which a request goes on in a thread. */
export interface Continuation {
  prefix: Prefix;
  /** The messages, or parts of them, that the thread has not seen. */
  messages: Message[];
  note?: Note;
}

export type Mismatch =
  'model_changed' | 'effort_changed' | 'system_changed' | 'history_changed' | 'regenerated' | 'subagent';

/** All that is sent to a thread for one request. */
export interface ThreadUpdate extends Omit<Continuation, 'prefix'> {
  /** The thread has been told how to call tools, and still knows. */
  hasContract: boolean;
  changedTools: Tool[];
  withdrawnTools: string[];
  repeatsSystem: boolean;
  mayLackFiles?: boolean;
}

/** Where the request goes on in this thread, or why it can't. `lastReply` is the text that was sent, if we still have it. */
export function findContinuation(
  memory: ThreadMemory,
  query: ThreadQuery,
  lastReply?: string,
): Continuation | Mismatch {
  const found = afterLastReply(memory, query) ?? beforeLastReply(memory, query, lastReply);
  if (found === 'history_changed') return found;
  if (memory.model !== query.model) return 'model_changed';
  if (memory.effort !== query.effort) return 'effort_changed';
  if (memory.system !== query.fingerprints.system) return 'system_changed';
  // A forked subagent starts with its parent's history, and the parent will want its thread back.
  if (query.isSubagent && memory.session !== query.session) return 'subagent';
  // A reminder that the client has withdrawn does not matter, but one that the thread has never seen does.
  const reminders = typeof found === 'object' && found.prefix.reminders;
  return reminders && reminders !== memory.reminders ? 'history_changed' : found;
}

function afterLastReply({ fingerprint }: ThreadMemory, { fingerprints }: ThreadQuery): Continuation | undefined {
  const prefix = fingerprints.prefixes.find((candidate) => candidate.fingerprint === fingerprint);
  return prefix && { prefix, messages: fingerprints.conversation.messages.slice(prefix.messageCount) };
}

function beforeLastReply(memory: ThreadMemory, query: ThreadQuery, lastReply?: string): Continuation | Mismatch {
  const { fingerprints } = query;
  const prefix = fingerprints.prefixes.find(({ fingerprint }) => fingerprint === memory.base);
  const messages = prefix && unseenAfter(prefix, memory.tail, fingerprints);
  if (!prefix || !messages) return 'history_changed';
  if (!messages.some(({ role }) => role === 'user' || role === 'result')) return 'regenerated';
  if (memory.note === 'aside') return { prefix, messages, note: 'aside' };
  // Without a sign that the reply was cut off, a reply that is missing or shorter was undone or edited.
  const wasCut = (memory.note === 'cut' || query.wasInterrupted) && memory.session === query.session;
  const partial = messages.find((message) => message.role === 'assistant');
  const isStartOfReply = !partial || lastReply === undefined || remainderAfter(partial.text, lastReply) !== undefined;
  return wasCut && isStartOfReply ? { prefix, messages, note: 'cut' } : 'history_changed';
}

/** A user's or system message is compared part by part, since a client may add the next words to an unanswered one. */
function piecesOf(message: Message, fingerprints: Fingerprints): string[] {
  const pieces =
    message.role === 'user' || message.role === 'system'
      ? message.parts.map((part): Message => ({ ...message, parts: [part] }))
      : [message];
  return pieces.map((piece) => (piece.role === 'system' ? 's' : 'm') + shortDigest(fingerprints.meaningOf(piece)));
}

/** What follows `prefix` beyond `tail`. Undefined if a piece of the tail has been taken back. */
function unseenAfter(prefix: Prefix, tail: string[], fingerprints: Fingerprints): Message[] | undefined {
  // Some clients keep their system messages last, so those are compared among themselves.
  const seenSystem = tail.filter((digest) => digest.startsWith('s'));
  const seenOthers = tail.filter((digest) => !digest.startsWith('s'));
  const unseen: Message[] = [];
  for (const message of fingerprints.conversation.messages.slice(prefix.messageCount)) {
    const seen = message.role === 'system' ? seenSystem : seenOthers;
    const pieces = seen.length ? piecesOf(message, fingerprints) : [];
    const known = seen.splice(0, pieces.length);
    if (known.some((digest, at) => digest !== pieces[at])) return undefined;
    if (!known.length) unseen.push(message);
    else if (known.length < pieces.length && message.role !== 'assistant')
      unseen.push({ ...message, parts: message.parts.slice(known.length) });
  }
  return seenOthers.length ? undefined : unseen;
}

/**
 * What to send for a request, and what the thread has seen once that is sent.
 * `reused` is left out for a new thread. Its `compactions` is how often Hyperagent has compacted the thread by now.
 */
export function planUpdate(
  query: ThreadQuery,
  reused?: { memory: ThreadMemory; continuation: Continuation; compactions: number },
): { update: ThreadUpdate; memory: ThreadMemory } {
  const { fingerprints, model, effort } = query;
  const { conversation, system, reminders } = fingerprints;
  const wasCompacted = reused !== undefined && reused.compactions > reused.memory.compactions;
  const knownTools = new Map(Object.entries(reused && !wasCompacted ? reused.memory.tools : {}));
  const mayLackFiles = wasCompacted || reused?.memory.mayLackFiles;
  const update = {
    messages: reused?.continuation.messages ?? conversation.messages,
    note: reused?.continuation.note,
    hasContract: knownTools.size > 0,
    changedTools: conversation.tools.filter(({ name }) => knownTools.get(name) !== fingerprints.tools[name]),
    withdrawnTools: [...knownTools.keys()].filter((name) => !Object.hasOwn(fingerprints.tools, name)),
    repeatsSystem: wasCompacted,
    mayLackFiles,
  };
  // A request with no tools, such as a compaction, withdraws none for good.
  const tools = conversation.tools.length ? fingerprints.tools : Object.fromEntries(knownTools);
  const setup = { model, effort, system, tools, reminders, mayLackFiles, compactions: reused?.compactions ?? 0 };
  const point = query.isAside ? pointBeforeAside(query, reused) : pointBeforeReply(query);
  return { update, memory: { ...setup, ...point, fingerprint: null } };
}

type Point = Pick<ThreadMemory, 'base' | 'tail' | 'note' | 'session'>;

function pointBeforeReply(query: ThreadQuery): Point {
  const { session, beforeBrokenReply: fingerprints = query.fingerprints } = query;
  const [latest] = fingerprints.prefixes as [Prefix];
  const messages = fingerprints.conversation.messages.slice(latest.messageCount);
  const tail = messages.length > MOST_TAIL_PIECES ? [] : messages.flatMap((message) => piecesOf(message, fingerprints));
  const isRemembered = tail.length > 0 && tail.length <= MOST_TAIL_PIECES;
  return { base: isRemembered ? latest.fingerprint : null, tail: isRemembered ? tail : [], note: 'cut', session };
}

/** The main conversation goes on from where it stood before the first of a run of asides. */
function pointBeforeAside(query: ThreadQuery, reused: Parameters<typeof planUpdate>[1]): Point {
  if (reused && (reused.continuation.note || reused.memory.note === 'aside')) {
    const { base, tail, session } = reused.memory;
    return { base, tail, note: 'aside', session };
  }
  const { fingerprint } = reused?.continuation.prefix ?? (query.fingerprints.prefixes[0] as Prefix);
  const base = fingerprint === EMPTY_HISTORY ? null : fingerprint;
  return { base, tail: [], note: 'aside', session: reused?.memory.session ?? query.session };
}
