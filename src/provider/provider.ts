import { pause } from '../base/clock.js';
import { BridgeError, shuttingDown } from '../base/errors.js';
import { digestOf, newId } from '../base/ids.js';
import { LIMITS } from '../base/limits.js';
import { pollFor, SECOND } from '../base/time.js';
import type { Attempt } from '../conversation/conversation.js';
import { Fingerprints } from '../conversation/fingerprint.js';
import { remainderAfter } from '../conversation/remainder.js';
import type { ThreadQuery } from '../conversation/thread-memory.js';
import { refuseIfTooLong } from '../conversation/tokens.js';
import { Answer } from './answer.js';
import { Completion, type CompletionDeps, type CompletionRequest } from './completion.js';
import { Format2Rows } from './format-2.js';
import type { OpenRequest } from './open-request.js';
import { RequestRegistry, type RequestRegistryDeps } from './request-registry.js';
import { type Candidate, decide, FAILURE_MS, type RequestRecord } from './retry-policy.js';
import { Subscription } from './subscription.js';
import { type CleanerDeps, ThreadCleaner } from './thread-cleaner.js';
import { type FinderDeps, type Running, ThreadFinder } from './thread-finder.js';
import { type LeaseDeps, ThreadLease } from './thread-lease.js';

/** How long a retry waits for another process that still has its turn. One that is exiting needs far less. */
const OTHER_PROCESS_MS = 30 * SECOND;

export interface ProviderRequest extends CompletionRequest {
  /** The caller is a coding client that we know, and so has one conversation at a time in a session. */
  isCodingClient?: boolean;
  sessionId?: string;
  idempotencyKey?: string;
  /** The requests that this one may be a retry of, newest first. */
  earlierAttempts?: Attempt[];
}

interface HashedAttempt extends Attempt {
  /** Of the whole request, which identifies a retry. */
  fingerprint: string;
  query: ThreadQuery;
}

export interface ProviderReply {
  subscription: Subscription;
  /** Settles when the provider no longer holds the request's content in memory. */
  released: Promise<void>;
}

type Deps = CompletionDeps & CleanerDeps & FinderDeps & LeaseDeps & RequestRegistryDeps;

/** An answer that the bridge gives by itself, for nothing. */
export function localReply(text: string): ProviderReply {
  const answer = new Answer(newId());
  answer.add({ type: 'start' });
  answer.add({ type: 'text', text });
  answer.add({ type: 'done', calls: [], tokens: { input: 0, output: 0 } });
  return { subscription: new Subscription(answer, () => {}), released: Promise.resolve() };
}

/** Answers conversations on threads of its own. A turn belongs to its request, and not to the connection that brought it. */
export class Provider {
  readonly cleaner: ThreadCleaner;
  readonly #requests: RequestRegistry;
  readonly #finder: ThreadFinder;
  readonly #format2: Format2Rows;
  readonly #running = new Map<ThreadLease, Running>();

