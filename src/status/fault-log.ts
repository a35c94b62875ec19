import fs from 'node:fs';
import type { Clock } from '../base/clock.js';
import { BridgeError, type ErrorCode, tryOr } from '../base/errors.js';
import type { Route } from '../hyperagent/upstream.js';
import { statePath } from '../profile/paths.js';
import type { Settings } from '../profile/settings.js';
import type { Store } from '../store/store.js';

/** A fault of a route is over once any call on it works. One of `turn` is over only once a turn works. */
export type Subject = Route | 'turn';

export interface Fault {
  code: ErrorCode;
  reason: string;
  nextStep: string;
  at: number;
  /** The version of the route's credential file. A fault of an older one no longer holds. */
  credential: string;
}

const OF_ROUTE: ErrorCode[] = ['cookies_unreadable', 'session_expired', 'not_signed_in'];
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

/** What Hyperagent last refused, as any process of the profile saw it. It holds our own words only, never a quote. */
export class FaultLog {
  /** What this process has seen and the database doesn't hold yet, or can't. */
  readonly #unsaved = new Map<Subject, Fault | null>();

  constructor(
    private readonly store: Store,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  /** Records the outcome of a turn, or of a free check. With no `thrown`, it worked. It never throws. */
  note(route: Route, call: 'turn' | 'check', thrown?: unknown): void {
    if (thrown === undefined) {
      for (const subject of call === 'turn' ? [route, call] : [route]) this.#set(subject, null);
      return;
    }
    const { code, reason, nextStep, httpStatus } = BridgeError.from(thrown);
    const wouldRecur = OF_ROUTE.includes(code) || OF_TURN.includes(code) || (code === 'stream_broke' && httpStatus);
    if (code === 'cookies_missing' || (call === 'turn' && !wouldRecur)) return;
    const isOfRoute = call === 'check' || OF_ROUTE.includes(code) || (code === 'unreachable' && !httpStatus);
    const subject = isOfRoute ? route : 'turn';
    this.#set(subject, { code, reason, nextStep, at: this.clock.now(), credential: this.#credentialOf(subject) });
  }

  get(subject: Subject): Fault | undefined {
    const fault = this.#unsaved.has(subject) ? this.#unsaved.get(subject) : this.#saved(subject);
    return fault && fault.credential === this.#credentialOf(subject) ? fault : undefined;
  }

  /** A database that can't be read is a fault with a check of its own. */
  #saved(subject: Subject): Fault | null | undefined {
    return tryOr(undefined, () => this.store.fact<Fault | null>(`fault ${subject}`));
  }

  #set(subject: Subject, fault: Fault | null): void {
    if (!fault && !this.#unsaved.get(subject) && !this.#saved(subject)) return;
    this.#unsaved.set(subject, fault);
    if (!this.store.exists()) return;
    void this.store
      .writeEventually(() => this.store.setFact(`fault ${subject}`, fault))
      .then(() => {
        if (this.#unsaved.get(subject) === fault) this.#unsaved.delete(subject);
      });
  }

  #credentialOf(subject: Subject): string {
    if (subject === 'turn') return '';
    const file = subject === 'session' ? this.settings.cookiesFile : statePath(this.settings, 'signIn');
    return `${file} ${fs.existsSync(file) && fs.statSync(file).mtimeMs}`;
  }
}
