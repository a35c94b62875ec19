import { Alarm } from '../base/clock.js';
import { BridgeError } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { logFailure } from '../base/log.js';
import { MINUTE, pollFor, SECOND } from '../base/time.js';
import type { Role, Worker, Workers } from '../store/workers.js';
import type { Run } from './run.js';
import { type RunDeps, RunJob, timeoutError } from './run-job.js';
import { type Runs, runEnded } from './runs.js';

/** A change in the database wakes us through `store.bell`. A process's death doesn't, so the runs of others are polled. */
const LOOK_MS = { othersRuns: 500, atRest: MINUTE };
/** How long a stdio server leaves a run to the service before it takes the run itself. */
const HAND_OFF_MS = 5 * SECOND;
/** How long another process's run may be overdue before we fail it. A live carrier may be reading its answer. */
const PATIENCE_MS = { noCarrier: 2 * HAND_OFF_MS, liveCarrier: 3 * MINUTE };

/** An account is `credentials/route`. Reading an answer bills nobody, so for a sent run the route may differ. */
function mayExecute(account: string, run: Run): boolean {
  return run.sent ? account.split('/')[0] === run.account.split('/')[0] : account === run.account;
}

/** Decides which runs this process executes, and when: free ones from the database, and those whose carrier has died. */
export class Scheduler {
  readonly #jobs = new Map<string, AbortController>();
  readonly #beingTaken = new Set<string>();
  /** For each run that is not ours: who held it when we last looked, and since when. */
  #watched = new Map<string, { carrier: string | undefined; since: number }>();
  #role: Role = 'host';
  #stopListening: (() => void) | undefined;
  #forgotOldAt = 0;
  readonly #alarm: Alarm;

  constructor(
    private readonly deps: RunDeps & { workers: Workers },
    private readonly recoveryMs: number,
  ) {
    this.#alarm = new Alarm(deps.clock, () => this.#look());
  }

  start(role: Role): void {
    const { runs, workers, store } = this.deps;
    this.#role = role;
    workers.join(role, runs.account);
    this.#stopListening = store.bell.listen(() => this.#look());
    this.#look();
  }

  /** Whether a run would lose its carrier, or find none, if this process ended now. */
  isNeeded(): boolean {
    const { runs, workers } = this.deps;
    const isOurs = (run: Run): boolean => (run.carrier ? run.carrier === workers.self : mayExecute(runs.account, run));
    return this.#jobs.size > 0 || runs.open().some(isOurs);
  }

