import { LRUCache } from 'lru-cache';
import { type Clock, pause } from '../base/clock.js';
import { LIMITS } from '../base/limits.js';
import { SECOND, untilAborted } from '../base/time.js';
import { EMPTY_HISTORY } from '../conversation/fingerprint.js';
import {
  type Continuation,
  findContinuation,
  type ThreadMemory,
  type ThreadQuery,
} from '../conversation/thread-memory.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import type { Books, WhyNew } from '../turns/books.js';
import type { UsageReadings } from '../turns/usage-readings.js';
import type { OpenRequest } from './open-request.js';
import type { ProviderThread, ProviderThreads } from './provider-threads.js';
import type { RequestRecords } from './request-records.js';

export interface FinderDeps {
  store: Store;
  providerThreads: ProviderThreads;
  requestRecords: RequestRecords;
  books: Books;
  readings: UsageReadings;
  workers: Workers;
  clock: Clock;
}

/** A completion that is under way in this process. */
export interface Running {
  request: OpenRequest;
  ended: Promise<void>;
  /** Empty if it is not known, as while the answer is being recovered. */
  replySoFar(): string;
  abandon(): void;
}

export interface Reuse {
  entry: ProviderThread & { memory: ThreadMemory };
  continuation: Continuation;
  compactions: number;
  /** The thread's process died in mid-turn, so that turn may still run. */
  isOrphaned: boolean;
}

/** A thread that is now ours, one to wait for, or why a new one is needed. */
type Choice = Reuse | { entry: ProviderThread; waitFor: Promise<void> } | WhyNew;

/** Finds the thread in which a request goes on, and stops the abandoned turn that the request replaces. */
export class ThreadFinder {
  /** Replies not known to be delivered, by thread id. They show whether a client's partial reply is a prefix of ours. */
  readonly undeliveredReplies = new LRUCache<string, string>({
    maxSize: LIMITS.replyChars,
    sizeCalculation: (text) => text.length + 1000,
  });

  constructor(
    private readonly deps: FinderDeps,
    private readonly idleSeconds: number,
    private readonly runningIn: (threadId: string) => Running | undefined,
  ) {}

  /** Claims a thread, or says why a new one is needed. `isCodingClient` lets a request with no session id replace a turn. */
  async claim(query: ThreadQuery, isCodingClient: boolean, signal: AbortSignal): Promise<Reuse | WhyNew> {
    const { store, providerThreads } = this.deps;
    const histories = query.fingerprints.prefixes.map(({ fingerprint }) => fingerprint);
    const candidates = (): ProviderThread[] => providerThreads.candidates(histories, query.wasInterrupted);
    const isFirst = histories[0] === EMPTY_HISTORY;
    if (isFirst && !candidates().length) return 'first_message';
    for (;;) {
      const found = await store.write(() => {
        const entries = candidates();
        const choice = this.#choose(entries, query);
        const chosenId = typeof choice === 'string' ? undefined : choice.entry.thread.id;
        for (const entry of entries) {
          if (entry.thread.id !== chosenId && isReplacedBy(entry, query, isCodingClient)) this.#stopIfAbandoned(entry);
        }
        return choice;
      });
      if (typeof found === 'string' && isFirst) return 'first_message';
      if (typeof found === 'string') return this.idleSeconds ? found : 'reuse_off';
      if (!('waitFor' in found)) return found;
      await untilAborted(found.waitFor, signal);
    }
  }

