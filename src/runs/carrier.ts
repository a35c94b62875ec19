import { BridgeError } from '../errors.js';
import { LIMITS } from '../limits.js';
import { type Log, logFailure } from '../log.js';
import type { Role, Workers } from '../store/workers.js';
import { MINUTE, pollFor, SECOND } from '../time.js';
import { type RunParts, RunTurn, timeIsUp } from './run-turn.js';
import type { Run } from './runs.js';

const TICK_MS = 200;
/** How long a host leaves a run to the service before it takes the run itself. */
const HAND_OFF_MS = 5 * SECOND;
/** How long a run may outlast its timeout, so that a live carrier can have a last look at the thread. */
const GRACE_MS = 15 * SECOND;

interface Job {
  run: Run;
  controller: AbortController;
  /** The process is leaving, and the turn is to go on without it. */
  abandoned?: boolean;
}

/** Carries runs in this process: takes free ones from the database, and those whose carrier has died. */
export class Carrier {
  readonly #jobs = new Map<string, Job>();
  #leftToService = new Map<string, number>();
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
    const isOurs = ({ carrier, account }: Run): boolean =>
      carrier === this.workers.self || (!carrier && account === runs.account);
    return this.#jobs.size > 0 || runs.open().some(isOurs);
  }

  /** Leaves running turns running. The next process reads their answers from the threads. */
  async stop(): Promise<void> {
    for (const timer of this.#timers.splice(0)) clearInterval(timer);
    for (const job of this.#jobs.values()) {
      if (job.controller.signal.aborted) continue;
      job.abandoned = true;
      job.controller.abort(new BridgeError('shutting_down', 'The process is ending.', ''));
    }
    await pollFor(3 * SECOND, () => !this.#jobs.size);
  }

  /** Cancels a run, and interrupts its turn at once if it has no live carrier to do that. */
  async cancel(id: string): Promise<Run> {
    const run = this.parts.runs.cancel(id);
    const isOrphan = run.carrier && !this.workers.isAlive(run.carrier);
    if (isOrphan && run.account === this.parts.runs.account) await this.#letGo(run, run.state !== 'completed');
    this.tick();
    return run;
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
    const { runs } = this.parts;
    const open = runs.open();
    const running = new Set(open.filter(({ state }) => state === 'running').map(({ id }) => id));
    for (const [id, { controller }] of this.#jobs) {
      if (!running.has(id)) controller.abort(new BridgeError('cancelled', 'The run has ended.', ''));
    }

    const owned = this.#takeWhatIsFree(open);
    const busyThreads = new Set<string | null>();
    for (const run of open) {
      const isQueued = run.thread_id !== null && busyThreads.has(run.thread_id);
      busyThreads.add(run.thread_id);
      const job = this.#jobs.get(run.id);
      const isOwned = owned.has(run.id);
      // A run that was sent by a carrier now dead gets a look at its thread first, however late it is.
      const isRecovery = isOwned && (job?.run ?? run).sent > 0;
      if (!isRecovery && Date.now() > run.deadline + (isOwned ? 0 : GRACE_MS)) {
        runs.fail(run.id, timeIsUp(run));
        if (!job) runs.handOver(isOwned ? { id: run.id, carrier: this.workers.self } : run, null);
      } else if (isOwned && !job) {
        const mayStart = !isQueued && this.#jobs.size < LIMITS.runsAtOnce;
        if (run.state !== 'running' || run.sent || mayStart) this.#begin(run.id);
      }
    }
  }

  /** Gives the ids of all the runs that are ours now. */
  #takeWhatIsFree(open: Run[]): Set<string> {
    const { runs } = this.parts;
    const owned = new Set<string>();
    if (!open.length) return owned;
    const alive = this.workers.alive();
    const serviceIsUp = alive.some(({ role, account }) => role !== 'host' && account === runs.account);
    const waiting = new Map<string, number>();
    for (const run of open) {
      if (run.carrier === this.workers.self) owned.add(run.id);
      if (run.account !== runs.account || alive.some(({ id }) => id === run.carrier)) continue;
      const since = this.#leftToService.get(run.id) ?? Date.now();
      if (this.#role === 'host' && serviceIsUp && Date.now() - since < HAND_OFF_MS) waiting.set(run.id, since);
      else if (runs.handOver(run, this.workers.self)) owned.add(run.id);
    }
    this.#leftToService = waiting;
    return owned;
  }

  #begin(id: string): void {
    // Read again: its last carrier may have marked it as sent just before dying.
    const job: Job = { run: this.parts.runs.get(id), controller: new AbortController() };
    this.#jobs.set(id, job);
    this.#carry(job).then(
      () => {
        this.#jobs.delete(id);
        setImmediate(() => this.tick());
      },
      (error) => {
        this.#jobs.delete(id);
        logFailure(this.log, `The run ${id} could not be recorded`, error);
      },
    );
  }

  async #carry(job: Job): Promise<void> {
    const { run, controller } = job;
    if (run.state !== 'running') return this.#letGo(run, run.state === 'cancelled');
    const turn = new RunTurn(this.parts, run, controller.signal);
    await turn.carry();
    if (job.abandoned) return;
    const ended = this.parts.runs.find(run.id);
    this.log.info({ run: run.id, model: run.model, state: ended?.state }, 'A run ended');
    const wasStopped = controller.signal.aborted && ended?.state !== 'completed';
    await this.#letGo({ ...run, ...turn.progress }, wasStopped || turn.mustInterrupt);
  }

  /** The run holds its thread until the interrupt is through, so that it cannot hit the next run's turn. */
  async #letGo(run: Run, interrupt: boolean): Promise<void> {
    const { runs, upstream, userThreads } = this.parts;
    if (interrupt && run.sent && run.thread_id) {
      await upstream
        .interrupt(userThreads.find(run.thread_id).thread)
        .catch((error) => logFailure(this.log, `The turn in ${run.thread_id} could not be interrupted`, error));
    }
    runs.handOver(run, null);
  }
}