  /** Leaves running turns running. The next process reads their answers from the threads. */
  async stop(): Promise<void> {
    this.#stopListening?.();
    this.#stopListening = undefined;
    this.#alarm.stop();
    for (const job of this.#jobs.values()) job.abort(new BridgeError('shutting_down', 'The process is stopping.', ''));
    await pollFor(3 * SECOND, () => !this.#jobs.size);
  }

  /** Cancels a run, and interrupts its turn at once if it has no live carrier to do that. */
  async cancel(id: string): Promise<Run> {
    const { runs, workers } = this.deps;
    const run = runs.cancel(id);
    const isOrphan = run.carrier && !workers.isAlive(run.carrier) && mayExecute(runs.account, run);
    if (!isOrphan) return run;
    workers.join('host', runs.account);
    // If the database can't be written, the next process to take the run interrupts it.
    if (await runs.take(run, workers.self).catch(() => false)) await this.#execute(id);
    return run;
  }

  /** Stops the unfinished runs, and clears runs, events and endpoints. */
  async reset(): ReturnType<Runs['reset']> {
    await Promise.all(this.deps.runs.open().map(({ id }) => this.cancel(id)));
    return this.deps.runs.reset();
  }

  #look(): void {
    if (!this.#stopListening) return;
    const { runs, clock, log } = this.deps;
    this.#alarm.within(LOOK_MS.atRest);
    try {
      if (clock.now() - this.#forgotOldAt > 60 * MINUTE) {
        this.#forgotOldAt = clock.now();
        runs.forgetOld();
      }
      runs.applyCancels();
      this.#attendTo(runs.open());
    } catch (error) {
      logFailure(log, 'The runs could not be attended to', error);
    }
  }

  #attendTo(open: Run[]): void {
    const { workers } = this.deps;
    const states = new Map(open.map(({ id, state }) => [id, state]));
    for (const [id, job] of this.#jobs)
      if (states.get(id) === undefined || states.get(id) === 'cancelled') job.abort(runEnded());
    this.#watched = new Map([...this.#watched].filter(([id]) => states.has(id)));
    const hasOthers = open.some(({ carrier }) => carrier !== workers.self);
    const alive = hasOthers ? workers.alive() : [];
    if (hasOthers) this.#alarm.within(LOOK_MS.othersRuns);

    const busyThreads = new Set<string | null>();
    for (const run of open) {
      const isQueued = run.thread_id !== null && busyThreads.has(run.thread_id);
      busyThreads.add(run.thread_id);
      const mayBegin = run.state !== 'running' || run.sent > 0 || (!isQueued && this.#jobs.size < LIMITS.runsAtOnce);
      if (run.carrier !== workers.self) this.#watch(run, alive, isQueued);
      else if (mayBegin) void this.#execute(run.id);
    }
  }

  /** Takes a run that is free, and fails one that is long overdue. */
  #watch(run: Run, alive: Worker[], isQueued: boolean): void {
    const { runs, workers, clock, log } = this.deps;
    const carrier = alive.find(({ id }) => id === run.carrier)?.id;
    const known = this.#watched.get(run.id);
    const since = known && known.carrier === carrier ? known.since : clock.now();
    this.#watched.set(run.id, { carrier, since });

    if (!carrier && mayExecute(runs.account, run)) {
      const serviceCan = alive.some(({ role, account }) => role !== 'host' && mayExecute(account, run));
      const leavesIt = this.#role === 'host' && serviceCan && clock.now() - since < HAND_OFF_MS;
      // A process holds its lock file before its row in `workers` is written.
      if (leavesIt || this.#beingTaken.has(run.id) || (run.carrier && workers.isAlive(run.carrier))) return;
      this.#beingTaken.add(run.id);
      runs
        .take(run, workers.self)
        .catch((error) => logFailure(log, `The run ${run.id} could not be taken`, error))
        .finally(() => this.#beingTaken.delete(run.id));
      return;
    }
    const patience = carrier ? Math.max(since, run.deadline) + PATIENCE_MS.liveCarrier : since + PATIENCE_MS.noCarrier;
    const isWaiting = isQueued || (carrier !== undefined && run.started_at === null);
    if (isWaiting || clock.now() <= Math.max(patience, run.deadline)) return;
    this.#watched.delete(run.id);
    if (run.state === 'running') runs.end(run, { error: timeoutError(run) });
    void runs.release(run);
  }

  async #execute(id: string): Promise<void> {
    const { runs, log } = this.deps;
    if (this.#jobs.has(id)) return;
    const job = new AbortController();
    this.#jobs.set(id, job);
    try {
      // Read again: its last carrier may have marked it as sent just before dying.
      const found = runs.get(id);
      const run = found.started_at === null ? await runs.startClock(id) : found;
      if (run.state !== 'running') job.abort(runEnded());
      if (run.state === 'running' || (run.state === 'cancelled' && run.sent)) {
        await new RunJob(this.deps, run, this.recoveryMs, job.signal).execute();
      }
      if (job.signal.reason?.code === 'shutting_down') return;
      // The run holds its thread until here, so that its interrupt cannot hit the next run's turn.
      await runs.release(run);
      log.info('A run ended', { run: id, model: run.model, client: run.client, state: runs.find(id)?.state });
    } catch (error) {
      // The run is still ours, so the next look takes it up again.
      logFailure(log, `The run ${id} could not be recorded`, error);
      this.#alarm.within(5 * SECOND);
    } finally {
      this.#jobs.delete(id);
    }
  }
}
