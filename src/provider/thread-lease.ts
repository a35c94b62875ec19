import { BridgeError } from '../base/errors.js';
import { SECOND } from '../base/time.js';
import { mentions } from '../conversation/conversation.js';
import { newTag } from '../conversation/markers.js';
import { planUpdate, type ThreadMemory, type ThreadQuery, type ThreadUpdate } from '../conversation/thread-memory.js';
import { isLockedOut, isTransient } from '../hyperagent/failures.js';
import type { Thread, Upstream } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import type { WhyNew } from '../turns/books.js';
import { NO_WORKER, type ProviderThread, type ProviderThreads, type ThreadToSave } from './provider-threads.js';
import type { Reuse } from './thread-finder.js';

export interface LeaseDeps {
  store: Store;
  providerThreads: ProviderThreads;
  workers: Workers;
  upstream: Upstream;
}

/**
 * One request's use of a thread, from before its first message until its last turn has ended. It stores each change.
 */
export class ThreadLease {
  /** Undefined until a new thread has its id. */
  thread: Thread | undefined;
  tag: string = newTag();
  whyNew: WhyNew | undefined;
  /** The digest of the thread's last message, if its turn ended normally. */
  previousDigest: string | undefined;
  /** False if the thread has later turns, is in use or is retired. We then only read an earlier answer from it. */
  mayWrite = true;

  /** What is sent, and what the thread will then have seen. */
  #plan: { update: ThreadUpdate; memory: ThreadMemory } | undefined;
  /** The thread as it was when we claimed it. */
  #claimed: ProviderThread | undefined;
  #lastMessage: Pick<ProviderThread, 'lastDigest' | 'lastTurnId'> | undefined;

  constructor(
    private readonly deps: LeaseDeps,
    readonly query: ThreadQuery,
  ) {}

  get update(): ThreadUpdate {
    return this.#planned().update;
  }

  /** Goes on in the thread that was claimed for this request, unless there is none or it turns out to be unfit. */
  async take(found: Reuse | WhyNew): Promise<void> {
    if (typeof found === 'string') {
      this.whyNew = found;
      return;
    }
    const { entry, continuation, compactions, isOrphaned } = found;
    const { thread, tag, memory } = entry;
    this.thread = thread;
    this.tag = tag;
    this.#plan = planUpdate(this.query, { memory, continuation, compactions });
    this.#claimed = entry;
    this.previousDigest = memory.fingerprint ? entry.lastDigest : undefined;
    const refusal = isOrphaned && (await this.deps.upstream.interrupt(thread).then(() => undefined, BridgeError.from));
    if (refusal) {
      // The same fault may stop the new thread too, so this one is kept for the client's next try.
      if (isTransient(refusal) || isLockedOut(refusal)) this.disown();
      else this.retire(undefined, true);
      return this.startOver('thread_busy');
    }
    // Whoever knows the tag could forge a call, a result or a role.
    const { transient = [], prefill = '' } = this.query.fingerprints.conversation;
    const newText = prefill + JSON.stringify(this.update.changedTools);
    if (!newText.includes(tag) && !mentions([...this.update.messages, ...transient], tag)) return;
    this.retire();
    this.startOver('tag_in_message');
  }

  /** Takes the thread of a turn that was sent earlier, for reading its answer. A faulty database does not prevent that. */
  async resume(threadId: string | null, turnId: number): Promise<void> {
    const { store, providerThreads, workers } = this.deps;
    const take = (): void => {
      const entry = threadId === null ? undefined : providerThreads.get(threadId);
      const isFree = entry?.state === 'idle' || (entry?.state === 'busy' && !workers.isAlive(entry.worker));
      this.mayWrite = isFree && entry.lastTurnId === turnId;
      if (!entry) return;
      this.thread = entry.thread;
      this.tag = entry.tag;
      this.previousDigest = entry.lastDigest;
      if (entry.memory) this.#planned().memory = entry.memory;
      this.#lastMessage = { lastDigest: entry.lastDigest, lastTurnId: turnId };
    };
    try {
      await store.write(() => {
        take();
        this.#write('busy');
      }, SECOND);
    } catch {
      take();
      store.defer(() => this.#write('busy'));
    }
  }

  /** Records a new thread as soon as it has an id, and what is learned of it later. */
  setThread(thread: Thread): void {
    const { store, providerThreads } = this.deps;
    const former = this.thread;
    this.thread = thread;
    const save = (): void => {
      // The other route has taken over.
      if (former && former.id !== thread.id) providerThreads.retire(former.id);
      if (this.thread === thread) this.#write('busy');
      else if (!providerThreads.get(thread.id)) providerThreads.save({ thread, tag: this.tag }, 'busy');
    };
    // A new thread that a crash kept out of the database would never be deleted.
    if (former?.id === thread.id) store.defer(save);
    else void store.writeEventually(save);
  }

  /** Records the message as sent. Call it in the transaction that books the turn. */
  recordMessage(lastTurnId: number, lastDigest: string | undefined, lacksFiles = false): void {
    if (lacksFiles) this.#planned().memory.mayLackFiles = true;
    this.#lastMessage = { lastDigest, lastTurnId };
    this.previousDigest = lastDigest;
    this.#write('busy');
  }

  /** Leaves the thread for its conversation's next request. `fingerprint` is the history with our reply, if there is one. */
  release(fingerprint: string | null): void {
    this.#planned().memory.fingerprint = fingerprint;
    this.deps.store.defer(() => this.#write('idle'));
  }

  /** Has the thread deleted. `why` is what the books will say when its history is sent again. */
  retire(why?: WhyNew, mayBeRunning = false): void {
    const { store, providerThreads } = this.deps;
    const entry = this.#entry();
    if (!entry) return;
    const { base } = this.#planned().memory;
    void store.writeEventually(() => {
      providerThreads.save(entry, 'busy');
      providerThreads.retire(entry.thread.id, mayBeRunning);
      if (why) providerThreads.noteLost(base, why);
    });
  }

  /** Leaves a thread whose turn may still run. Any request may take it over, as after a crash. */
  disown(): void {
    const { store, providerThreads } = this.deps;
    const entry = this.#entry();
    if (entry) void store.writeEventually(() => providerThreads.save(entry, 'busy', NO_WORKER));
  }

  /** After a failure that cost nothing, a thread that we claimed is as good as before. */
  restore(): void {
    const claimed = this.#claimed;
    if (claimed) void this.deps.store.writeEventually(() => this.deps.providerThreads.save(claimed, 'idle'));
    else this.retire();
  }

  /** The next turn sends the whole history to a new thread. Retire, restore or disown the old one first. */
  startOver(why: WhyNew): void {
    this.whyNew = why;
    this.tag = newTag();
    this.thread = undefined;
    this.previousDigest = undefined;
    this.#plan = undefined;
    this.#claimed = undefined;
    this.#lastMessage = undefined;
  }

  /** Unless a thread has been claimed, the plan is for a new one. */
  #planned(): ReturnType<typeof planUpdate> {
    this.#plan ??= planUpdate(this.query);
    return this.#plan;
  }

  #entry(): ThreadToSave | undefined {
    const { thread, tag } = this;
    if (!thread || !this.mayWrite) return undefined;
    return this.#lastMessage
      ? { thread, tag, memory: this.#planned().memory, ...this.#lastMessage }
      : (this.#claimed ?? { thread, tag });
  }

  #write(state: 'busy' | 'idle'): void {
    const entry = this.#entry();
    if (entry) this.deps.providerThreads.save(entry, state);
  }
}
