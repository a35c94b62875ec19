import { Alarm } from '../base/clock.js';
import { shuttingDown } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { logFailure } from '../base/log.js';
import { MINUTE, pollFor, SECOND } from '../base/time.js';
import type { Role, Worker, Workers } from '../store/workers.js';
import type { Run } from './run.js';
import { type RunDeps, RunJob, timeoutError } from './run-job.js';
import { type Runs, runEnded } from './runs.js';

/** A change to a run sends a notification, but a process's death does not. So other processes' runs are polled. */
const POLL_MS = { othersRuns: 500, idle: MINUTE };
/** How long a stdio server leaves a run to the service before it takes the run itself. */
const HAND_OFF_MS = 5 * SECOND;
/** How long another process's run may be overdue before we fail it. A live worker may still be reading its answer. */
const OVERDUE_MS = { noWorker: 2 * HAND_OFF_MS, liveWorker: 3 * MINUTE };

/** A credential set is written `files/route`. Once a run is sent, only its answer is read, so the route may differ. */
function mayExecute({ credentialSet }: Pick<Worker, 'credentialSet'>, run: Run): boolean {
  const filesOf = (set: string): string | undefined => set.split('/')[0];
  return run.sent ? filesOf(credentialSet) === filesOf(run.credential_set) : credentialSet === run.credential_set;
}

/** Decides which runs this process executes, and when. It takes those that have no worker, or whose worker has died. */
export class Scheduler {
  readonly #jobs = new Map<string, AbortController>();
  readonly #beingTaken = new Set<string>();
  /** For each run that is not ours: its live worker, if any, and when that last changed, in waking time. */
  #watched = new Map<string, { worker: string | undefined; since: number }>();
  #role: Role = 'host';
  #unsubscribe: (() => void) | undefined;
  #cleanedAt = Number.NEGATIVE_INFINITY;
  readonly #alarm: Alarm;

  constructor(
    private readonly deps: RunDeps & { workers: Workers },
    private readonly recoveryMs: number,
  ) {
    this.#alarm = new Alarm(deps.clock, () => this.#poll());
  }

