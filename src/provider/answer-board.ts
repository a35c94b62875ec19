import type { Clock } from '../base/clock.js';
import type { BridgeError } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { SECOND } from '../base/time.js';
import type { Answer } from './answer.js';
import { Listener } from './listener.js';
import { FAILURE_MS, KEEP_MS, keyOfAnotherRequest, type RequestIdentity } from './open-requests.js';

/** How long a turn goes on with nobody listening. */
const UNHEARD_MS = 10 * SECOND;

/** The work behind an answer. */
export interface Work {
  readonly isBilled: boolean;
  interrupt(): void;
  joined(): void;
  /** Called once, after a complete answer: when somebody has it, or when nobody will. */
  settle(delivered: boolean): void;
}

interface Post {
  request: string;
  keys: string[];
  answer: Answer;
  work: Work;
  listeners: number;
  isSettled: boolean;
  endedAt: number;
  cancelTimer(): void;
}

/** The answers under way or lately ended, by the request that they answer. It decides what a repeated request gets. */
export class AnswerBoard {
  readonly #byRequest = new Map<string, Set<Post>>();
  readonly #byKey = new Map<string, Post>();
  /** Those that have ended and are remembered, oldest first. */
  readonly #kept = new Set<Post>();
  #keptChars = 0;

  constructor(private readonly clock: Clock) {}

  /** A place in the answer to an earlier, equal request, or undefined if this one is due a turn of its own. */
  join({ request, idempotencyKey }: RequestIdentity, heard?: string): Listener | undefined {
    const keyed = idempotencyKey === undefined ? undefined : this.#byKey.get(idempotencyKey);
    if (keyed && keyed.request !== request) throw keyOfAnotherRequest();
    const posts = [...(this.#byRequest.get(request) ?? [])];
    const post =
      keyed ??
      posts.find(({ answer, listeners, isSettled }) => !answer.failure && !listeners && !isSettled) ??
      posts.find(({ answer, endedAt }) => answer.failure && this.clock.now() < endedAt + FAILURE_MS);
    if (!post) return undefined;
    post.work.joined();
    if (post.answer.failure) throw this.#sameFailure(post, post.answer.failure, keyed !== undefined);
    if (!keyed) this.#addKey(post, idempotencyKey);
    return this.#listen(post, heard);
  }

  /** Puts up a new answer, and gives its first listener. `ended` settles when the answer has. */
  post(
    { request, idempotencyKey }: RequestIdentity,
    answer: Answer,
    work: Work,
    ended: Promise<void>,
    heard?: string,
  ): Listener {
    const post: Post = {
      request,
      keys: [],
      answer,
      work,
      listeners: 0,
      isSettled: false,
      endedAt: 0,
      cancelTimer() {},
    };
    this.#byRequest.set(request, (this.#byRequest.get(request) ?? new Set<Post>()).add(post));
    this.#addKey(post, idempotencyKey);
    void ended.then(() => this.#keep(post));
    return this.#listen(post, heard);
  }

  #addKey(post: Post, key: string | undefined): void {
    if (key === undefined) return;
    post.keys.push(key);
    this.#byKey.set(key, post);
  }

  #listen(post: Post, heard: string | undefined): Listener {
    post.listeners++;
    if (post.answer.state === 'running') post.cancelTimer();
    return new Listener(post.answer, (delivered) => this.#noteLeaving(post, delivered), heard);
  }

  #noteLeaving(post: Post, delivered: boolean): void {
    const { answer, work } = post;
    post.listeners--;
    if (answer.state === 'complete' && delivered) {
      this.#settle(post, true);
      if (!post.keys.length) this.#remove(post);
    }
    if (answer.state !== 'running' || post.listeners) return;
    const giveUp = (): void => {
      if (answer.state !== 'running') return;
      this.#remove(post);
      work.interrupt();
    };
    // A message that has not left yet need not be paid for at all.
    if (work.isBilled) post.cancelTimer = this.clock.after(UNHEARD_MS, giveUp);
    else giveUp();
  }

  #keep(post: Post): void {
    const { answer, keys } = post;
    const isListed = this.#byRequest.get(post.request)?.has(post);
    if (!isListed || (answer.failure && !answer.failure.billed)) {
      this.#remove(post);
      return;
    }
    post.cancelTimer();
    post.endedAt = this.clock.now();
    post.cancelTimer = this.clock.after(answer.failure && !keys.length ? FAILURE_MS : KEEP_MS, () =>
      this.#remove(post),
    );
    this.#kept.add(post);
    this.#keptChars += answer.chars;
    // What somebody already has goes first.
    for (const spareUnheard of [true, false]) {
      for (const old of this.#kept) {
        if (this.#kept.size <= LIMITS.keptAnswers && this.#keptChars <= LIMITS.keptAnswerChars) return;
        if (!old.listeners && (old.isSettled || !spareUnheard)) this.#remove(old);
      }
    }
  }

  #remove(post: Post): void {
    post.cancelTimer();
    if (post.answer.state === 'complete') this.#settle(post, false);
    if (this.#kept.delete(post)) this.#keptChars -= post.answer.chars;
    for (const key of post.keys.splice(0)) this.#byKey.delete(key);
    const posts = this.#byRequest.get(post.request);
    posts?.delete(post);
    if (!posts?.size) this.#byRequest.delete(post.request);
  }

  #settle(post: Post, delivered: boolean): void {
    if (!post.isSettled) post.work.settle(delivered);
    post.isSettled = true;
  }

  #sameFailure({ endedAt }: Post, failure: BridgeError, byKey: boolean): BridgeError {
    const seconds = Math.ceil((endedAt + FAILURE_MS - this.clock.now()) / SECOND);
    const when = byKey ? 'under another Idempotency-Key' : `in ${seconds} s`;
    return failure.withNextStep(
      `This request has just failed and was billed, so it was not sent again. It may be sent anew ${when}.`,
    );
  }
}