  /** Call it inside `store.write`. It takes the fitting thread with the longest history. */
  #choose(entries: ProviderThread[], query: ThreadQuery): Choice {
    let whyNew: WhyNew | undefined;
    for (const { fingerprint: history } of query.fingerprints.prefixes) {
      const misses: WhyNew[] = [];
      for (const entry of entries) {
        const { memory } = entry;
        if (!memory || (memory.fingerprint !== history && memory.base !== history)) continue;
        const choice = this.#tryToClaim({ ...entry, memory }, query);
        if (typeof choice !== 'string') return choice;
        misses.push(choice);
      }
      // What is known of a shorter history explains an earlier new thread, and not this one.
      whyNew ??= likeliestCause(misses, this.deps.providerThreads.whyLost(history));
    }
    return whyNew ?? 'history_changed';
  }

  #tryToClaim(entry: Reuse['entry'], query: ThreadQuery): Choice {
    const { providerThreads, requestRecords, readings, clock } = this.deps;
    const { memory, thread, state, usedAt } = entry;
    const running = this.runningIn(thread.id);
    const lastReply = running ? running.replySoFar() || undefined : this.undeliveredReplies.get(thread.id);
    const continuation = findContinuation(memory, query, lastReply);
    if (typeof continuation === 'string') return continuation;
    if (state === 'idle' && usedAt <= clock.now() - this.idleSeconds * SECOND) return 'thread_expired';

    // A side question does not replace a turn that has only lost its connection, since a retry may still come for that.
    const sparesTurn = query.isSideQuestion && !query.wasInterrupted && state === 'busy' && memory.note !== 'aside';
    if (sparesTurn && running?.request.clientLeftAt !== undefined) return { entry, waitFor: pause(clock, 250) };
    const isOrphaned = !sparesTurn && this.#isOrphaned(entry);
    const isFree = state === 'idle' || (isOrphaned && this.#hasLastMessage(entry));
    if (!isFree)
      return running && this.#willEndSoon(running, memory) ? { entry, waitFor: running.ended } : 'thread_busy';
    if (isOrphaned) requestRecords.deleteRunningIn(thread.id);
    providerThreads.save(entry, 'busy');
    return { entry, continuation, compactions: readings.compactionsOf(thread.id), isOrphaned };
  }

  /** Whether a busy thread is worth waiting for. If the client of its turn has gone, that turn is aborted first. */
  #willEndSoon({ request, abandon }: Running, { note }: ThreadMemory): boolean {
    if (request.clientLeftAt !== undefined) abandon();
    return note === 'aside' || request.signal.aborted || request.answer.state !== 'running';
  }

  #stopIfAbandoned(entry: ProviderThread): void {
    const { providerThreads, requestRecords } = this.deps;
    const running = this.runningIn(entry.thread.id);
    if (running?.request.clientLeftAt !== undefined) running.abandon();
    if (!this.#isOrphaned(entry)) return;
    requestRecords.deleteRunningIn(entry.thread.id);
    providerThreads.retire(entry.thread.id, true);
  }

  #isOrphaned({ state, worker }: ProviderThread): boolean {
    return state === 'busy' && !this.deps.workers.isAlive(worker);
  }

  /** A process can die between booking a message and sending it. */
  #hasLastMessage({ lastTurnId }: ProviderThread): boolean {
    return lastTurnId !== undefined && this.deps.books.wasAccepted(lastTurnId);
  }
}

/** `misses` say why each live thread with a history does not fit, and `lost` why a deleted one that had it is gone. */
function likeliestCause(misses: WhyNew[], lost: WhyNew | undefined): WhyNew | undefined {
  // A thread of another model or effort may share the history, but the lost one is the thread that would have fitted.
  if (lost && !misses.includes('thread_busy')) return lost;
  return misses.find((why) => why !== 'history_changed') ?? misses[0];
}

/** Whether the request is the next one of the conversation whose turn runs in this thread, as after Esc and an edit. */
function isReplacedBy({ state, memory, thread }: ProviderThread, query: ThreadQuery, isCodingClient: boolean): boolean {
  if (state !== 'busy' || thread.route === 'official' || query.isAside || memory?.session !== query.session)
    return false;
  // A program may send several requests on one history, and none of them replaces another.
  const isOneConversation = isCodingClient && (query.session !== '' || memory.base !== EMPTY_HISTORY);
  return isOneConversation && memory.system === query.fingerprints.system;
}
