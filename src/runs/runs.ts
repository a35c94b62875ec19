import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../base/clock.js';
import { BridgeError, hasCode } from '../base/errors.js';
import { createPrivateFile } from '../base/files.js';
import { newId } from '../base/ids.js';
import { LIMITS } from '../base/limits.js';
import type { Effort } from '../base/models.js';
import { DAY, SECOND } from '../base/time.js';
import type { Events, FullEvent } from '../events/events.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import type { Caps } from '../turns/budget.js';
import { type Run, type RunRequest, type RunState, type StoredRequest, summaryOf } from './run.js';
import type { UserThreads } from './user-threads.js';

/** A chat's event stays hidden this long, and is dropped if the host gets the answer directly. */
const CHAT_EVENT_HOLD_MS = 30 * SECOND;
const KEEP_MS = 30 * DAY;
/** An empty file, named one of these and a run's id, tells other processes of its end while the database can't be written. */
const MARKER = { cancelled: 'cancel-', failed: 'failed-' } as const;
const SELECT_RUNS = 'SELECT *, EXISTS (SELECT 1 FROM turns WHERE owner = run.id) AS sent FROM run_records AS run';

interface Deps {
  store: Store;
  events: Events;
  userThreads: UserThreads;
  workers: Workers;
  clock: Clock;
  locksDir: string;
  defaultEffort: Effort;
  caps: Caps;
  currentUser(): Promise<string | undefined>;
}

export interface NewRun {
  kind: Run['kind'];
  request: RunRequest;
  client: string;
  timeoutSeconds: number;
  key?: string;
}

export type RunEnd = { response: string; isRecovered: boolean; isUnconfirmed: boolean } | { error: BridgeError };

/** The table of runs. Any process may end or take a run at any time, so those updates are conditional. */
export class Runs {
  readonly #store: Store;
  /** Runs that have ended in this process and are not saved yet, so that a locked database delays no paid answer. */
  readonly #unsaved = new Map<string, { run: Run; response: string | undefined }>();
  #user: Promise<string | undefined> | undefined;

  constructor(private readonly deps: Deps) {
    this.#store = deps.store;
  }

