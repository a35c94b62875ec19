import { Bell } from './base/bell.js';
import { type Clock, SYSTEM_CLOCK } from './base/clock.js';
import { digestOf } from './base/ids.js';
import { type Log, logFailure } from './base/log.js';
import type { Models } from './base/models.js';
import { Network } from './base/network.js';
import { SECOND, within } from './base/time.js';
import { Delivery } from './events/delivery.js';
import { Endpoints } from './events/endpoints.js';
import { Events } from './events/events.js';
import { cookieFile } from './hyperagent/cookies/cookie-file.js';
import { OfficialClient } from './hyperagent/official/official-client.js';
import { OfficialUpstream } from './hyperagent/official/official-upstream.js';
import { SignInFile } from './hyperagent/official/sign-in.js';
import { Router } from './hyperagent/router.js';
import { SessionClient } from './hyperagent/session/session-client.js';
import { SessionUpstream } from './hyperagent/session/session-upstream.js';
import type { ApiObserver } from './hyperagent/upstream.js';
import { allowedModels } from './profile/models.js';
import { statePath } from './profile/paths.js';
import type { Settings } from './profile/settings.js';
import { Ledger } from './provider/ledger.js';
import { RequestRecords } from './provider/request-records.js';
import { Runs } from './runs/runs.js';
import { Scheduler } from './runs/scheduler.js';
import { UserThreads } from './runs/user-threads.js';
import { FaultLog } from './status/fault-log.js';
import { Store } from './store/store.js';
import { Workers } from './store/workers.js';
import { Books } from './turns/books.js';
import { Budget } from './turns/budget.js';
import { CostCollector } from './turns/cost-collector.js';
import { UsageReadings } from './turns/usage-readings.js';
import { UsageReport } from './turns/usage-report.js';

interface Options {
  clock?: Clock;
  apiObserver?: ApiObserver;
}

/**
 * One profile's parts, wired together. Making it touches neither the disk nor the network.
 * Each part names in its own type the others that it uses, and never this class.
 */
export class Bridge {
  readonly clock: Clock;
  readonly store: Store;
  readonly workers: Workers;
  readonly network: Network;
  readonly faultLog: FaultLog;
  readonly signIn: SignInFile;
  readonly official: OfficialClient;
  readonly session: SessionClient;
  readonly upstream: Router;
  readonly events: Events;
  readonly books: Books;
  readonly budget: Budget;
  readonly readings: UsageReadings;
  readonly costs: CostCollector;
  readonly usage: UsageReport;
  readonly ledger: Ledger;
  readonly requestRecords: RequestRecords;
  readonly userThreads: UserThreads;
  readonly runs: Runs;
  readonly scheduler: Scheduler;
  readonly endpoints: Endpoints;
  readonly delivery: Delivery;

  constructor(
    readonly settings: Settings,
    readonly log: Log,
    { clock = SYSTEM_CLOCK, apiObserver }: Options = {},
  ) {
    const locksDir = statePath(settings, 'locks');
    const store = new Store(statePath(settings, 'database'), new Bell(`${locksDir}/bell`), log);
    const workers = new Workers(store, locksDir);
    const network = new Network(settings);
    const events = new Events(store, clock);
    [this.clock, this.store, this.workers, this.network, this.events] = [clock, store, workers, network, events];

    this.faultLog = new FaultLog(store, settings, clock);
    this.signIn = new SignInFile(settings);
    this.official = new OfficialClient(this.signIn, network, apiObserver);
    this.session = new SessionClient(network, settings.baseUrl, cookieFile(settings), apiObserver);
    this.upstream = new Router(
      new SessionUpstream(this.session),
      new OfficialUpstream(this.official),
      settings.route,
      log,
      (route, call, error) => {
        this.faultLog.note(route, call, error);
        if (route === 'session') this.#noteSession();
      },
    );

    this.books = new Books(store, workers, clock);
    this.budget = new Budget(
      store,
      workers,
      settings.dailyCaps,
      (topic, detail) => events.add(topic, { detail }),
      clock,
    );
    this.readings = new UsageReadings(store);
    this.costs = new CostCollector(this);
    this.usage = new UsageReport(store, workers, clock);
    this.ledger = new Ledger(store, workers, clock);
    this.requestRecords = new RequestRecords(store, workers);

    const userThreads = new UserThreads(store, (id) => this.ledger.get(id) !== undefined);
    const currentUser = async (): Promise<string | undefined> =>
      settings.route === 'official' ? undefined : this.session.currentAccount();
    this.userThreads = userThreads;
    this.runs = new Runs({
      store,
      events,
      userThreads,
      clock,
      locksDir,
      account: accountOf(settings),
      defaultEffort: settings.effort,
      currentUser,
    });
    this.scheduler = new Scheduler(this, settings.recoverySeconds * SECOND);
    this.endpoints = new Endpoints(store);
    const wholeEvent = this.runs.wholeEvent.bind(this.runs);
    this.delivery = new Delivery(
      { store, events, endpoints: this.endpoints, network, clock, log, wholeEvent },
      locksDir,
    );
  }

  readonly models = (): Models => allowedModels(this.settings);

  /** Lets what must not be cut short finish. The process should exit next. */
  async close(): Promise<void> {
    this.delivery.stop();
    await this.scheduler.stop();
    await within(SECOND, this.costs.stop());
    await this.official.tokens.settled();
    this.workers.leave();
    await this.store.close();
  }

  #noteSession(): void {
    const { state } = this.session;
    try {
      if (state === 'valid' || state === 'expired')
        this.events.noteSession(this.settings.cookiesFile, state === 'expired');
    } catch (error) {
      logFailure(this.log, "The session's state could not be recorded", error);
    }
  }
}

/** Processes that read the same credential files, and choose between them alike, can carry each other's runs. */
function accountOf({ baseUrl, route, cookiesFile }: Settings): string {
  return `${digestOf(`${baseUrl} ${cookiesFile}`)}/${route}`;
}
