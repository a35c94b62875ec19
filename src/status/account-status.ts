import fs from 'node:fs';
import type { Clock } from '../base/clock.js';
import { BridgeError, type ErrorCode, tryOr } from '../base/errors.js';
import { versionOf } from '../base/files.js';
import type { Log } from '../base/log.js';
import { MINUTE } from '../base/time.js';
import type { Events } from '../events/events.js';
import type { SignInFile } from '../hyperagent/official/sign-in.js';
import { CLOSES_SESSION_ROUTE, type Outcomes, type Route, type RouteChooser } from '../hyperagent/upstream.js';
import type { Settings } from '../profile/settings.js';
import type { Store } from '../store/store.js';

export type SessionState = 'valid' | 'expired' | 'missing' | 'unreadable' | 'unknown';

/** It holds our own words only, never a quote. */
export interface Fault {
  code: ErrorCode;
  reason: string;
  nextStep: string;
  at: number;
}

/** What was last seen of one credential file. */
interface Verdict {
  /** Of the file. A verdict on an older version no longer holds. */
  version?: string;
  fault?: Fault;
  workedAt?: number;
  /** The last word of Hyperagent's was that the session is over. It outlasts the version, until cookies work again. */
  hasExpired?: boolean;
}

const STATE_OF: Partial<Record<ErrorCode, SessionState>> = {
  cookies_unreadable: 'unreadable',
  session_expired: 'expired',
};
const OF_CREDENTIALS: ErrorCode[] = ['cookies_unreadable', 'session_expired', 'not_signed_in'];
/** The failures that would stop the next turn too. */
const OF_TURN: ErrorCode[] = [
  'no_credit',
  'no_agent',
  'bot_check',
  'api_changed',
  'unreachable',
  'rate_limited',
  'refused',
  'thread_unconfirmed',
  'model_retired',
];
/** Less than a long task or two. */
export const LOW_CREDIT_USD = 5;
const TURN_FAULT = 'fault turn';

interface Deps {
  settings: Settings;
  store: Store;
  events: Events;
  signIn: SignInFile;
  clock: Clock;
  log: Log;
}

/**
 * Whether the credentials work, and so which route is in use, as any process of the profile last saw it. The router and
 * every report read it here.
 */
export class AccountStatus implements RouteChooser {
  /** What this process has seen and the database doesn't hold yet, or can't. */
  readonly #unsaved = new Map<string, unknown>();
  #loggedRoute: Route = 'session';

  constructor(private readonly deps: Deps) {}

  route(): Route {
    const { settings, signIn } = this.deps;
    if (settings.route !== 'auto') return settings.route;
    const code = this.session() === 'missing' ? 'cookies_missing' : this.faultOf('session')?.code;
    return code && CLOSES_SESSION_ROUTE.includes(code) && signIn.exists() ? 'official' : 'session';
  }

  session(): SessionState {
    if (!fs.existsSync(this.deps.settings.cookiesFile)) return 'missing';
    const { fault, workedAt } = this.#verdictOn('session');
    if (fault) return STATE_OF[fault.code] ?? 'unknown';
    return workedAt ? 'valid' : 'unknown';
  }

  /** It is over once any call on the route works. */
  faultOf(route: Route): Fault | undefined {
    return this.#verdictOn(route).fault;
  }

  /** To the minute. */
  workedAt(route: Route): number | undefined {
    return this.#verdictOn(route).workedAt;
  }

  /** It is over only once a turn works. */
  turnFault(): Fault | undefined {
    return this.#read<Fault>(TURN_FAULT);
  }

  /** As last read with these cookies, in dollars. */
  credit(): number | undefined {
    const known = this.#read<{ version?: string; usd?: number }>(this.#creditKey());
    return known?.version === this.#versionOf('session') ? known?.usd : undefined;
  }

  noteCredit(usd: number | undefined): void {
    if (usd !== this.credit()) this.#write(this.#creditKey(), { version: this.#versionOf('session'), usd });
  }

  beginCall(route: Route): Outcomes {
    const { clock } = this.deps;
    const [version, startedAt] = [this.#versionOf(route), clock.now()];
    // A late reply says nothing of a file that has been replaced since. The sign-in's is rewritten by the call itself.
    const isCurrent = (): boolean => route === 'official' || version === this.#versionOf(route);
    return {
      worked: (call) => {
        const { fault, workedAt = 0 } = this.#verdictOn(route);
        const isNews = fault ? fault.at <= startedAt : Math.abs(clock.now() - workedAt) >= MINUTE;
        if (isNews && isCurrent()) this.#judge(route, undefined);
        if (call === 'turn' && this.turnFault()) this.#write(TURN_FAULT, null);
      },
      failed: (call, thrown) => {
        const { code, reason, nextStep, httpStatus } = BridgeError.from(thrown);
        const fault = { code, reason, nextStep, at: clock.now() };
        if (code === 'cookies_missing') return;
        if (call === 'check' || OF_CREDENTIALS.includes(code) || (code === 'unreachable' && !httpStatus)) {
          if (isCurrent()) this.#judge(route, fault);
        } else if (OF_TURN.includes(code) || (code === 'stream_broke' && httpStatus)) this.#write(TURN_FAULT, fault);
      },
    };
  }

  #judge(route: Route, fault: Fault | undefined): void {
    const { store, events, clock, log } = this.deps;
    const key = this.#keyOf(route);
    const workedAt = fault ? this.workedAt(route) : clock.now();
    this.#write(key, { version: this.#versionOf(route), fault, workedAt }, (verdict): Verdict => {
      const hadExpired = store.fact<Verdict>(key)?.hasExpired ?? false;
      const hasExpired = fault !== undefined && (hadExpired || fault.code === 'session_expired');
      if (hasExpired !== hadExpired) events.add(hasExpired ? 'session.expired' : 'session.restored');
      return { ...verdict, hasExpired };
    });
    if (this.deps.settings.route !== 'auto' || this.route() === this.#loggedRoute) return;
    this.#loggedRoute = this.route();
    const why =
      this.#loggedRoute === 'session' ? '' : ` ${this.faultOf('session')?.reason ?? 'There is no cookie file.'}`;
    log.info(`New threads now take the ${this.#loggedRoute} route.${why}`);
  }

  #verdictOn(route: Route): Verdict {
    const verdict = this.#read<Verdict>(this.#keyOf(route));
    return verdict && verdict.version === this.#versionOf(route) ? verdict : {};
  }

  #fileOf(route: Route): string {
    return route === 'session' ? this.deps.settings.cookiesFile : this.deps.signIn.file;
  }

  #keyOf(route: Route): string {
    return `credentials ${this.#fileOf(route)}`;
  }

  #creditKey(): string {
    return `credit ${this.#fileOf('session')}`;
  }

  #versionOf(route: Route): string | undefined {
    return versionOf(this.#fileOf(route))?.stamp;
  }

  /** A database that can't be read is a fault with a check of its own. */
  #read<T>(key: string): T | undefined {
    const value = this.#unsaved.has(key) ? this.#unsaved.get(key) : tryOr(undefined, () => this.deps.store.fact(key));
    return (value ?? undefined) as T | undefined;
  }

  /** `complete` runs in the transaction. */
  #write<T>(key: string, value: T, complete: (value: T) => unknown = (same) => same): void {
    const { store } = this.deps;
    this.#unsaved.set(key, value);
    if (!store.exists()) return;
    void store
      .writeEventually(() => store.setFact(key, complete(value)))
      .then(() => this.#unsaved.get(key) === value && this.#unsaved.delete(key));
  }
}
