import type { ErrorCode } from '../base/errors.js';
import { MINUTE, SECOND } from '../base/time.js';
import type { Rejection } from '../conversation/judge.js';

/** How long an answer waits for its retry, and how long an idempotency key holds. */
export const KEEP_MS = 10 * MINUTE;
/** How long a retry with no idempotency key gets the same billed failure. */
export const FAILURE_MS = 15 * SECOND;

/** What another process needs, beside the request and its turns, to give the same answer. */
export interface AnswerDetails {
  /** What the user is told of files that the model could not be shown. */
  notice: string;
  /** What was wrong with the first reply, and how much of its prose the client had got by then. */
  repair?: { kind: Rejection['kind']; shownChars: number };
  /** The last turn ended in a question, which its thread does not keep. */
  hadQuestion?: boolean;
}

/** The one record of a request. It is stored with its first turn, and holds no text. Its turns are in the books. */
export interface RequestRecord {
  id: string;
  fingerprint: string;
  /** Digests of the Idempotency-Keys that it has come with. */
  keys: string[];
  worker: string;
  /** `dropped`: the same request gets a new turn. */
  state: 'running' | 'answered' | 'delivered' | 'failed' | 'dropped';
  details: AnswerDetails;
  failure: { code: ErrorCode; reason: string } | null;
  /** Its expiry counts from this: when it was answered or failed, or its process was found dead. Time asleep is added. */
  endedAt: number | null;
}

export interface RequestIdentity {
  /** Its own first. If it sends the start of an answer back, those of the earlier attempts at that answer follow. */
  fingerprints: string[];
  key?: string;
}

export interface Candidate {
  record: RequestRecord;
  /** Who has the text: this process, another that is alive, or nobody. One that is ending here counts as `other`. */
  holder: 'self' | 'other' | 'none';
  listeners: number;
}

export type Decision =
  /** `send` a new turn, or `refuse` a key that belongs to another request. */
  | { action: 'send' | 'refuse' }
  /**
   * `join` an answer in memory, running or kept; `recover` one from its thread; give the same failure (`fail`); or
   * `wait` until its holder is done with it, and then decide again.
   */
  | { action: 'join' | 'recover' | 'fail' | 'wait'; record: RequestRecord };

/** When a record is forgotten. */
export function expiryOf({ state, keys, endedAt }: RequestRecord): number {
  if (state === 'dropped') return 0;
  if (endedAt === null) return Number.POSITIVE_INFINITY;
  if (keys.length || state === 'running' || state === 'answered') return endedAt + KEEP_MS;
  return state === 'failed' ? endedAt + FAILURE_MS : endedAt;
}

/** What a request gets, given the records with its fingerprint or key. docs/retries.md has the same table in words. */
export function decide(request: RequestIdentity, candidates: Candidate[], now: number): Decision {
  const current = candidates.filter(({ record }) => now < expiryOf(record));
  const isEqual = ({ record }: Candidate): boolean => request.fingerprints.includes(record.fingerprint);

  const keyed = current.find(({ record }) => request.key !== undefined && record.keys.includes(request.key));
  if (keyed && !isEqual(keyed)) return { action: 'refuse' };

  // While somebody listens, an equal request draws another sample. After delivery, it is a regeneration.
  const isUnclaimed = ({ record, listeners }: Candidate): boolean =>
    !listeners && (record.state === 'running' || record.state === 'answered');
  const hasJustFailed = ({ record }: Candidate): boolean =>
    record.state === 'failed' && now < (record.endedAt ?? now) + FAILURE_MS;
  const equal = current.filter(isEqual);
  const match = keyed ?? equal.find(isUnclaimed) ?? equal.find(hasJustFailed);
  if (!match) return { action: 'send' };

  const { record, holder } = match;
  if (record.state === 'failed') return { action: 'fail', record };
  if (holder === 'self') return { action: 'join', record };
  return { action: holder === 'other' && record.state === 'running' ? 'wait' : 'recover', record };
}
