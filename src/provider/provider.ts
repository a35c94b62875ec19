import { pause } from '../base/clock.js';
import { BridgeError, shuttingDown } from '../base/errors.js';
import { digestOf, newId } from '../base/ids.js';
import { LIMITS } from '../base/limits.js';
import { pollFor, SECOND } from '../base/time.js';
import type { AnswerEnd, Attempt } from '../conversation/conversation.js';
import { type ThreadQuery, threadQuery } from '../conversation/thread-query.js';
import { refuseIfTooLong } from '../conversation/tokens.js';
import type { SentTurn, WhyNew } from '../turns/books.js';
import { Answer } from './answer.js';
import { Completion, type CompletionDeps, type CompletionRequest } from './completion.js';
import type { Request } from './request.js';
import { type RegistryDeps, RequestRegistry } from './request-registry.js';
import { type Candidate, decide, FAILURE_MS, type RequestRecord } from './retry-policy.js';
import { Subscription } from './subscription.js';
import { type ClaimDeps, ThreadClaims } from './thread-claims.js';
import { type CleanerDeps, ThreadCleaner } from './thread-cleaner.js';

/** How long a retry waits for another process that still has its turn, or for an interrupt. Either needs far less. */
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

type Deps = CompletionDeps & CleanerDeps & ClaimDeps & RegistryDeps;

/** An answer that the bridge gives by itself, for nothing. */
export function localReply(
  text: string,
  end: Pick<AnswerEnd, 'calls' | 'tokens'> = { calls: [], tokens: { input: 0, output: 0 } },
): ProviderReply {
  const answer = new Answer(newId());
  answer.add({ type: 'start' });
  if (text) answer.add({ type: 'text', text });
  answer.add({ type: 'done', ...end });
  return { subscription: new Subscription(answer, () => {}), released: Promise.resolve() };
}

/** Answers conversations on threads of its own. A turn belongs to its request, and not to the connection that brought it. */
export class Provider {
  readonly cleaner: ThreadCleaner;
  readonly #requests: RequestRegistry;
  readonly #claims: ThreadClaims;
  readonly #underWay = new Set<Request>();

  constructor(
    private readonly deps: Deps,
    private readonly settings: { threadIdleSeconds: number; recoverySeconds: number },
  ) {
    this.cleaner = new ThreadCleaner(deps, settings.threadIdleSeconds);
    this.#requests = new RequestRegistry(deps, () => this.cleaner.wake());
    this.#claims = new ThreadClaims(deps, settings.threadIdleSeconds, (threadId) =>
      [...this.#underWay].find(({ lease }) => lease?.thread?.id === threadId && !lease.isBorrowed),
    );
  }

  async answer(given: ProviderRequest): Promise<ProviderReply> {
    const { model, conversation, earlierAttempts = [], idempotencyKey } = given;
    const { clock, workers, books } = this.deps;
    refuseIfTooLong(conversation, model);
    const own = hashed(given, { conversation, received: '' });
    const attempts = [own, ...earlierAttempts.map((attempt) => hashed(given, attempt))];
    const first = attempts.at(-1) ?? own;
    const key = idempotencyKey && digestOf(idempotencyKey);
    const identity = { fingerprints: attempts.map(({ fingerprint }) => fingerprint), key };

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
      if (!('record' in decision)) {
        this.#refuseIfFull();
        // A last reply that turns out to resume nothing is history, and the new one is no part of it.
        const start = conversation.messages.at(-1)?.role === 'assistant' ? own : first;
        return replyOf(this.#start(newRecord(own.fingerprint, key, workers.self), [], given, own, start), '');
      }
      const { action, record } = decision;
      if (action === 'wait') continue;
      if (action === 'fail') throw this.#sameFailure(record, key);
      const attempt = attemptOf(record);
      const joined = action === 'join' ? this.#requests.get(record.id) : undefined;
      const request = joined ?? this.#start(record, books.sentBy(record.id), given, attempt, first);
      const { keys } = request.record;
      if (key && !keys.includes(key) && keys.length < LIMITS.keysOfRequest) keys.push(key);
      request.countJoin();
      return { ...replyOf(request, attempt.received), ...(joined && { released: Promise.resolve() }) };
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
    for (const request of this.#underWay) request.abort(shuttingDown());
    await pollFor(SECOND, () => !this.#underWay.size);
  }

  #refuseIfFull(): void {
    if (this.#underWay.size < LIMITS.completionsAtOnce) return;
    const reason = `${LIMITS.completionsAtOnce} completions are under way, which is the limit. Nothing was sent.`;
    throw new BridgeError('too_many_turns', reason, 'Wait for one to end.');
  }

  /**
   * Sends a new record's turn, or recovers those that were `sent`. `attempt` is the request that the record stands for,
   * and `first` the client's first attempt at the same answer.
   */
  #start(
    record: RequestRecord,
    sent: SentTurn[],
    given: ProviderRequest,
    attempt: HashedAttempt,
    first: HashedAttempt,
  ): Request {
    const request = this.#requests.open(record, sent, { own: attempt.received, all: first.received });
    const query = { ...attempt.query, beforeBrokenReply: first.query.fingerprints };
    this.#underWay.add(request);
    void this.#complete(request, { ...given, conversation: attempt.conversation }, query);
    return request;
  }

  /** Never rejects: a failure goes into the answer. */
  async #complete(request: Request, given: ProviderRequest, query: ThreadQuery): Promise<void> {
    const { answer, signal } = request;
    const lastSent = request.sent.at(-1);
    let whySpoiled: WhyNew | undefined;
    try {
      request.lease = await (lastSent
        ? this.#claims.resume(query, lastSent)
        : this.#claims.claim(query, given.isCodingClient ?? false, signal));
      const recoveryMs = this.settings.recoverySeconds * SECOND;
      whySpoiled = await new Completion(this.deps, { ...given, request, query, recoveryMs }).run();
    } catch (thrown) {
      answer.fail(BridgeError.from(thrown).withBilled(request.isBilled));
    }
    if (request.lease) this.#claims.noteReply(request.lease, request.replyText());
    await request.end(whySpoiled);
    this.#underWay.delete(request);
    this.cleaner.wake(answer.failure ? 0 : 200);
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

function hashed(
  { model, intent, client, isCodingClient, sessionId = '' }: ProviderRequest,
  attempt: Attempt,
): HashedAttempt {
  const { isSubagent } = intent;
  const session = sessionId.trim() || isSubagent ? digestOf(`${sessionId} ${isSubagent}`) : '';
  const { alias, modelId, effort } = model;
  const query = threadQuery(attempt.conversation, intent, {
    model: modelId,
    effort,
    session,
    client: isCodingClient ? client : undefined,
  });
  return { ...attempt, query, fingerprint: query.fingerprints.ofRequest([alias, effort, sessionId]) };
}

function replyOf(request: Request, received: string): ProviderReply {
  return { subscription: request.subscribe(received), released: request.ended };
}

function newRecord(fingerprint: string, key: string | undefined, worker: string): RequestRecord {
  const unsent = { state: 'running', details: { notice: '' }, failure: null, endedAt: null } as const;
  return { id: newId(), fingerprint, keys: key ? [key] : [], worker, ...unsent };
}

function keyOfAnotherRequest(): BridgeError {
  const reason = 'This Idempotency-Key came with another request in the last 10 minutes.';
  return new BridgeError('bad_request', reason, 'Use a new key for each request; nothing was sent.');
}