  /** A repeated key returns the existing run. `differs` is true if that run's request was another. */
  async start(newRun: NewRun): Promise<{ run: Run; differs: boolean }> {
    // Concurrent calls share one look-up of the user, so their runs are inserted in the order of the calls.
    this.#user ??= this.deps.currentUser().finally(() => {
      this.#user = undefined;
    });
    const userId = await this.#user;
    const storedKey = newRun.key === undefined ? null : JSON.stringify(newRun.key);
    const started = await this.#store.write(() => {
      const earlier = this.#store.get<Run>(`${SELECT_RUNS} WHERE request_key = ?`, storedKey);
      if (!earlier) return { run: this.#insert(newRun, storedKey, userId), differs: false };
      const { caps: _caps, ...request } = this.requestOf(earlier);
      return { run: earlier, differs: !isDeepStrictEqual(request, JSON.parse(JSON.stringify(newRun.request))) };
    });
    await this.#store.flush();
    return started;
  }

  find(id: string): Run | undefined {
    return this.#unsaved.get(id)?.run ?? this.#store.get<Run>(`${SELECT_RUNS} WHERE id = ?`, id);
  }

  get(id: string): Run {
    const run = this.find(id);
    if (run) return run;
    throw new BridgeError('not_found', 'There is no such run in this profile.', 'List the recent runs to find its id.');
  }

  /** It keeps waiting while the database fails, since the run may still end in this process. */
  async awaitEnd(id: string, ms: number, signal: AbortSignal): Promise<Run> {
    const hasEnded = (): boolean => {
      try {
        return this.get(id).state !== 'running';
      } catch (error) {
        if (hasCode(error, 'store_failed')) return false;
        throw error;
      }
    };
    await this.#store.waitFor(ms, hasEnded, signal);
    return this.get(id);
  }

  recent(limit: number, state?: RunState): Run[] {
    return this.#store.all(`${SELECT_RUNS} WHERE state = coalesce(?, state) ORDER BY seq DESC LIMIT ?`, state, limit);
  }

  /** The runs that are running, or that have ended and still have a worker. Oldest first. */
  unfinished(): Run[] {
    const rows = this.#store.all<Run>(`${SELECT_RUNS} WHERE state = 'running' OR worker IS NOT NULL ORDER BY seq`);
    return rows.map((run) => ({ ...run, state: this.#unsaved.get(run.id)?.run.state ?? run.state }));
  }

  requestOf({ id }: Run): StoredRequest {
    return JSON.parse(
      this.#store.get<{ request: string }>('SELECT request FROM run_requests WHERE run_id = ?', id)?.request ?? '{}',
    );
  }

  responseOf(id: string): string {
    const pieces = (): { piece: string }[] =>
      this.#store.all('SELECT piece FROM run_text WHERE run_id = ? ORDER BY seq', id);
    return (
      this.#unsaved.get(id)?.response ??
      pieces()
        .map(({ piece }) => JSON.parse(piece))
        .join('')
    );
  }

  fullEvent(eventId: string): FullEvent {
    const event = this.deps.events.get(eventId);
    if (!event.run_id) return event;
    const { error, end_confirmed } = summaryOf(this.get(event.run_id));
    return { ...event, error, end_confirmed, response: this.responseOf(event.run_id) };
  }

  /** Assigns the run to `worker`, unless another process has taken it since `run` was read. */
  take(run: Run, worker: string): Promise<boolean> {
    return this.#store.write(() => this.#setWorker(run, worker));
  }

  release(run: Run): Promise<void> {
    return this.#store.writeEventually(() => this.#setWorker(run, null));
  }

  /** A run's timeout starts when it leaves the queue. */
  startTimeout(id: string): Promise<Run> {
    const sql =
      'UPDATE run_records SET deadline = deadline + ?1 - created_at, started_at = ?1 WHERE id = ?2 AND started_at IS NULL';
    return this.#store.write(() => {
      this.#store.run(sql, this.deps.clock.now(), id);
      return this.get(id);
    });
  }

  /** Time asleep does not count towards the timeouts of this process's runs. */
  followJump(ms: number): void {
    const sql = `UPDATE run_records SET deadline = deadline + ?1, started_at = started_at + ?1
      WHERE state = 'running' AND worker = ?2 AND started_at IS NOT NULL`;
    void this.#store.writeEventually(() => this.#store.run(sql, ms, this.deps.workers.self));
  }

  /** Runs that were queued with no readable cookies belong to the first user whose cookies work. */
  assignUser(userId: string): void {
    const sql = `UPDATE run_records SET account = ? WHERE state = 'running' AND account IS NULL AND credential_set = ?`;
    void this.#store.writeEventually(() => this.#store.run(sql, userId, this.deps.workers.credentialSet));
  }

  /** Returns false if the run has ended. */
  setThread(id: string, threadId: string | undefined): boolean {
    this.#store.run('UPDATE run_records SET thread_id = ? WHERE id = ?', threadId, id);
    return this.#isRunning(id);
  }

  appendText(id: string, text: string): void {
    const sql = `INSERT INTO run_text (run_id, piece) SELECT id, ? FROM run_records WHERE id = ? AND state = 'running'`;
    if (text) this.#store.run(sql, JSON.stringify(text), id);
  }

  /** Ends a run, unless it has ended already. This process sees that at once, and others once it is written. */
  end(run: Run, end: RunEnd): void {
    const answer = 'response' in end ? end : undefined;
    const error = 'error' in end ? end.error : undefined;
    const message = error && (run.thread_id ? `Thread ${run.thread_id}: ${error.message}` : error.message);
    const failedState = error?.code === 'cancelled' ? 'cancelled' : 'failed';
    const state = error ? failedState : 'completed';
    const fields = {
      state,
      error: JSON.stringify(message ?? null),
      finished_at: this.deps.clock.now(),
      recovered: answer?.isRecovered ? 1 : 0,
      unconfirmed: answer?.isUnconfirmed ? 1 : 0,
    } as const;
    if (this.#unsaved.has(run.id)) return;
    this.#unsaved.set(run.id, { run: { ...run, ...fields }, response: answer?.response });
    this.#store.notifier.notify();
    const written = this.#store.writeEventually(() => {
      if (!this.#isRunning(run.id)) return;
      if (answer) this.#store.run('DELETE FROM run_text WHERE run_id = ?', run.id);
      if (answer) this.appendText(run.id, answer.response);
      const sql =
        'UPDATE run_records SET state = ?, error = ?, finished_at = ?, recovered = ?, unconfirmed = ? WHERE id = ?';
      this.#store.run(sql, ...Object.values(fields), run.id);
      this.#store.notifyOnCommit();
      const holdMs = run.kind === 'chat' ? CHAT_EVENT_HOLD_MS : 0;
      if (state !== 'cancelled') this.deps.events.add(`run.${state}`, { runId: run.id, holdMs });
    });
    if (state === 'failed') this.#store.markUntil(written, this.#marker(state, run.id));
    void written.then(() => {
      this.#unsaved.delete(run.id);
      // An earlier process may have left either.
      for (const kind of ['cancelled', 'failed'] as const) fs.rmSync(this.#marker(kind, run.id), { force: true });
    });
  }

  /** Whether an earlier worker failed the run, and died before it could save that. It may have interrupted the turn. */
  hasUnsavedFailure(id: string): boolean {
    return this.#store.isMarked(this.#marker('failed', id));
  }

  /** The run's worker notices and interrupts the turn, even if the database is locked or full. */
  cancel(id: string): Run {
    const run = this.get(id);
    if (run.state !== 'running') return run;
    createPrivateFile(this.#marker('cancelled', id));
    this.end(run, { error: new BridgeError('cancelled', 'The run was cancelled.', '') });
    return this.get(id);
  }

  /** Applies the cancels that other processes have left as files. */
  applyCancels(): void {
    for (const name of fs.readdirSync(this.deps.locksDir).filter((file) => file.startsWith(MARKER.cancelled))) {
      const id = name.slice(MARKER.cancelled.length);
      if (this.find(id)?.state === 'running') this.cancel(id);
      else if (!this.#unsaved.has(id)) fs.rmSync(this.#marker('cancelled', id), { force: true });
    }
  }

  deleteExpired(): void {
    const limit = this.deps.clock.now() - KEEP_MS;
    void this.#store.writeEventually(() => {
      this.#store.run('DELETE FROM run_records WHERE finished_at < ?', limit);
      this.#store.run('DELETE FROM events WHERE run_id IS NULL AND created_at < ?', limit);
      this.#store.run('DELETE FROM leases WHERE created_at < ?', limit);
    });
  }

  /** Clears runs, events and endpoints. The runs' workers notice, and interrupt the turns. */
  reset(): Promise<{ runs: number; events: number; endpoints: number }> {
    const store = this.#store;
    return store.write(() => {
      const endpoints = store.run('DELETE FROM endpoints');
      const events = store.run('DELETE FROM events');
      store.run('DELETE FROM leases');
      store.notifyOnCommit();
      return { runs: store.run('DELETE FROM run_records'), events, endpoints };
    });
  }

  #insert(
    { kind, request, client, timeoutSeconds }: NewRun,
    storedKey: string | null,
    userId: string | undefined,
  ): Run {
    const { userThreads, workers, clock, defaultEffort, caps } = this.deps;
    const { model, threadId = null } = request;
    const open = this.unfinished();
    if (open.length >= LIMITS.unfinishedRuns) {
      const reason = `${LIMITS.unfinishedRuns} runs are unfinished, which is the limit.`;
      throw new BridgeError('too_many_turns', reason, 'Wait for some to end, or cancel them.');
    }
    if (threadId) userThreads.checkUsable(threadId, model);
    const effort = (threadId && userThreads.find(threadId).effort) || request.effort || defaultEffort;
    const waits =
      open.length >= LIMITS.runsAtOnce || (threadId !== null && open.some((run) => run.thread_id === threadId));
    const id = newId('run_');
    const now = clock.now();
    this.#store.insert('run_records', {
      id,
      request_key: storedKey,
      kind,
      credential_set: workers.credentialSet,
      account: userId,
      model,
      effort,
      client,
      state: 'running',
      thread_id: threadId,
      created_thread: !threadId,
      created_at: now,
      started_at: waits ? null : now,
      deadline: now + timeoutSeconds * SECOND,
    });
    this.#store.insert('run_requests', { run_id: id, request: JSON.stringify({ ...request, caps }) });
    this.#store.notifyOnCommit();
    return this.get(id);
  }

  #isRunning(id: string): boolean {
    return this.#store.get(`SELECT 1 FROM run_records WHERE id = ? AND state = 'running'`, id) !== undefined;
  }

  #setWorker({ id, worker }: Run, to: string | null): boolean {
    this.#store.notifyOnCommit();
    return this.#store.run('UPDATE run_records SET worker = ? WHERE id = ? AND worker IS ?', to, id, worker) > 0;
  }

  #marker(kind: keyof typeof MARKER, id: string): string {
    return path.join(this.deps.locksDir, MARKER[kind] + id);
  }
}

export function runEnded(): BridgeError {
  return new BridgeError('cancelled', 'The run has ended.', '');
}
