import { newTag } from '../conversation/markers.js';
import type { ThreadMemory } from '../conversation/thread-memory.js';
import type { ThreadQuery } from '../conversation/thread-query.js';
import { type Plan, planUpdate } from '../conversation/thread-update.js';
import type { Thread } from '../hyperagent/upstream.js';
import type { WhyNew } from '../turns/books.js';

/** A thread that the provider made. */
export interface ProviderThread {
  thread: Thread;
  tag: string;
  /** A thread is busy in one request, idle until its conversation goes on, or retired until its deletion succeeds. */
  state: 'busy' | 'idle' | 'retired';
  worker: string;
  usedAt: number;
  /** Undefined until its first message is booked. */
  memory?: ThreadMemory;
  /** The request whose message it had last. */
  requestId?: string;
}

/** One request's use of a thread. */
export interface Lease extends Plan {
  /** Undefined until a new thread has its id. */
  thread: Thread | undefined;
  tag: string;
  /** Left out if the thread has had a turn before. */
  whyNew?: WhyNew;
  /** The thread as it was when the request claimed it. */
  claimed?: ProviderThread;
  /** The digest of the thread's last message, if its turn ended normally. */
  previousDigest?: string;
  /** The thread has later turns, is in use or is retired. We then only read an earlier answer from it. */
  isBorrowed?: boolean;
}

export function newLease(query: ThreadQuery, whyNew?: WhyNew): Lease {
  return { ...planUpdate(query), thread: undefined, tag: newTag(), whyNew };
}
