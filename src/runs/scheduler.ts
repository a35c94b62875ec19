import { BridgeError } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import { type Log, logFailure } from '../base/log.js';
import { MINUTE, pollFor, SECOND } from '../base/time.js';
import type { Role, Worker, Workers } from '../store/workers.js';
import { type RunParts, RunTurn, timeIsUp } from './run-turn.js';
import type { Run, Runs } from './runs.js';

const TICK_MS = 200;
/** How long a host leaves a run to the service before it takes the run itself. */
const HAND_OFF_MS = 5 * SECOND;
/** How long we watch another's run be overdue before we fail it. A live carrier may be reading its answer. */
const PATIENCE_MS = { noCarrier: 2 * HAND_OFF_MS, liveCarrier: 3 * MINUTE };
/** A carrier that notices its timeout this late was asleep, and the answer may have come meanwhile. */
const ASLEEP_MS = 5 * SECOND;

interface Job {
  /** As it stood when the job began. */
  run: Run;
  controller: AbortController;
  /** The turn is to go on unheard, and its answer to be read from the thread. */
  abandoned?: boolean;
}

/** An account is `credentials/route`. Reading an answer bills nobody, so for a sent run the route may differ. */
function mayCarry(account: string, run: Run): boolean {
  return run.sent ? account.split('/')[0] === run.account.split('/')[0] : account === run.account;
}

/** Carries runs in this process: takes free ones from the database, and those whose carrier has died. */
export class Carrier {
  readonly #jobs = new Map<string, Job>();
  /** For each run that is not ours: who held it when we last looked, and since when. */
  #watched = new Map<string, { holder: string | undefined; since: number }>();
  #role: Role = 'host';
  #timers: NodeJS.Timeout[] = [];

  constructor(
    private readonly parts: RunParts,
    private readonly workers: Workers,
    private readonly log: Log,
  ) {}

  start(role: Role): void {
    const { runs } = this.parts;
    this.#role = role;
    this.workers.join(role, runs.account);
    runs.forgetOld();
    this.#timers = [
      setInterval(() => this.tick(), TICK_MS),
      setInterval(() => this.#guarded(() => runs.forgetOld()), 60 * MINUTE),
    ];
    this.tick();
  }

  /** Whether a run would lose its carrier, or find none, if this process ended now. */
  isNeeded(): boolean {
    const { runs } = this.parts;
    const isOurs = (run: Run): boolean =>
      run.carrier ? run.carrier === this.workers.self : mayCarry(runs.account, run);
    return this.#jobs.size > 0 || runs.open().some(isOurs);
  }

