import type { Models } from '../base/models.js';
import type { Endpoints } from '../events/endpoints.js';
import type { Events } from '../events/events.js';
import type { OfficialClient } from '../hyperagent/official/official-client.js';
import type { SignInFile } from '../hyperagent/official/sign-in.js';
import type { Router } from '../hyperagent/router.js';
import type { Settings } from '../profile/settings.js';
import type { ProviderThreads } from '../provider/provider-threads.js';
import type { Runs } from '../runs/runs.js';
import type { Store } from '../store/store.js';
import type { Budget } from '../turns/budget.js';
import type { UsageReport } from '../turns/usage-report.js';
import type { AccountStatus } from './account-status.js';

/** What the reports read. */
export interface StatusDeps {
  settings: Settings;
  models(): Models;
  store: Store;
  accountStatus: AccountStatus;
  signIn: SignInFile;
  upstream: Router;
  official: OfficialClient;
  budget: Budget;
  usage: UsageReport;
  providerThreads: ProviderThreads;
  runs: Runs;
  events: Events;
  endpoints: Endpoints;
}
