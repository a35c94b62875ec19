import type { Clock } from '../base/clock.js';
import { newId } from '../base/ids.js';
import { SECOND } from '../base/time.js';
import { type Conversation, mentions, type Reply } from '../conversation/conversation.js';
import type { Fingerprints, Prefix } from '../conversation/fingerprint.js';
import { newTag } from '../conversation/markers.js';
import type { Thread } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { WhyNew } from '../turns/books.js';
import { type Ledger, type LedgerRow, threadOf } from './ledger.js';
import type { OpenRequests, RequestIdentity, SentMessage } from './open-requests.js';

export interface HoldParts {
  store: Store;
  ledger: Ledger;
  openRequests: OpenRequests;
  clock: Clock;
}

/** One request's hold on a thread, from before its first message until its answer is delivered or given up. */
export class ThreadHold {
  /** Of the request's record. It outlives a restart, so the ids of calls are made from it. */
  id: string = newId();
  /** Undefined until a new thread has its id. */
  thread: Thread | undefined;
  tag: string = newTag();
  /** How many of the conversation's messages the thread had seen when it was claimed. */
  seen = 0;
  whyNew: WhyNew | undefined;

  #lastMessage: string | null = null;
  #lastTurnId: number | undefined;
  /** What the thread has seen with our reply, if it may go on from there. */
  #history: Omit<Prefix, 'messageCount'> | undefined;

  constructor(
    private readonly parts: HoldParts,
    private readonly identity: RequestIdentity,
    private readonly fingerprints: Fingerprints,
    private readonly idleSeconds: number,
  ) {}

  /**
   * Takes over the turn that an earlier process sent for this very request, and gives what it sent.
   * Failing that, it takes an idle thread that has seen exactly the start of the history, if there is one.
   */
  async acquire({ messages }: Conversation): Promise<SentMessage | undefined> {
    const { store, ledger, openRequests, clock } = this.parts;
    const { prefixes } = this.fingerprints;
    this.whyNew = !prefixes.length ? 'first_message' : this.idleSeconds ? 'no_matching_thread' : 'reuse_off';
    if (this.whyNew !== 'no_matching_thread' && !openRequests.findLeft(this.identity)) return undefined;

    const { left, row, prefix } = await store.write(() => {
      const left = openRequests.findLeft(this.identity);
      if (!left) return { left, ...ledger.claim(prefixes, clock.now() - this.idleSeconds * SECOND) };
      openRequests.takeOver(left.id);
      return { left, prefix: undefined, row: ledger.reclaim(left.threadId ?? '', left.sent.turnId, left.worker) };
    });
    if (row) this.#take(row, left?.sent.seen ?? prefix?.messageCount ?? 0);
    if (left) this.id = left.id;
    // Whoever knows the tag could forge a call, a result or a role.
    else if (row && mentions(messages.slice(this.seen), this.tag)) this.startOver('tag_in_message');
    return left?.sent;
  }

  mayRepeat(digest: string): boolean {
    return this.#lastMessage === null || this.#lastMessage === digest;
  }

  /** Records a new thread before its first message goes, and what is learned of it later. */
  follow(thread: Thread): void {
    const { store, ledger, openRequests } = this.parts;
    const [former, { id, tag }, turnId, digest] = [this.thread, this, this.#lastTurnId, this.#lastMessage];
    this.thread = thread;
    store.writeEventually(() => {
      if (former && former.id !== thread.id) ledger.retire(former.id, false);
      ledger.record(thread, tag);
      // The official route tells a thread's id only after its first message.
      if (turnId === undefined || former?.id === thread.id) return;
      ledger.noteMessage(thread.id, digest, turnId);
      openRequests.setThread(id, thread.id);
    });
  }

  /** Inside the write that books the turn. */
  noteSending(thread: Thread | undefined, sent: SentMessage): void {
    [this.#lastMessage, this.#lastTurnId] = [sent.trace.digests[0] ?? null, sent.turnId];
    this.parts.openRequests.save(this.id, this.identity, thread?.id, sent);
    if (thread) this.parts.ledger.noteMessage(thread.id, this.#lastMessage, sent.turnId);
  }

  /** Lets the thread go on from this reply, once the client has it. */
  goOnFrom(reply: Reply): void {
    if (this.idleSeconds && !mentions([reply], this.tag)) this.#history = this.fingerprints.after(reply);
  }

  /** After a complete answer. */
  release(delivered: boolean): void {
    const history = delivered ? this.#history : undefined;
    this.#letGo(delivered ? 'delivered' : 'dropped', (id, ledger) =>
      history ? ledger.makeIdle(id, history) : ledger.retire(id, false),
    );
  }

  /** After a turn that may have been billed, and gave no answer. */
  discard(ending: 'failed' | 'dropped', mayBeRunning: boolean): void {
    this.#letGo(ending, (id, ledger) => ledger.retire(id, mayBeRunning));
  }

  /** After a failure that cost nothing. A thread that we claimed is as good as before. */
  giveBack(): void {
    const [wasClaimed, turnId] = [this.seen > 0, this.#lastTurnId];
    this.#letGo('dropped', (id, ledger) => {
      if (!wasClaimed) return ledger.retire(id, false);
      // The message that was noted never got in, so the one before it is the thread's last again.
      if (turnId !== undefined) ledger.noteMessage(id, null, turnId);
      ledger.makeIdle(id);
    });
  }

  /** The next turn sends the whole history to a new thread. */
  startOver(why: WhyNew): void {
    if (why === 'credentials_changed') this.giveBack();
    else this.discard('dropped', false);
    Object.assign(this, { tag: newTag(), seen: 0, whyNew: why });
    [this.#lastMessage, this.#lastTurnId] = [null, undefined];
  }

  #take(row: LedgerRow, seen: number): void {
    Object.assign(this, { thread: threadOf(row), tag: row.tag, seen, whyNew: undefined });
    this.#lastMessage = row.last_message;
  }

  #letGo(ending: 'delivered' | 'failed' | 'dropped', change: (threadId: string, ledger: Ledger) => void): void {
    const { store, ledger, openRequests } = this.parts;
    const { id, thread } = this;
    this.thread = undefined;
    store.writeEventually(() => {
      if (ending === 'failed') openRequests.noteFailure(id);
      else openRequests.close(id, ending === 'delivered');
      if (thread) change(thread.id, ledger);
    });
  }
}
