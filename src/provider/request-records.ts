import path from 'node:path';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import { expiryOf, FAILURE_MS, KEEP_MS, type RequestIdentity, type RequestRecord } from './retry-policy.js';

type Row = Omit<RequestRecord, 'keys' | 'turn' | 'failure'> & { keys: string; turn: string; failure: string };

const SELECT =
  'SELECT id, fingerprint, keys, worker, thread_id AS threadId, state, turn, failure, ended_at AS endedAt FROM requests';

function recordOf(row: Row): RequestRecord {
  return { ...row, keys: JSON.parse(row.keys), turn: JSON.parse(row.turn), failure: JSON.parse(row.failure) };
}

/** The stored records of billed requests, by which a retry finds its turn after a restart. Changes go inside a write. */
export class RequestRecords {
  constructor(
    private readonly store: Store,
    private readonly workers: Workers,
    private readonly locksDir: string,
  ) {}

  matching({ fingerprints, key }: RequestIdentity): RequestRecord[] {
    const rows = fingerprints.flatMap((hash) => this.store.all<Row>(`${SELECT} WHERE fingerprint = ?`, hash));
    const keyed = key === undefined ? [] : this.store.all<Row>(`${SELECT} WHERE instr(keys, ?)`, key);
    return [...keyed, ...rows].filter(({ id }) => !this.store.isMarked(this.#markerOf(id))).map(recordOf);
  }

  isEmpty(): boolean {
    return !this.store.get('SELECT 1 FROM requests LIMIT 1');
  }

  save({ id, fingerprint, keys, worker, threadId, state, turn, failure, endedAt }: RequestRecord): void {
    const json = { keys: JSON.stringify(keys), turn: JSON.stringify(turn), failure: JSON.stringify(failure) };
    const row = { id, fingerprint, worker, thread_id: threadId, state, ended_at: endedAt, ...json };
    this.store.insert('requests', row, 'REPLACE');
  }

  delete(id: string): void {
    this.store.run('DELETE FROM requests WHERE id = ?', id);
  }

  /** Hides a record until a change to it is `written`, or a retry would recover half of an interrupted answer. */
  hideUntil(written: Promise<void>, id: string): void {
    this.store.markUntil(written, this.#markerOf(id));
  }

  /** Call it before a turn is interrupted, so that no retry recovers its half of an answer. */
  deleteRunningIn(threadId: string): void {
    this.store.run(`DELETE FROM requests WHERE thread_id = ? AND state = 'running'`, threadId);
  }

  /** Postpones each record's expiry. */
  extend(ms: number): void {
    this.store.run('UPDATE requests SET ended_at = ended_at + ?', ms);
  }

  /** The records that have expired, and those of a dead process that have no expiry yet. */
  due(now: number): { expired: RequestRecord[]; orphaned: RequestRecord[] } {
    const ended = this.store.all<Row>(
      `${SELECT} WHERE ended_at <= ? - iif(state = 'failed', ?, ?)`,
      now,
      FAILURE_MS,
      KEEP_MS,
    );
    const others = this.store.all<Row>(`${SELECT} WHERE ended_at IS NULL AND worker != ?`, this.workers.self);
    return {
      expired: ended.map(recordOf).filter((record) => expiryOf(record) <= now),
      orphaned: others.filter(({ worker }) => !this.workers.isAlive(worker)).map(recordOf),
    };
  }

  #markerOf(id: string): string {
    return path.join(this.locksDir, `hidden-${id}`);
  }
}
