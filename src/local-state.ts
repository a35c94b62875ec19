import { type Clock, SYSTEM_CLOCK } from './base/clock.js';
import { digestOf } from './base/ids.js';
import type { Log } from './base/log.js';
import { Notifier } from './base/notifier.js';
import { Endpoints } from './events/endpoints.js';
import { Events } from './events/events.js';
import { SignInFile } from './hyperagent/official/sign-in.js';
import { statePath } from './profile/paths.js';
import type { Settings } from './profile/settings.js';
import { ProviderThreads } from './provider/provider-threads.js';
import { AccountStatus } from './status/account-status.js';
import { Store } from './store/store.js';
import { Workers } from './store/workers.js';
import { Budget } from './turns/budget.js';
import { UsageReport } from './turns/usage-report.js';

/** The part of a `Bridge` that needs no network code. A command that loads only this starts in half the time. */
export class LocalState {
  readonly store: Store;
  readonly workers: Workers;
  readonly events: Events;
  readonly endpoints: Endpoints;
  readonly providerThreads: ProviderThreads;
  readonly budget: Budget;
  readonly usage: UsageReport;
  readonly accountStatus: AccountStatus;
  readonly signIn: SignInFile;

  constructor(
    readonly settings: Settings,
    readonly log: Log,
    readonly clock: Clock = SYSTEM_CLOCK,
  ) {
    const { baseUrl, cookiesFile, route } = settings;
    const locksDir = statePath(settings, 'locks');
    const store = new Store(statePath(settings, 'database'), new Notifier(`${locksDir}/bell`), log);
    this.store = store;
    this.workers = new Workers(store, locksDir, `${digestOf(`${baseUrl} ${cookiesFile}`)}/${route}`);
    this.events = new Events(store, clock);
    this.endpoints = new Endpoints(store);
    this.providerThreads = new ProviderThreads(store, this.workers, clock);
    this.budget = new Budget(this, settings.dailyCaps, (topic, detail) => this.events.add(topic, { detail }));
    this.usage = new UsageReport(store, this.workers, clock);
    this.signIn = new SignInFile(settings);
    this.accountStatus = new AccountStatus(this);
  }

  close(): Promise<void> {
    this.workers.leave();
    return this.store.close();
  }
}
