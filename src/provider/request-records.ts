import path from 'node:path';
import type { Clock } from '../base/clock.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import { expiryOf, FAILURE_MS, KEEP_MS, type RequestIdentity, type RequestRecord } from './retry-policy.js';

type Row = Omit<RequestRecord, 'keys' | 'details' | 'failure'> & Record<'keys' | 'details' | 'failure', string>;

const SELECT =
  'SELECT id, fingerprint, keys, worker, state, details, failure, ended_at AS endedAt FROM request_records';
/** A record whose message was refused has nothing to give, even if its process died before it could drop it. */
const SELECT_BILLED = `${SELECT} WHERE EXISTS (SELECT 1 FROM turns WHERE owner = request_records.id)`;

function recordOf(row: Row): RequestRecord {
  return { ...row, keys: JSON.parse(row.keys), details: JSON.parse(row.details), failure: JSON.parse(row.failure) };
}

/** The stored records of billed requests, by which a retry finds its turn after a restart. Changes go inside a write. */
export class RequestRecords {
  constructor(
    private readonly deps: { store: Store; workers: Workers; clock: Clock },
    private readonly locksDir: string,
  ) {}

  matching({ fingerprints, key }: RequestIdentity): RequestRecord[] {
    const { store } = this.deps;
    const rows = fingerprints.flatMap((hash) => store.all<Row>(`${SELECT_BILLED} AND fingerprint = ?`, hash));
    const keyed = key === undefined ? [] : store.all<Row>(`${SELECT_BILLED} AND instr(keys, ?)`, key);
    return [...keyed, ...rows].filter(({ id }) => !store.isMarked(this.#markerOf(id))).map(recordOf);
  }

  isEmpty(): boolean {
    return !this.deps.store.get('SELECT 1 FROM request_records LIMIT 1');
  }

  /** Deletes it if no retry can need it any more. */
  save(record: RequestRecord): void {
    const { store, clock } = this.deps;
    const { id, fingerprint, keys, worker, state, details, failure, endedAt } = record;
    const json = { keys: JSON.stringify(keys), details: JSON.stringify(details), failure: JSON.stringify(failure) };
    if (expiryOf(record) <= clock.now()) store.run('DELETE FROM request_records WHERE id = ?', id);
    else store.insert('request_records', { id, fingerprint, worker, state, ended_at: endedAt, ...json }, 'REPLACE');
  }

  /**
   * Call it before a request's turn is interrupted, so that no retry recovers half of an answer, even if this process
   * dies or the database is locked. Returns the function that shows the record again.
   */
  hide(id: string): () => void {
    return this.deps.store.mark(this.#markerOf(id));
  }

  /** The same for the request of a dead process, for good. */
  dropIfRunning(id: string | undefined): void {
    this.deps.store.run(`DELETE FROM request_records WHERE id = ? AND state = 'running'`, id);
  }

  clear(): void {
    this.deps.store.run('DELETE FROM request_records');
  }

  /** Postpones each record's expiry. */
  extend(ms: number): void {
    this.deps.store.run('UPDATE request_records SET ended_at = ended_at + ?', ms);
  }

  /** The records to save again: those that have expired, and those of a dead process, whose time starts now. */
  due(): RequestRecord[] {
    const { store, workers, clock } = this.deps;
    const now = clock.now();
    const sql = `${SELECT} WHERE iif(ended_at IS NULL, worker != ?, ended_at <= ? - iif(state = 'failed', ?, ?))`;
    return store
      .all<Row>(sql, workers.self, now, FAILURE_MS, KEEP_MS)
      .map(recordOf)
      .filter((record) => (record.endedAt === null ? !workers.isAlive(record.worker) : expiryOf(record) <= now))
      .map((record) => ({ ...record, endedAt: record.endedAt ?? now }));
  }

  #markerOf(id: string): string {
    return path.join(this.locksDir, `hidden-${id}`);
  }
}
