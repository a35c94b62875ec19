import { canonicalJson } from '../base/json.js';
import { type Conversation, leadingSystem, type Message, type Tool } from './conversation.js';
import { shortDigest } from './fingerprint.js';
import { type Continuation, entriesAfter, type ThreadMemory } from './thread-memory.js';
import type { ThreadQuery } from './thread-query.js';

/** All that is sent to a thread for one request. */
export interface ThreadUpdate extends Omit<Continuation, 'prefix'> {
  /** The messages of an aside that starts here. */
  aside: Message[];
  /** The thread has been told how to call tools, and still knows. */
  hasContract: boolean;
  changedTools: Tool[];
  withdrawnTools: string[];
  /** Its last message offered no tools, and this one does. */
  restoresTools: boolean;
  /** Why the system prompt is sent, to a thread that has had one. */
  system?: 'lost' | 'replaced';
  /** Search has been switched, or the thread has to be told of it again. */
  search?: 'on' | 'off';
  mayLackFiles?: boolean;
}

/** What to send for a request, and what the thread remembers once that is sent. */
export interface Plan {
  update: ThreadUpdate;
  memory: ThreadMemory;
}

/** `reused` is left out for a new thread. Its `compactions` is how often Hyperagent has compacted the thread by now. */
export function planUpdate(
  query: ThreadQuery,
  reused?: { memory: ThreadMemory; continuation: Continuation; compactions: number },
): Plan {
  const { fingerprints, model, effort, session, client } = query;
  const { conversation, system, reminders } = fingerprints;
  const { messages = query.history.conversation.messages, last = 'live' } = reused?.continuation ?? {};
  const wasCompacted = reused !== undefined && reused.compactions > reused.memory.compactions;
  const knownTools = new Map(Object.entries(reused && !wasCompacted ? reused.memory.tools : {}));
  const lacksTools = !conversation.tools.length;
  const mayLackFiles = wasCompacted || reused?.memory.mayLackFiles;
  const search = conversation.search && shortDigest(canonicalJson(conversation.search));
  const isSearchKnown = search === reused?.memory.search && !(search && wasCompacted);
  const aside = (last !== 'in aside' && query.aside) || [];
  // With no history before it, such as a search of Claude Code's, there is nothing to set an aside apart from.
  const standsAlone = !reused && messages.every(({ role }) => role === 'system');
  const update: ThreadUpdate = {
    messages: standsAlone ? [...messages, ...aside] : messages,
    last,
    aside: standsAlone ? [] : aside,
    search: isSearchKnown ? undefined : (search && 'on') || 'off',
    hasContract: knownTools.size > 0,
    changedTools: conversation.tools.filter(({ name }) => knownTools.get(name) !== fingerprints.tools[name]),
    withdrawnTools: [...knownTools.keys()].filter((name) => !Object.hasOwn(fingerprints.tools, name)),
    restoresTools: !lacksTools && reused?.memory.lacksTools === true,
    system: (reused && reused.memory.system !== system && 'replaced') || (wasCompacted ? 'lost' : undefined),
    mayLackFiles,
  };
  // A request with no tools, such as a compaction, withdraws none for good.
  const tools = lacksTools ? Object.fromEntries(knownTools) : fingerprints.tools;
  const setup = { model, effort, session, client, system, tools, lacksTools, search, reminders, mayLackFiles };
  return { update, memory: { ...setup, entries: entriesAfter(query, reused), compactions: reused?.compactions ?? 0 } };
}

/** All of the client's messages that an update holds. */
export function messagesOf({ system, messages, aside }: ThreadUpdate, conversation: Conversation): Message[] {
  return [...(system ? leadingSystem(conversation.messages) : []), ...messages, ...aside];
}
