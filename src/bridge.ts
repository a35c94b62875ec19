import { createHash } from 'node:crypto';
import { type Log, logFailure } from './base/log.js';
import { Network } from './base/network.js';
import { SECOND, within } from './base/time.js';
import { Courier } from './events/delivery.js';
import { Endpoints } from './events/endpoints.js';
import { Events } from './events/events.js';
import { cookieFile } from './hyperagent/cookies/cookie-file.js';
import { OfficialClient } from './hyperagent/official/official-client.js';
import { OfficialUpstream } from './hyperagent/official/official-upstream.js';
import { SignInFile } from './hyperagent/official/sign-in.js';
import { Router } from './hyperagent/router.js';
import { SessionClient, type SessionState } from './hyperagent/session/session-client.js';
import { SessionUpstream } from './hyperagent/session/session-upstream.js';
import { statePath } from './profile/paths.js';
import type { Settings } from './profile/settings.js';
import { Ledger } from './provider/ledger.js';
import { Runs } from './runs/runs.js';
import { Carrier } from './runs/scheduler.js';
import { UserThreads } from './runs/user-threads.js';
import { Store } from './store/store.js';
import { Workers } from './store/workers.js';
import { UsageMeter } from './turns/books.js';

/** One profile's parts, wired together. Making it touches neither the disk nor the network. */
export class Bridge {
  readonly store: Store;
  readonly workers: Workers;
  readonly network: Network;
  readonly official: OfficialClient;
  readonly session: SessionClient;
  readonly upstream: Router;
  readonly ledger: Ledger;
  readonly userThreads: UserThreads;
  readonly meter: UsageMeter;
  readonly events: Events;
  readonly endpoints: Endpoints;
  readonly runs: Runs;
  readonly carrier: Carrier;
  readonly courier: Courier;

  constructor(
    readonly settings: Settings,
    readonly log: Log,
    onAssumption?: (name: string, held: boolean) => void,
  ) {
    const locksDir = statePath(settings, 'locks');
    this.store = new Store(statePath(settings, 'database'));
    this.workers = new Workers(this.store, locksDir);
    this.network = new Network(settings);
    this.official = new OfficialClient(new SignInFile(settings), this.network, onAssumption);
    this.session = new SessionClient(this.network, settings.baseUrl, cookieFile(settings), {
      onAssumption,
      onState: (state) => this.#noteSession(state),
    });
    this.upstream = new Router(
      new SessionUpstream(this.session),
      new OfficialUpstream(this.official),
      settings.route,
      log,
    );
    this.ledger = new Ledger(this.store, this.workers);
    this.userThreads = new UserThreads(this.store, this.ledger);
    this.meter = new UsageMeter(this.store, this.upstream, log);
    this.events = new Events(this.store);
    this.endpoints = new Endpoints(this.store);
    this.runs = new Runs(this.store, this.events, this.userThreads, accountOf(settings));
    this.carrier = new Carrier(this, this.workers, log);
    this.courier = new Courier(this, locksDir);
  }

  /** Lets what must not be cut short finish. The process should exit next. */
  async close(): Promise<void> {
    this.courier.stop();
    await this.carrier.stop();
    await within(SECOND, this.meter.settled());
    await this.official.tokens.settled();
    this.workers.leave();
    this.store.close();
  }

  #noteSession(state: SessionState): void {
    try {
      this.events.noteSession(this.settings.cookiesFile, state);
    } catch (error) {
      logFailure(this.log, "The session's state could not be recorded", error);
    }
  }
}

/** Processes that read the same credential files, and choose between them alike, bill the same account. */
function accountOf({ baseUrl, route, cookiesFile }: Settings): string {
  return `${createHash('sha256').update(`${baseUrl} ${cookiesFile}`).digest('base64url')}/${route}`;
}
