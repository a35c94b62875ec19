import type { Model } from '../base/models.js';
import { SECOND } from '../base/time.js';
import { type Conversation, mentions, type Reply } from '../conversation/conversation.js';
import { Fingerprints } from '../conversation/fingerprint.js';
import { newTag } from '../conversation/markers.js';
import type { Thread } from '../hyperagent/upstream.js';
import type { Ledger } from './ledger.js';

/** One completion's hold on a thread: an idle one that has seen exactly the start of its history, or a new one. */
export class Lease {
  /** Undefined until a new thread has its id. */
  thread: Thread | undefined;
  tag: string = newTag();
  /** How many of the conversation's messages the thread had seen when it was claimed. */
  seen = 0;

  readonly #fingerprints: Fingerprints | undefined;
  #claimedAs: string | undefined;

  constructor(
    private readonly ledger: Ledger,
    model: Model,
    conversation: Conversation,
    idleSeconds: number,
  ) {
    if (!idleSeconds) return;
    this.#fingerprints = new Fingerprints(model.alias, conversation);
    const claimed = ledger.claim(this.#fingerprints.prefixes, Date.now() - idleSeconds * SECOND);
    if (!claimed) return;
    // Whoever knows the tag could forge a call, a result or a role.
    if (mentions(conversation.messages.slice(claimed.messageCount), claimed.tag)) {
      ledger.retire(claimed.thread, false);
      return;
    }
    this.thread = claimed.thread;
    this.tag = claimed.tag;
    this.seen = claimed.messageCount;
    this.#claimedAs = claimed.fingerprint;
  }

  /** Records a new thread before its first message goes. */
  follow(thread: Thread): void {
    if (thread.id !== this.thread?.id) {
      this.retire(false);
      this.ledger.addBusy(thread, this.tag);
    }
    this.thread = thread;
  }

  /** Keeps the thread for the request that will carry this reply back. */
  keep(reply: Reply): void {
    if (!this.thread || !this.#fingerprints || mentions([reply], this.tag)) this.retire(false);
    else this.ledger.makeIdle(this.thread, this.#fingerprints.after(reply));
    this.thread = undefined;
  }

  /** Lets go of a thread that took no message. One that we claimed is as good as before. */
  giveBack(): void {
    if (this.thread && this.#claimedAs) this.ledger.makeIdle(this.thread, this.#claimedAs);
    else this.retire(false);
    this.thread = undefined;
  }

  retire(mayBeRunning: boolean): void {
    if (this.thread) this.ledger.retire(this.thread, mayBeRunning);
    this.thread = undefined;
  }

  /** After letting go: the next turn sends the whole history to a new thread. */
  startOver(): void {
    this.tag = newTag();
    this.seen = 0;
    this.#claimedAs = undefined;
  }
}