  constructor(
    private readonly deps: Deps,
    private readonly settings: { threadIdleSeconds: number; recoverySeconds: number },
  ) {
    this.cleaner = new ThreadCleaner(deps, settings.threadIdleSeconds);
    this.#requests = new RequestRegistry(deps, () => this.cleaner.wake());
    this.#format2 = new Format2Rows(deps);
    const runningIn = (threadId: string): Running | undefined =>
      [...this.#running].find(([lease]) => lease.mayWrite && lease.thread?.id === threadId)?.[1];
    this.#finder = new ThreadFinder(deps, settings.threadIdleSeconds, runningIn);
  }

  async answer(given: ProviderRequest): Promise<ProviderReply> {
    const { model, conversation, earlierAttempts = [], sessionId = '', idempotencyKey } = given;
    const { clock, workers } = this.deps;
    refuseIfTooLong(conversation, model);
    const own = hashed(given, { conversation, received: '' });
    const attempts = [own, ...earlierAttempts.map((attempt) => hashed(given, attempt))];
    const first = attempts.at(-1) ?? own;
    const key = idempotencyKey && digestOf(idempotencyKey);
    const identity = { fingerprints: attempts.map(({ fingerprint }) => fingerprint), key };
    for (const { query, fingerprint } of this.#format2.mayExist ? attempts : [])
      await this.#format2.rehash(model, query, sessionId, fingerprint);

    const attemptOf = (record: RequestRecord): HashedAttempt =>
      attempts.find(({ fingerprint }) => fingerprint === record.fingerprint) ?? own;
    // A start that the client wrote itself is not that of an earlier answer, and so needs a turn of its own.
    const fits = ({ record }: Candidate): boolean =>
      record.keys.includes(key ?? '') || !this.#requests.get(record.id)?.answer.contradicts(attemptOf(record).received);

    for (const giveUpAt = clock.awake() + OTHER_PROCESS_MS; clock.awake() < giveUpAt; await pause(clock, 100)) {
      // Read first: if the computer has slept, that postpones the records' expiry.
      const now = clock.now();
      const decision = decide(identity, this.#requests.candidates(identity).filter(fits), now);
      if (decision.action === 'refuse') throw keyOfAnotherRequest();
      if (!('record' in decision)) return this.#start(newRecord(own.fingerprint, key, workers.self), given, own, first);
      const { action, record } = decision;
      if (action === 'wait') continue;
      if (action === 'fail') throw this.#sameFailure(record, key);
      const attempt = attemptOf(record);
      const joined = action === 'join' && this.#requests.get(record.id);
      const reply = joined
        ? { subscription: this.#subscribe(joined, attempt.received), released: Promise.resolve() }
        : this.#start(record, given, attempt, first);
      this.#requests.noteRetry(record.id, key);
      return reply;
    }
    throw new BridgeError(
      'too_many_turns',
      'Another process of this profile is still answering this very request.',
      'Wait for it to end.',
    );
  }

  /** Stops following the turns under way. They go on at Hyperagent, and their records stay for the next process. */
  async stop(): Promise<void> {
    this.#requests.stop();
    for (const { request } of this.#running.values()) request.abort(shuttingDown());
    await pollFor(SECOND, () => !this.#running.size);
  }

  /**
   * Sends a new record's turn, or recovers a stored record's. `attempt` is the request that the record stands for, and
   * `first` the client's first attempt at the same answer.
   */
  #start(record: RequestRecord, given: ProviderRequest, attempt: HashedAttempt, first: HashedAttempt): ProviderReply {
    const { conversation, query, received } = attempt;
    if (!record.turn && this.#running.size >= LIMITS.completionsAtOnce) {
      const reason = `${LIMITS.completionsAtOnce} completions are under way, which is the limit. Nothing was sent.`;
      throw new BridgeError('too_many_turns', reason, 'Wait for one to end.');
    }
    const request = this.#requests.register(record);
    const lease = new ThreadLease(this.deps, { ...query, beforeBrokenReply: first.query.fingerprints });
    // The reply as the client will have it: what it has received keeps its own spacing.
    const asReceived = (text: string): string => {
      const rest = remainderAfter(received, text);
      return rest === undefined ? text : first.received + rest;
    };
    const completion = new Completion(this.deps, {
      ...given,
      conversation,
      request,
      lease,
      received,
      historyWith: (reply) => first.query.fingerprints.after({ ...reply, text: asReceived(reply.text) }),
      recoveryMs: this.settings.recoverySeconds * SECOND,
    });
    const subscription = this.#subscribe(request, received);
    const ended = this.#complete(request, lease, completion, given);
    const replySoFar = (): string => (request.answer.text ? asReceived(request.answer.text) : first.received);
    this.#running.set(lease, { request, ended, replySoFar, abandon: () => this.#requests.abandon(request) });
    return { subscription, released: ended };
  }

  /** Never rejects: a failure goes into the answer. */
  async #complete(
    request: OpenRequest,
    lease: ThreadLease,
    completion: Completion,
    given: ProviderRequest,
  ): Promise<void> {
    const { record, answer, signal } = request;
    const { state } = record;
    try {
      if (record.turn) await lease.resume(record.threadId, record.turn.id);
      else await lease.take(await this.#finder.claim(lease.query, given.isCodingClient ?? false, signal));
      await completion.run();
    } catch (thrown) {
      answer.fail(BridgeError.from(thrown).withBilled(record.turn !== null));
    }
    this.#requests.end(request);
    const reply = this.#running.get(lease)?.replySoFar();
    if (reply && lease.thread && lease.mayWrite) this.#finder.undeliveredReplies.set(lease.thread.id, reply);
    else if (lease.thread) this.#finder.undeliveredReplies.delete(lease.thread.id);
    if (answer.failure && (await completion.cleanUp(answer.failure))) this.#requests.leaveForRetry(request, state);
    this.#running.delete(lease);
    this.cleaner.wake(answer.failure ? 0 : 200);
  }

  #subscribe(request: OpenRequest, received: string): Subscription {
    const { store, providerThreads } = this.deps;
    return this.#requests.subscribe(request, received, ({ threadId, turn }) => {
      if (!threadId || !turn) return;
      this.#finder.undeliveredReplies.delete(threadId);
      store.defer(() => providerThreads.markDelivered(threadId, turn.id));
    });
  }

  #sameFailure({ id, failure, endedAt, keys }: RequestRecord, key: string | undefined): BridgeError {
    const { code = 'turn_failed', reason = '' } = failure ?? {};
    const seconds = Math.ceil(((endedAt ?? 0) + FAILURE_MS - this.deps.clock.now()) / SECOND);
    const when = [seconds > 0 && `in ${seconds} s`, key && keys.includes(key) && 'under another Idempotency-Key'];
    const nextStep = `This request has just failed and was billed, so it was not sent again. It may be sent anew ${when.filter(Boolean).join(', ')}.`;
    // Hyperagent's own words may echo the prompt, so they are kept in memory only.
    return new BridgeError(code, reason, nextStep, {
      quote: this.#requests.get(id)?.answer.failure?.quote,
      billed: true,
    });
  }
}

function hashed({ model, intent, sessionId = '' }: ProviderRequest, attempt: Attempt): HashedAttempt {
  const { isSubagent } = intent;
  const session = sessionId.trim() || isSubagent ? digestOf(`${sessionId} ${isSubagent}`) : '';
  const fingerprints = new Fingerprints(attempt.conversation);
  const { alias, modelId, effort } = model;
  const fingerprint = fingerprints.ofRequest([alias, effort, sessionId]);
  return { ...attempt, fingerprint, query: { ...intent, fingerprints, model: modelId, effort, session } };
}

function newRecord(fingerprint: string, key: string | undefined, worker: string): RequestRecord {
  const unsent = { state: 'running', threadId: null, turn: null, failure: null, endedAt: null } as const;
  return { id: newId(), fingerprint, keys: key ? [key] : [], worker, ...unsent };
}

function keyOfAnotherRequest(): BridgeError {
  const reason = 'This Idempotency-Key came with another request in the last 10 minutes.';
  return new BridgeError('bad_request', reason, 'Use a new key for each request; nothing was sent.');
}