  start(role: Role): void {
    const { workers, store, runs, clock } = this.deps;
    this.#role = role;
    workers.register(role);
    const subscriptions = [
      store.notifier.subscribe(() => this.#poll()),
      clock.onJump((ms) => {
        if (this.#jobs.size) runs.followJump(ms);
        // The other workers have to notice the jump too, so their time to finish starts again.
        this.#watched.clear();
      }),
    ];
    this.#unsubscribe = () => subscriptions.map((unsubscribe) => unsubscribe());
    this.#poll();
  }

  /** Whether a run would lose its worker, or find none, if this process ended now. */
  isNeeded(): boolean {
    const { runs, workers } = this.deps;
    const isOurs = (run: Run): boolean => (run.worker ? run.worker === workers.self : mayExecute(workers, run));
    return this.#jobs.size > 0 || runs.unfinished().some(isOurs);
  }

  /** Leaves running turns running. The next process reads their answers from the threads. */
  async stop(): Promise<void> {
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
    this.#alarm.stop();
    for (const job of this.#jobs.values()) job.abort(shuttingDown());
    await pollFor(3 * SECOND, () => !this.#jobs.size);
  }

  /** Cancels a run, and interrupts its turn at once if it has no live worker to do that. */
  async cancel(id: string): Promise<Run> {
    const { runs, workers } = this.deps;
    const run = runs.cancel(id);
    const isOrphan = run.worker && !workers.isAlive(run.worker) && mayExecute(workers, run);
    if (!isOrphan) return run;
    workers.register('host');
    // If the database can't be written, the next process to take the run interrupts it.
    if (await runs.take(run, workers.self).catch(() => false)) await this.#execute(id);
    return run;
  }

  /** Stops the unfinished runs, and clears runs, events and endpoints. */
  async reset(): ReturnType<Runs['reset']> {
    await Promise.all(this.deps.runs.unfinished().map(({ id }) => this.cancel(id)));
    return this.deps.runs.reset();
  }

  #poll(): void {
    if (!this.#unsubscribe) return;
    const { runs, clock, log } = this.deps;
    this.#alarm.within(POLL_MS.idle);
    try {
      if (clock.awake() - this.#cleanedAt > 60 * MINUTE) {
        this.#cleanedAt = clock.awake();
        runs.deleteExpired();
      }
      runs.applyCancels();
      this.#schedule(runs.unfinished());
    } catch (error) {
      logFailure(log, 'The runs could not be scheduled', error);
    }
  }

  #schedule(open: Run[]): void {
    const { workers } = this.deps;
    const states = new Map(open.map(({ id, state }) => [id, state]));
    for (const [id, job] of this.#jobs)
      if (states.get(id) === undefined || states.get(id) === 'cancelled') job.abort(runEnded());
    this.#watched = new Map([...this.#watched].filter(([id]) => states.has(id)));
    const hasOthers = open.some(({ worker }) => worker !== workers.self);
    const alive = hasOthers ? workers.alive() : [];
    if (hasOthers) this.#alarm.within(POLL_MS.othersRuns);

    const busyThreads = new Set<string | null>();
    for (const run of open) {
      const isQueued = run.thread_id !== null && busyThreads.has(run.thread_id);
      busyThreads.add(run.thread_id);
      const mayBegin = run.state !== 'running' || run.sent > 0 || (!isQueued && this.#jobs.size < LIMITS.runsAtOnce);
      if (run.worker !== workers.self) this.#watch(run, alive, isQueued);
      else if (mayBegin) void this.#execute(run.id);
    }
  }

  /** For a run that is not ours: takes it if it has no worker, and fails it if it is long overdue. */
  #watch(run: Run, alive: Worker[], isQueued: boolean): void {
    const { runs, workers, clock, log } = this.deps;
    // Read first: a jump of the clock clears what was watched.
    const overdueMs = clock.now() - run.deadline;
    const worker = alive.find(({ id }) => id === run.worker)?.id;
    const known = this.#watched.get(run.id);
    const since = known && known.worker === worker ? known.since : clock.awake();
    const watchedMs = clock.awake() - since;
    this.#watched.set(run.id, { worker, since });

    if (!worker && mayExecute(workers, run)) {
      const serviceCan = alive.some((other) => other.role !== 'host' && mayExecute(other, run));
      const leavesToService = this.#role === 'host' && serviceCan && watchedMs < HAND_OFF_MS;
      // A process holds its lock file before its row in `workers` is written.
      if (leavesToService || this.#beingTaken.has(run.id) || (run.worker && workers.isAlive(run.worker))) return;
      this.#beingTaken.add(run.id);
      runs
        .take(run, workers.self)
        .catch((error) => logFailure(log, `The run ${run.id} could not be taken`, error))
        .finally(() => this.#beingTaken.delete(run.id));
      return;
    }
    const isOverdue = worker
      ? Math.min(watchedMs, overdueMs) > OVERDUE_MS.liveWorker
      : watchedMs > OVERDUE_MS.noWorker && overdueMs > 0;
    const isWaiting = isQueued || (worker !== undefined && run.started_at === null);
    if (isWaiting || !isOverdue) return;
    this.#watched.delete(run.id);
    if (run.state === 'running') runs.end(run, { error: timeoutError(run, run.sent > 0) });
    void runs.release(run);
  }

  async #execute(id: string): Promise<void> {
    const { runs, log } = this.deps;
    if (this.#jobs.has(id)) return;
    const job = new AbortController();
    this.#jobs.set(id, job);
    try {
      // Read again: its last worker may have sent it just before dying.
      const found = runs.get(id);
      const run = found.started_at === null ? await runs.startTimeout(id) : found;
      if (run.state !== 'running') job.abort(runEnded());
      if (run.state === 'running' || (run.state === 'cancelled' && run.sent)) {
        await new RunJob(this.deps, run, this.recoveryMs, job.signal).execute();
      }
      if (job.signal.reason?.code === 'shutting_down') return;
      // The run holds its thread until here, so that its interrupt cannot hit the next run's turn.
      await runs.release(run);
      log.info('A run ended', { run: id, model: run.model, client: run.client, state: runs.find(id)?.state });
    } catch (error) {
      // The run is still ours, so the next poll tries again.
      logFailure(log, `The run ${id} could not be recorded`, error);
      this.#alarm.within(5 * SECOND);
    } finally {
      this.#jobs.delete(id);
    }
  }
}