  /** Leaves running turns running. The next process reads their answers from the threads. */
  async stop(): Promise<void> {
    for (const timer of this.#timers.splice(0)) clearInterval(timer);
    for (const job of this.#jobs.values()) abandon(job);
    await pollFor(3 * SECOND, () => !this.#jobs.size);
  }

  /** Cancels a run, and interrupts its turn at once if it has no live carrier to do that. */
  async cancel(id: string): Promise<Run> {
    const { runs } = this.parts;
    const run = runs.cancel(id);
    const isOrphan = run.carrier && !this.workers.isAlive(run.carrier) && mayCarry(runs.account, run);
    if (isOrphan) this.workers.join('host', runs.account);
    if (isOrphan && runs.handOver(run, this.workers.self)) await this.#begin(id);
    this.tick();
    return run;
  }

  /** Stops the unfinished runs, and clears runs, events and endpoints. */
  async reset(): Promise<ReturnType<Runs['reset']>> {
    await Promise.all(this.parts.runs.open().map(({ id }) => this.cancel(id)));
    return this.parts.runs.reset();
  }

  tick(): void {
    if (this.#timers.length) this.#guarded(() => this.#tick());
  }

  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      logFailure(this.log, 'The runs could not be attended to', error);
    }
  }

  #tick(): void {
    const open = this.parts.runs.open();
    const running = new Set(open.filter(({ state }) => state === 'running').map(({ id }) => id));
    for (const [id, { controller }] of this.#jobs) {
      if (!running.has(id)) controller.abort(new BridgeError('cancelled', 'The run has ended.', ''));
    }
    const alive = open.length ? this.workers.alive() : [];
    const ids = new Set(open.map(({ id }) => id));
    this.#watched = new Map([...this.#watched].filter(([id]) => ids.has(id)));
    const busyThreads = new Set<string | null>();
    for (const run of open) {
      const isQueued = run.thread_id !== null && busyThreads.has(run.thread_id);
      busyThreads.add(run.thread_id);
      if (run.carrier === this.workers.self || this.#takeIfFree(run, alive)) this.#advance(run.id, isQueued);
    }
  }

  #takeIfFree(run: Run, alive: Worker[]): boolean {
    const { runs } = this.parts;
    const holder = alive.find(({ id }) => id === run.carrier)?.id;
    const known = this.#watched.get(run.id);
    const since = known && known.holder === holder ? known.since : Date.now();
    this.#watched.set(run.id, { holder, since });

    if (!holder && mayCarry(runs.account, run)) {
      const serviceCan = alive.some(({ role, account }) => role !== 'host' && mayCarry(account, run));
      const leavesIt = this.#role === 'host' && serviceCan && Date.now() - since < HAND_OFF_MS;
      return !leavesIt && runs.handOver(run, this.workers.self);
    }
    const patience = holder ? Math.max(since, run.deadline) + PATIENCE_MS.liveCarrier : since + PATIENCE_MS.noCarrier;
    if (Date.now() > Math.max(patience, run.deadline)) {
      runs.fail(run.id, timeIsUp(run));
      runs.handOver(run, null);
    }
    return false;
  }

  #advance(id: string, isQueued: boolean): void {
    const { runs } = this.parts;
    // Read again: its last carrier may have marked it as sent just before dying.
    const run = runs.find(id);
    if (!run) return;
    const job = this.#jobs.get(id);
    const overdueMs = run.state === 'running' ? Date.now() - run.deadline : 0;
    if (job) {
      // A job that began with the message sent is a recovery, which ends by itself after a look at the thread.
      if (overdueMs <= 0 || job.run.sent || job.abandoned) return;
      if (run.sent && overdueMs > ASLEEP_MS) abandon(job);
      else runs.fail(id, timeIsUp(run));
    } else if (!run.sent && overdueMs > 0) {
      runs.fail(id, timeIsUp(run));
    } else if (run.state !== 'running' || run.sent || (!isQueued && this.#jobs.size < LIMITS.runsAtOnce)) {
      void this.#begin(id);
    }
  }

  async #begin(id: string): Promise<void> {
    try {
      const job: Job = { run: this.parts.runs.get(id), controller: new AbortController() };
      this.#jobs.set(id, job);
      await this.#carry(job);
      setImmediate(() => this.tick());
    } catch (error) {
      // The run is still ours, so the next tick takes it up again.
      logFailure(this.log, `The run ${id} could not be recorded`, error);
    } finally {
      this.#jobs.delete(id);
    }
  }

  async #carry(job: Job): Promise<void> {
    const { runs, upstream, userThreads } = this.parts;
    const { run, controller } = job;
    // In a run that is found after its timeout, a turn under way is more likely someone else's.
    const mayInterrupt = Date.now() < run.deadline;
    const turn = new RunTurn(this.parts, run, controller.signal);
    if (run.state === 'running') await turn.carry();
    if (job.abandoned) return;
    const state = runs.find(run.id)?.state;
    this.log.info('A run ended', { run: run.id, model: run.model, state });

    // The run holds its thread until the interrupt is through, so that it cannot hit the next run's turn.
    const wasStopped = state === 'cancelled' || (controller.signal.aborted && state !== 'completed');
    const { sent, thread_id } = turn.progress;
    if (mayInterrupt && sent && thread_id && (wasStopped || turn.mustInterrupt)) {
      await upstream
        .interrupt(userThreads.find(thread_id).thread)
        .catch((error) => logFailure(this.log, `The turn in ${thread_id} could not be interrupted`, error));
    }
    runs.handOver(run, null);
  }
}

function abandon(job: Job): void {
  if (job.controller.signal.aborted) return;
  job.abandoned = true;
  job.controller.abort(new BridgeError('shutting_down', 'The turn goes on unheard.', ''));
}
