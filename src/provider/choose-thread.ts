// Which thread a request goes on in. It only decides: thread-claims.ts waits, stops and claims.

import { mentions } from '../conversation/conversation.js';
import { EMPTY_HISTORY } from '../conversation/fingerprint.js';
import { renderMessage } from '../conversation/render.js';
import { findContinuation, lastReplyOf, type ThreadMemory } from '../conversation/thread-memory.js';
import { historiesOf, type ThreadQuery } from '../conversation/thread-query.js';
import { messagesOf, type Plan, planUpdate } from '../conversation/thread-update.js';
import type { WhyNew } from '../turns/books.js';
import type { ProviderThread } from './lease.js';

/** What a thread is doing. */
export type Activity =
  | 'idle'
  | 'expired'
  /** A request of this process has it: with a listener, with none, or on its way out. */
  | 'heard'
  | 'unheard'
  | 'ending'
  /** Another process has it. */
  | 'elsewhere'
  /** No request follows its turn, which may still run. If it is `unsure`, its last message may not have arrived. */
  | 'orphaned'
  | 'unsure';

export interface ThreadCandidate extends ProviderThread {
  memory: ThreadMemory;
  activity: Activity;
  /** Its last reply as the client has it, if we still know that. */
  replyText?: string;
  /** How often Hyperagent has compacted it. */
  compactions: number;
}

type Verdict =
  | { action: 'use'; candidate: ThreadCandidate; plan: Plan }
  /** Then choose again. */
  | { action: 'wait'; candidate: ThreadCandidate }
  | { action: 'new'; why: WhyNew };

/** `stop` has the threads that this request leaves behind, and those whose turns it replaces. */
export type Choice = Verdict & { stop: ThreadCandidate[] };

export interface Chooser {
  /** A coding client has one conversation at a time in a session. A program may have any number. */
  isCodingClient: boolean;
  /** Why the thread that had this history is gone, if that is known. */
  whyLost(history: string): WhyNew | undefined;
}

/** Takes the fitting thread that has the longest history, and among those the first with the same system prompt. */
export function chooseThread(query: ThreadQuery, candidates: ThreadCandidate[], chooser: Chooser): Choice {
  const stop = new Set<ThreadCandidate>();
  const histories = historiesOf(query);
  const hasSystem = ({ memory }: ThreadCandidate): number => Number(memory.system === query.fingerprints.system);
  const bestFirst = candidates.toSorted((a, b) => hasSystem(b) - hasSystem(a));
  let whyNew: WhyNew | undefined;
  const choose = (): Verdict => {
    for (const history of histories) {
      const misses: WhyNew[] = [];
      for (const candidate of bestFirst.filter(({ memory }) => longestKnown(memory, histories) === history)) {
        const { verdict, isStopped } = consider(candidate, query, chooser);
        if (isStopped) stop.add(candidate);
        if (verdict.action !== 'new') return verdict;
        misses.push(verdict.why);
      }
      // What is known of a shorter history explains an earlier new thread, and not this one.
      whyNew ??= likeliestCause(misses, chooser.whyLost(history));
    }
    return { action: 'new', why: histories[0] === EMPTY_HISTORY ? 'first_message' : (whyNew ?? 'history_changed') };
  };
  const verdict = choose();
  const chosen = verdict.action === 'new' ? undefined : verdict.candidate;
  for (const other of candidates) if (other !== chosen && isReplaced(other, query, chooser)) stop.add(other);
  return { ...verdict, stop: [...stop] };
}

function longestKnown(memory: ThreadMemory, histories: string[]): string | null | undefined {
  const { hash } = lastReplyOf(memory);
  return hash !== null && histories.includes(hash) ? hash : memory.entries[0]?.hash;
}

function consider(
  candidate: ThreadCandidate,
  query: ThreadQuery,
  chooser: Chooser,
): { verdict: Verdict; isStopped?: boolean } {
  const { memory, activity } = candidate;
  const miss = (why: WhyNew, isStopped = false): ReturnType<typeof consider> => ({
    verdict: { action: 'new', why },
    isStopped,
  });
  const continuation = findContinuation(memory, query, candidate.replyText);
  // Its user has thrown the reply away, so it must never come back.
  if (continuation === 'regenerated')
    return miss(continuation, activity === 'idle' && isSameConversation(memory, query, chooser));
  if (typeof continuation === 'string') return miss(continuation);
  if (activity === 'expired') return miss('thread_expired');

  // A turn that has only lost its connection keeps its chance of a retry, unless the user has moved on from it.
  const runsAside = lastReplyOf(memory).state === 'aside';
  const sparesTurn = runsAside || (query.isParallelAside && !query.wasInterrupted);
  if (activity === 'ending' || activity === 'unheard' || (activity === 'heard' && runsAside))
    return { verdict: { action: 'wait', candidate }, isStopped: activity === 'unheard' && !sparesTurn };
  if (activity !== 'idle' && (activity !== 'orphaned' || sparesTurn)) return miss('thread_busy');

  const plan = planUpdate(query, { ...candidate, continuation });
  if (plan.update.system === 'replaced' && !isSmaller(plan, query, candidate.tag)) return miss('system_changed');
  return quotesTag(plan, query, candidate.tag)
    ? miss('tag_in_message', true)
    : { verdict: { action: 'use', candidate, plan } };
}

/** Whether the message is smaller than that for a new thread. */
function isSmaller(plan: Plan, query: ThreadQuery, tag: string): boolean {
  const sizeOf = ({ update }: Plan): number =>
    renderMessage(query.fingerprints.conversation, update, tag, new Set()).length;
  return sizeOf(plan) < sizeOf(planUpdate(query));
}

/** Whoever knows the tag could forge a call, a result or a role. */
function quotesTag({ update }: Plan, { fingerprints }: ThreadQuery, tag: string): boolean {
  const { transient = [], prefill = '' } = fingerprints.conversation;
  return (
    (prefill + JSON.stringify(update.changedTools)).includes(tag) ||
    mentions([...messagesOf(update, fingerprints.conversation), ...transient], tag)
  );
}

/** Whether the request is the next one of a conversation whose abandoned turn runs here, as after Esc and an edit. */
function isReplaced({ activity, memory, thread }: ThreadCandidate, query: ThreadQuery, chooser: Chooser): boolean {
  const isAbandoned = activity === 'unheard' || activity === 'orphaned' || activity === 'unsure';
  return isAbandoned && thread.route !== 'official' && isSameConversation(memory, query, chooser);
}

function isSameConversation(memory: ThreadMemory, query: ThreadQuery, { isCodingClient }: Chooser): boolean {
  if (!isCodingClient || query.aside || lastReplyOf(memory).state === 'aside') return false;
  const isKnown = query.session !== '' || memory.entries[0]?.hash !== EMPTY_HISTORY;
  return isKnown && memory.session === query.session && memory.system === query.fingerprints.system;
}

/** `misses` say why each live thread with a history does not fit, and `lost` why a deleted one that had it is gone. */
function likeliestCause(misses: WhyNew[], lost: WhyNew | undefined): WhyNew | undefined {
  // A thread of another model or effort may share the history, but the lost one is the thread that would have fitted.
  if (lost && !misses.includes('thread_busy')) return lost;
  return misses.find((why) => why !== 'history_changed') ?? misses[0];
}
