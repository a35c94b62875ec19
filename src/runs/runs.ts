import { isDeepStrictEqual } from 'node:util';
import { BridgeError } from '../base/errors.js';
import { newId } from '../base/ids.js';
import { LIMITS } from '../base/limits.js';
import { DAY, SECOND } from '../base/time.js';
import type { EventSummary, Events } from '../events/events.js';
import type { Mark } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { UserThreads } from './user-threads.js';

export const RUN_STATES = ['running', 'completed', 'failed', 'cancelled'] as const;
export type RunState = (typeof RUN_STATES)[number];

export interface RunRequest {
  model: string;
  prompt: string;
  threadId?: string;
  systemPrompt?: string;
}

export interface Run {
  id: string;
  kind: 'chat' | 'run';
  /** Only a process with these credentials may carry it. */
  account: string;
  model: string;
  state: RunState;
  /** The worker that holds it, until the turn is over or interrupted. */
  carrier: string | null;
  thread_id: string | null;
  created_thread: number;
  sent: number;
  created_at: number;
  deadline: number;
  finished_at: number | null;
  /** The answer was read from the thread, not heard to its end. */
  recovered: number;
  /** JSON, like `mark`. */
  error: string;
  mark: string;
}

export interface RunSummary {
  run_id: string;
  state: RunState;
  thread_id: string | null;
  model: string;
  created_at: string;
  finished_at: string | null;
  recovered?: true;
  error: string | null;
}

export type WholeEvent = EventSummary & { response?: string; error?: string | null };

const CHAT_EVENT_HOLD_MS = 30 * SECOND;
const KEEP_MS = 30 * DAY;

export function summaryOf(run: Run): RunSummary {
  return {
    run_id: run.id,
    state: run.state,
    thread_id: run.thread_id,
    model: run.model,
    created_at: new Date(run.created_at).toISOString(),
    finished_at: run.finished_at ? new Date(run.finished_at).toISOString() : null,
    ...(run.recovered > 0 && { recovered: true }),
    error: JSON.parse(run.error),
  };
}

/** Runs as the database holds them. Each change is conditional, since any process may change a run at any time. */
export class Runs {
  constructor(
    private readonly store: Store,
    private readonly events: Events,
    private readonly userThreads: UserThreads,
    readonly account: string,
  ) {}

  /** `differs` tells that the key belongs to a run with other arguments. */
  start(kind: Run['kind'], request: RunRequest, timeoutSeconds: number, key?: string): { run: Run; differs: boolean } {
    const storedKey = key === undefined ? null : JSON.stringify(key);
    return this.store.transaction(() => {
      const earlier = this.store.get<Run>('SELECT * FROM runs WHERE request_key = ?', storedKey);
      const json = JSON.stringify(request);
      if (earlier) return { run: earlier, differs: !isDeepStrictEqual(this.requestOf(earlier), JSON.parse(json)) };
      if (request.threadId) this.userThreads.refuseIfUnfit(request.threadId, request.model);
      if (this.open().length >= LIMITS.unfinishedRuns) {
        const reason = `${LIMITS.unfinishedRuns} runs are unfinished, which is the limit.`;
        throw new BridgeError('too_many_turns', reason, 'Wait for some to end, or cancel them.');
      }
      const id = newId('run_');
      const now = Date.now();
      this.store.run(
        `INSERT INTO runs
         (id, request_key, kind, account, model, state, thread_id, created_thread, created_at, deadline)
         VALUES (?, ?, ?, ?, ?, 'running', ?, ?, ?, ?)`,
        id,
        storedKey,
        kind,
        this.account,
        request.model,
        request.threadId ?? null,
        request.threadId ? 0 : 1,
        now,
        now + timeoutSeconds * SECOND,
      );
      this.store.run('INSERT INTO run_requests VALUES (?, ?)', id, json);
      return { run: this.get(id), differs: false };
    });
  }

  find(id: string): Run | undefined {
    return this.store.get<Run>('SELECT * FROM runs WHERE id = ?', id);
  }

  get(id: string): Run {
    const run = this.find(id);
    if (run) return run;
    throw new BridgeError('not_found', 'There is no such run in this profile.', 'List the recent runs to find its id.');
  }

  recent(limit: number, state?: RunState): Run[] {
    return this.store.all(
      'SELECT * FROM runs WHERE state = coalesce(?, state) ORDER BY seq DESC LIMIT ?',
      state ?? null,
      limit,
    );
  }

