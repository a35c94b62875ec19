import { LRUCache } from 'lru-cache';
import type { Clock } from '../base/clock.js';
import { LIMITS } from '../base/limits.js';
import { SECOND, untilAborted, within } from '../base/time.js';
import { EMPTY_HISTORY } from '../conversation/fingerprint.js';
import { lastReplyOf } from '../conversation/thread-memory.js';
import { historiesOf, type ThreadQuery } from '../conversation/thread-query.js';
import { isLockedOut, isTransient } from '../hyperagent/failures.js';
import type { Upstream } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import type { Books, SentTurn } from '../turns/books.js';
import type { UsageReadings } from '../turns/usage-readings.js';
import { type Activity, type Choice, chooseThread, type ThreadCandidate } from './choose-thread.js';
import { type Lease, newLease, type ProviderThread } from './lease.js';
import type { ProviderThreads } from './provider-threads.js';
import type { Request } from './request.js';
import type { RequestRecords } from './request-records.js';

/** A retry may join the turn that we wait for, and so change the choice. */
const CHOOSE_AGAIN_MS = 250;

export interface ClaimDeps {
  store: Store;
  providerThreads: ProviderThreads;
  requestRecords: RequestRecords;
  books: Books;
  readings: UsageReadings;
  workers: Workers;
  upstream: Upstream;
  clock: Clock;
}

/** Gets a request its thread: it gathers the facts for `chooseThread`, and carries out what that says. */
export class ThreadClaims {
  /** The last reply of each thread, which shows whether a part that a client has is the start of it. */
  readonly #replies = new LRUCache<string, string>({
    maxSize: LIMITS.lastReplyChars,
    sizeCalculation: (text) => text.length + 1000,
  });

  constructor(
    private readonly deps: ClaimDeps,
    private readonly idleSeconds: number,
    private readonly requestIn: (threadId: string) => Request | undefined,
  ) {}

  async claim(query: ThreadQuery, isCodingClient: boolean, signal: AbortSignal): Promise<Lease> {
    const { store, providerThreads, clock } = this.deps;
    const histories = historiesOf(query);
    const threads = (): ProviderThread[] => providerThreads.candidates(histories, query.wasInterrupted);
    // Most first messages need no write here.
    if (histories[0] === EMPTY_HISTORY && !threads().length) return newLease(query, 'first_message');
    const chooser = { isCodingClient, whyLost: (history: string) => providerThreads.whyLost(history) };
    for (;;) {
      const choice = await store.write(() => this.#carryOut(chooseThread(query, this.#describe(threads()), chooser)));
      if (choice.action === 'use') return this.#take(query, choice);
      if (choice.action === 'new')
        return newLease(query, this.idleSeconds || choice.why === 'first_message' ? choice.why : 'reuse_off');
      const ended = Promise.resolve(this.requestIn(choice.candidate.thread.id)?.ended);
      await untilAborted(within(CHOOSE_AGAIN_MS, ended, clock), signal);
    }
  }

  /** The thread of a turn that was sent earlier, for reading its answer. A faulty database does not prevent that. */
  async resume(query: ThreadQuery, { threadId, owner, locator }: SentTurn): Promise<Lease> {
    const { store, providerThreads, workers } = this.deps;
    const find = (): Lease => {
      const found = threadId === null ? undefined : providerThreads.get(threadId);
      if (!found) return { ...newLease(query), isBorrowed: true };
      const { thread, tag, state, worker, requestId, memory } = found;
      const isFree = state === 'idle' || (state === 'busy' && !workers.isAlive(worker));
      const isBorrowed = !isFree || requestId !== owner || !memory;
      return {
        ...newLease(query),
        ...(memory && { memory }),
        thread,
        tag,
        previousDigest: locator.digests[0],
        isBorrowed,
      };
    };
    const occupy = (lease: Lease): Lease => {
      if (lease.thread && !lease.isBorrowed) providerThreads.occupy(lease.thread.id);
      return lease;
    };
    return store
      .write(() => occupy(find()), SECOND)
      .catch(() => {
        const lease = find();
        store.defer(() => occupy(lease));
        return lease;
      });
  }

  /** Call it when a request is done with its thread. */
  noteReply({ thread, isBorrowed }: Lease, text: string): void {
    if (thread && !isBorrowed) this.#replies.set(thread.id, text || undefined);
  }

  #describe(threads: ProviderThread[]): ThreadCandidate[] {
    return threads.flatMap(({ memory, ...found }) => {
      const { id } = found.thread;
      const request = found.state === 'busy' ? this.requestIn(id) : undefined;
      const replyText = request ? request.replyText() || undefined : this.#replies.get(id);
      const activity = request?.activity ?? this.#activityOf(found);
      return memory
        ? { ...found, memory, activity, replyText, compactions: this.deps.readings.compactionsOf(id) ?? 0 }
        : [];
    });
  }

  #activityOf({ thread, state, usedAt, worker, requestId }: ProviderThread): Activity {
    const { workers, books, clock } = this.deps;
    if (state === 'idle') return usedAt <= clock.now() - this.idleSeconds * SECOND ? 'expired' : 'idle';
    if (workers.isAlive(worker)) return 'elsewhere';
    // A process can die between booking a message and sending it.
    const last = books.lastIn(thread.id);
    return last?.wasAccepted && last.owner === requestId ? 'orphaned' : 'unsure';
  }

  /** Call it inside `store.write`. */
  #carryOut(choice: Choice): Choice {
    const { providerThreads, requestRecords } = this.deps;
    for (const { thread, activity, requestId } of choice.stop) {
      if (activity === 'unheard') this.requestIn(thread.id)?.abandon();
      else {
        if (activity !== 'idle') requestRecords.dropIfRunning(requestId);
        providerThreads.retire(thread.id, activity !== 'idle');
      }
    }
    if (choice.action !== 'use') return choice;
    if (choice.candidate.activity === 'orphaned') requestRecords.dropIfRunning(choice.candidate.requestId);
    providerThreads.occupy(choice.candidate.thread.id);
    return choice;
  }

  /** An orphaned thread's turn has to be stopped first. */
  async #take(query: ThreadQuery, { candidate, plan }: Extract<Choice, { action: 'use' }>): Promise<Lease> {
    const { store, providerThreads, books, upstream } = this.deps;
    const { thread, tag, memory, activity } = candidate;
    const locator = books.lastIn(thread.id)?.locator;
    const previousDigest = lastReplyOf(memory).hash ? locator?.digests[0] : undefined;
    const lease = { ...plan, thread, tag, claimed: candidate, previousDigest };
    if (activity !== 'orphaned') return lease;

    const isForeign = locator && (await upstream.isTakenOver(thread, locator).catch(() => false));
    const interruption = isForeign ? undefined : await upstream.interrupt(thread);
    if (interruption?.result === 'over') return lease;
    // The same fault may stop the new thread too, so this one is then kept for the client's next try.
    const mayPass =
      interruption && 'error' in interruption && (isTransient(interruption.error) || isLockedOut(interruption.error));
    void store.writeEventually(() => providerThreads.leave(lease, undefined, mayPass ? 'orphaned' : 'stopping'));
    return newLease(query, 'thread_busy');
  }
}
