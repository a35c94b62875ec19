import type { Clock } from './base/clock.js';
import type { Log } from './base/log.js';
import type { Models } from './base/models.js';
import { Network } from './base/network.js';
import { SECOND, within } from './base/time.js';
import { Delivery } from './events/delivery.js';
import { cookieFile } from './hyperagent/cookies/cookie-file.js';
import { OfficialClient } from './hyperagent/official/official-client.js';
import { OfficialUpstream } from './hyperagent/official/official-upstream.js';
import { Router } from './hyperagent/router.js';
import { SessionClient } from './hyperagent/session/session-client.js';
import { SessionUpstream } from './hyperagent/session/session-upstream.js';
import type { ApiObserver } from './hyperagent/upstream.js';
import { LocalState } from './local-state.js';
import { allowedModels } from './profile/models.js';
import { statePath } from './profile/paths.js';
import type { Settings } from './profile/settings.js';
import { RequestRecords } from './provider/request-records.js';
import { Runs } from './runs/runs.js';
import { Scheduler } from './runs/scheduler.js';
import { UserThreads } from './runs/user-threads.js';
import { Books } from './turns/books.js';
import { CostCollector } from './turns/cost-collector.js';
import { UsageReadings } from './turns/usage-readings.js';

interface Options {
  clock?: Clock;
  apiObserver?: ApiObserver;
}

/**
 * The objects of one profile, wired together. Making it touches neither the disk nor the network.
 * Each names the others that it needs in a `Deps` type of its own, and never this class.
 */
export class Bridge extends LocalState {
  readonly network: Network;
  readonly official: OfficialClient;
  readonly session: SessionClient;
  readonly upstream: Router;
  readonly books = new Books(this.store, this.workers, this.clock);
  readonly readings = new UsageReadings(this.store);
  readonly costs = new CostCollector(this);
  readonly requestRecords = new RequestRecords(this, statePath(this.settings, 'locks'));
  readonly userThreads = new UserThreads(this.store, (id) => this.providerThreads.get(id) !== undefined);
  readonly runs: Runs;
  readonly scheduler: Scheduler;
  readonly delivery: Delivery;

  constructor(settings: Settings, log: Log, { clock, apiObserver }: Options = {}) {
    super(settings, log, clock);
    this.network = new Network(settings);
    this.official = new OfficialClient(this.signIn, this.network, apiObserver);
    this.session = new SessionClient(this.network, settings.baseUrl, cookieFile(settings), apiObserver);
    const session = new SessionUpstream(this.session);
    const official = new OfficialUpstream(this.official);
    this.upstream = new Router(session, official, settings.route, this.accountStatus);

    const locksDir = statePath(settings, 'locks');
    const currentUser = async (): Promise<string | undefined> =>
      settings.route === 'official' ? undefined : this.session.currentAccount();
    this.runs = new Runs({ ...this, locksDir, defaultEffort: settings.effort, caps: settings.dailyCaps, currentUser });
    this.scheduler = new Scheduler(this, settings.recoverySeconds * SECOND);
    this.delivery = new Delivery({ ...this, fullEvent: (id) => this.runs.fullEvent(id) }, locksDir);
  }

  readonly models = (): Models => allowedModels(this.settings);

  /** Lets what must not be cut short finish. The process should exit next. */
  override async close(): Promise<void> {
    this.delivery.stop();
    await this.scheduler.stop();
    await within(SECOND, this.costs.stop());
    await this.official.tokens.settled();
    await super.close();
  }
}
