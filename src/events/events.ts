import { BridgeError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { SECOND } from '../base/time.js';
import type { SessionState } from '../hyperagent/session/session-client.js';
import type { Store } from '../store/store.js';

export const TOPICS = ['run.completed', 'run.failed', 'session.expired', 'session.restored', 'delivery.test'] as const;
export type Topic = (typeof TOPICS)[number];

export interface EventSummary {
  event_id: string;
  topic: Topic;
  run_id?: string;
  thread_id?: string;
  model?: string;
  created_at: string;
}

export interface Claim {
  lease_id: string | null;
  events: EventSummary[];
}

interface EventRow {
  id: string;
  topic: Topic;
  run_id: string | null;
  thread_id: string | null;
  model: string | null;
  created_at: number;
}

const SELECT_EVENTS = `SELECT events.id, topic, run_id, thread_id, model, events.created_at
  FROM events LEFT JOIN runs ON runs.id = run_id`;

/** Durable events, and the queue that hosts pull them from under leases. */
export class Events {
  constructor(private readonly store: Store) {}

  /** Joins the caller's transaction. The event is pushed to the endpoints that have its topic now. */
  add(
    topic: Topic,
    { runId, holdMs = 0, push = true }: { runId?: string; holdMs?: number; push?: boolean } = {},
  ): string {
    const id = newId('evt_');
    const now = Date.now();
    this.store.transaction(() => {
      this.store.run(
        'INSERT INTO events (id, topic, run_id, created_at, claimable_at) VALUES (?, ?, ?, ?, ?)',
        id,
        topic,
        runId ?? null,
        now,
        now + holdMs,
      );
      if (!push) return;
      this.store.run(
        `INSERT INTO deliveries (endpoint, event_seq, next_try_at)
         SELECT name, (SELECT seq FROM events WHERE id = ?), ? FROM endpoints
         WHERE ? IN (SELECT value FROM json_each(config, '$.topics'))`,
        id,
        now + holdMs,
        topic,
      );
    });
    return id;
  }

  /** A chat whose reply has reached its host needs no event. */
  dropHeld(runId: string): void {
    this.store.run('DELETE FROM events WHERE run_id = ? AND lease_id IS NULL', runId);
  }

  /** Makes one event for each change, however many processes see it. */
  noteSession(cookiesFile: string, state: SessionState): void {
    if (state !== 'valid' && state !== 'expired') return;
    const key = `expired ${cookiesFile}`;
    const isNews = (): boolean => (state === 'expired') !== (this.store.fact(key) ?? false);
    if ((state === 'valid' && !this.store.exists()) || !isNews()) return;
    this.store.transaction(() => {
      if (!isNews()) return;
      this.store.setFact(key, state === 'expired');
      this.add(state === 'expired' ? 'session.expired' : 'session.restored');
    });
  }

  claim(limit: number, leaseSeconds: number): Claim {
    const claimable = (): EventRow[] =>
      this.store.all(
        `${SELECT_EVENTS} WHERE acknowledged = 0 AND claimable_at <= ? ORDER BY events.seq LIMIT ?`,
        Date.now(),
        limit,
      );
    const nothing: Claim = { lease_id: null, events: [] };
    // A waiting host asks often, and should not take the write lock for nothing.
    if (!claimable().length) return nothing;
    return this.store.transaction(() => {
      const rows = claimable();
      if (!rows.length) return nothing;
      const leaseId = newId('lease_');
      const ids = JSON.stringify(rows.map(({ id }) => id));
      this.store.run('INSERT INTO leases VALUES (?, ?, ?)', leaseId, ids, Date.now());
      this.store.run(
        'UPDATE events SET lease_id = ?, claimable_at = ? WHERE id IN (SELECT value FROM json_each(?))',
        leaseId,
        Date.now() + leaseSeconds * SECOND,
        ids,
      );
      return { lease_id: leaseId, events: rows.map(summaryOf) };
    });
  }

  /** All or nothing. A lease that has lapsed still counts until another has taken one of the events. */
  acknowledge(leaseId: string, eventIds?: string[]): string[] {
    return this.store.transaction(() => {
      const lease = this.store.get<{ event_ids: string }>('SELECT event_ids FROM leases WHERE id = ?', leaseId);
      if (!lease) throw new BridgeError('not_found', 'There is no such lease.', 'Use the lease_id of a claim.');
      const leased: string[] = JSON.parse(lease.event_ids);
      const ids = eventIds ?? leased;
      for (const id of ids) {
        const refuse = (cause: string): BridgeError =>
          new BridgeError('bad_request', `The event ${id} ${cause}.`, 'Nothing was acknowledged.');
        if (!leased.includes(id)) throw refuse('is not in this lease');
        if (this.store.get('SELECT 1 FROM events WHERE id = ? AND lease_id != ?', id, leaseId)) {
          throw refuse('was taken by another lease after this one lapsed');
        }
        this.store.run('UPDATE events SET acknowledged = 1 WHERE id = ?', id);
      }
      return ids;
    });
  }

  get(id: string): EventSummary {
    const row = this.store.get<EventRow>(`${SELECT_EVENTS} WHERE events.id = ?`, id);
    if (row) return summaryOf(row);
    throw new BridgeError('not_found', 'There is no such event.', 'Use an event_id from a claim.');
  }

  unacknowledged(): number {
    return this.store.get<{ count: number }>('SELECT count(*) AS count FROM events WHERE acknowledged = 0')?.count ?? 0;
  }
}

function summaryOf({ id, topic, run_id, thread_id, model, created_at }: EventRow): EventSummary {
  return {
    event_id: id,
    topic,
    ...(run_id && model && { run_id, ...(thread_id && { thread_id }), model }),
    created_at: new Date(created_at).toISOString(),
  };
}
