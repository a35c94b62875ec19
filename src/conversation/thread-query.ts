import type { Conversation, Intent, Message, Place } from './conversation.js';
import { Fingerprints } from './fingerprint.js';

/** What a request is matched with a thread by. */
export interface ThreadQuery
  extends Pick<Intent, 'isParallelAside' | 'isSubagent' | 'wasInterrupted' | 'marksInterruption'> {
  /** Of the whole request. */
  fingerprints: Fingerprints;
  /** Of the history that the client will keep, which is all but the aside. */
  history: Fingerprints;
  aside: Message[] | undefined;
  /** For a request to go on with a broken reply: the history before it. Later requests count both halves as one reply. */
  beforeBrokenReply?: Fingerprints;
  model: string;
  effort: string;
  session: string;
  /** The name of a coding client that we know. Only its system prompt can be replaced by another of its own. */
  client?: string;
}

export function threadQuery(
  conversation: Conversation,
  intent: Intent,
  owner: Pick<ThreadQuery, 'model' | 'effort' | 'session' | 'client'>,
): ThreadQuery {
  const fingerprints = new Fingerprints(conversation);
  if (!intent.aside) return { ...intent, ...owner, fingerprints, history: fingerprints, aside: undefined };
  const [messages, aside] = splitAt(conversation.messages, intent.aside);
  const history = new Fingerprints({ ...conversation, messages }, Number.POSITIVE_INFINITY);
  return { ...intent, ...owner, fingerprints, history, aside };
}

/** The hashes by which a thread may know this request's history, longest first. */
export function historiesOf({ fingerprints, history, aside }: ThreadQuery): string[] {
  const prefixes = aside ? [...fingerprints.prefixes, ...history.prefixes] : history.prefixes;
  return [...new Set(prefixes.map(({ fingerprint }) => fingerprint))];
}

function splitAt(messages: Message[], { message: at, part }: Place): [Message[], Message[]] {
  const cut = messages[at];
  if (!part || !cut || cut.role === 'assistant') return [messages.slice(0, at), messages.slice(at)];
  return [
    [...messages.slice(0, at), { role: cut.role, parts: cut.parts.slice(0, part) } as Message],
    [{ ...cut, parts: cut.parts.slice(part) }, ...messages.slice(at + 1)],
  ];
}