  /** Those that are running, or ended but not yet let go, oldest first. */
  open(): Run[] {
    return this.store.all(`SELECT * FROM runs WHERE state = 'running' OR carrier IS NOT NULL ORDER BY seq`);
  }

  requestOf({ id }: Run): RunRequest {
    return JSON.parse(
      this.store.get<{ request: string }>('SELECT request FROM run_requests WHERE run_id = ?', id)?.request ?? '{}',
    );
  }

  responseOf(id: string): string {
    const rows = this.store.all<{ piece: string }>('SELECT piece FROM run_text WHERE run_id = ? ORDER BY seq', id);
    return rows.map(({ piece }) => JSON.parse(piece)).join('');
  }

  wholeEvent(eventId: string): WholeEvent {
    const event = this.events.get(eventId);
    if (!event.run_id) return event;
    return { ...event, error: summaryOf(this.get(event.run_id)).error, response: this.responseOf(event.run_id) };
  }

  /** Changes the carrier, if nobody else has since `run` was read. */
  handOver(run: Pick<Run, 'id' | 'carrier'>, to: string | null): boolean {
    return this.store.run('UPDATE runs SET carrier = ? WHERE id = ? AND carrier IS ?', to, run.id, run.carrier) > 0;
  }

  setThread(id: string, threadId: string): void {
    this.store.run('UPDATE runs SET thread_id = ? WHERE id = ?', threadId, id);
  }

  /** The last step before the message leaves. False if the run has ended meanwhile. */
  markSent(id: string, threadId: string | undefined, mark: Mark | undefined): boolean {
    const sql = `UPDATE runs SET sent = 1, thread_id = ?, mark = ? WHERE id = ? AND state = 'running'`;
    return this.store.run(sql, threadId ?? null, JSON.stringify(mark ?? null), id) > 0;
  }

  appendText(id: string, text: string): void {
    const sql = `INSERT INTO run_text (run_id, piece) SELECT id, ? FROM runs WHERE id = ? AND state = 'running'`;
    if (text) this.store.run(sql, JSON.stringify(text), id);
  }

  complete(id: string, response: string, recovered: boolean): void {
    this.store.transaction(() => {
      if (this.find(id)?.state !== 'running') return;
      this.store.run('DELETE FROM run_text WHERE run_id = ?', id);
      this.appendText(id, response);
      this.store.run('UPDATE runs SET recovered = ? WHERE id = ?', +recovered, id);
      this.#finish(id, 'completed', undefined);
    });
  }

  fail(id: string, error: BridgeError): void {
    this.#finish(id, 'failed', error.message);
  }

  /** A run that has ended stays as it is. Its carrier notices, and interrupts the turn. */
  cancel(id: string): Run {
    this.#finish(id, 'cancelled', 'The run was cancelled.');
    return this.get(id);
  }

  forgetOld(): void {
    const limit = Date.now() - KEEP_MS;
    this.store.transaction(() => {
      this.store.run('DELETE FROM runs WHERE finished_at < ?', limit);
      this.store.run('DELETE FROM events WHERE run_id IS NULL AND created_at < ?', limit);
      this.store.run('DELETE FROM leases WHERE created_at < ?', limit);
    });
  }

  /** Clears runs, events and endpoints. Carriers notice, and interrupt the turns. */
  reset(): { runs: number; events: number; endpoints: number } {
    return this.store.transaction(() => {
      const [endpoints, events] = [this.store.run('DELETE FROM endpoints'), this.store.run('DELETE FROM events')];
      this.store.run('DELETE FROM leases');
      return { runs: this.store.run('DELETE FROM runs'), events, endpoints };
    });
  }

  #finish(id: string, state: Exclude<RunState, 'running'>, message: string | undefined): void {
    this.store.transaction(() => {
      const run = this.find(id);
      if (run?.state !== 'running') return;
      const error = message && (run.thread_id ? `Thread ${run.thread_id}: ${message}` : message);
      const sql = 'UPDATE runs SET state = ?, error = ?, finished_at = ? WHERE id = ?';
      this.store.run(sql, state, JSON.stringify(error ?? null), Date.now(), id);
      if (state === 'cancelled') return;
      this.events.add(`run.${state}`, { runId: id, holdMs: run.kind === 'chat' ? CHAT_EVENT_HOLD_MS : 0 });
    });
  }
}
