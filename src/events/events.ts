import { z } from 'zod';
import type { Clock } from '../base/clock.js';
import { BridgeError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { SECOND } from '../base/time.js';
import type { Store } from '../store/store.js';
import { TOPICS, type Topic } from './topics.js';

export const eventSummarySchema = z.object({
  event_id: z.string(),
  topic: z.enum(TOPICS),
  run_id: z.string().optional(),
  thread_id: z.string().optional(),
  model: z.string().optional(),
  /** The figures behind a budget event. */
  detail: z.string().optional(),
  created_at: z.string(),
});
type EventSummary = z.output<typeof eventSummarySchema>;

export type FullEvent = EventSummary & { response?: string; error?: string | null; end_confirmed?: false };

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
  detail: string | null;
  created_at: number;
}

interface EventOptions {
  runId?: string;
  detail?: string;
  /** How long it is hidden from claims and endpoints. */
  holdMs?: number;
  /** False to queue it for no endpoint. */
  push?: boolean;
}

const SELECT_EVENTS = `SELECT events.id, topic, run_id, thread_id, model, detail, events.created_at
  FROM events LEFT JOIN run_records AS run ON run.id = run_id`;

/** The queue of events. An MCP host claims events under a lease, and gets them again unless it acknowledges them. */
export class Events {
  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {}

  /** Call it inside a write. The event is queued for each endpoint that subscribes to its topic. */
  add(topic: Topic, { runId, detail, holdMs = 0, push = true }: EventOptions = {}): string {
    const id = newId('evt_');
    const now = this.clock.now();
    const dueAt = now + holdMs;
    const seq = this.store.insert('events', { id, topic, run_id: runId, detail, created_at: now, claimable_at: dueAt });
    const sql = `INSERT INTO deliveries (endpoint, event_seq, next_try_at) SELECT name, ?, ? FROM endpoints
      WHERE NOT is_gone AND ? IN (SELECT value FROM json_each(config, '$.topics'))`;
    if (push) this.store.run(sql, seq, dueAt, topic);
    this.store.notifyOnCommit();
    return id;
  }

  /** Deletes a chat's event, unless it has been claimed. A chat whose reply has reached its host needs none. */
  dropHeld(runId: string): void {
    void this.store.writeEventually(() =>
      this.store.run('DELETE FROM events WHERE run_id = ? AND lease_id IS NULL', runId),
    );
  }

  /** Waits for up to `waitMs` while there is no event to claim. */
  async claim(limit: number, leaseSeconds: number, waitMs: number, signal: AbortSignal): Promise<Claim> {
    const claim = await this.store.waitFor(waitMs, () => this.#claimNow(limit, leaseSeconds), signal);
    return claim ?? { lease_id: null, events: [] };
  }

  async #claimNow(limit: number, leaseSeconds: number): Promise<Claim | undefined> {
    const claimable = (): EventRow[] =>
      this.store.all(
        `${SELECT_EVENTS} WHERE acknowledged = 0 AND claimable_at <= ? ORDER BY events.seq LIMIT ?`,
        this.clock.now(),
        limit,
      );
    // A waiting host asks often, and should not take the write lock for nothing.
    if (!claimable().length) return undefined;
    return this.store.write(() => {
      const rows = claimable();
      if (!rows.length) return undefined;
      const leaseId = newId('lease_');
      const ids = JSON.stringify(rows.map(({ id }) => id));
      this.store.insert('leases', { id: leaseId, event_ids: ids, created_at: this.clock.now() });
      this.store.run(
        'UPDATE events SET lease_id = ?, claimable_at = ? WHERE id IN (SELECT value FROM json_each(?))',
        leaseId,
        this.clock.now() + leaseSeconds * SECOND,
        ids,
      );
      return { lease_id: leaseId, events: rows.map(summaryOf) };
    });
  }

  /** Acknowledges all of the events or none. An expired lease still works, unless another lease has taken one of them. */
  acknowledge(leaseId: string, eventIds?: string[]): Promise<string[]> {
    return this.store.write(() => {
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

  countUnacknowledged(): number {
    return this.store.get<{ count: number }>('SELECT count(*) AS count FROM events WHERE acknowledged = 0')?.count ?? 0;
  }
}

function summaryOf({ id, topic, run_id, thread_id, model, detail, created_at }: EventRow): EventSummary {
  return {
    event_id: id,
    topic,
    ...(run_id && model && { run_id, ...(thread_id && { thread_id }), model }),
    ...(detail && { detail }),
    created_at: new Date(created_at).toISOString(),
  };
}
