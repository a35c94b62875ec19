import { BridgeError, hasCode } from '../base/errors.js';
import type { Log } from '../base/log.js';
import type { Settings } from '../profile/settings.js';
import type { OfficialUpstream } from './official/official-upstream.js';
import type { SessionUpstream } from './session/session-upstream.js';
import {
  CLOSES_SESSION_ROUTE,
  type Locator,
  type Route,
  type Thread,
  type TurnRequest,
  type Upstream,
  type UpstreamEvent,
} from './upstream.js';

/** The cookies don't work, and the message is known not to have been taken. */
function closesSessionRoute(error: unknown): error is BridgeError {
  return hasCode(error, ...CLOSES_SESSION_ROUTE) && !error.billed;
}

/** Both routes behind one upstream. A thread stays on its route; a new one takes the route that works. */
export class Router implements Upstream {
  #cookiesWork = true;

  constructor(
    readonly session: SessionUpstream,
    readonly official: OfficialUpstream,
    private readonly setting: Settings['route'],
    private readonly log: Log,
    /** With no `error`, the call worked. */
    private readonly onOutcome: (route: Route, call: 'turn' | 'check', error?: unknown) => void,
  ) {}

  /** The route that a new thread would take, as far as we know. */
  get route(): Route {
    if (this.setting !== 'auto') return this.setting;
    return !this.#cookiesWork && this.official.client.signIn.exists() ? 'official' : 'session';
  }

  /** The free check of the cookies. Returns their user's id. */
  async checkSession(signal?: AbortSignal): Promise<string> {
    try {
      const userId = await this.session.client.check(signal);
      this.#noteCookies(undefined);
      this.onOutcome('session', 'check');
      return userId;
    } catch (error) {
      if (!signal?.aborted) this.onOutcome('session', 'check', error);
      if (closesSessionRoute(error)) this.#noteCookies(error);
      throw error;
    }
  }

  /** A new thread tries the cookies first, since they may work again. `fallback` is the route of a second attempt. */
  async *turn(request: TurnRequest, fallback?: Route): AsyncGenerator<UpstreamEvent[], void> {
    const route = fallback ?? this.#firstRouteOf(request.thread);
    try {
      yield* this[route].turn(request);
    } catch (error) {
      if (!request.signal.aborted) this.onOutcome(route, 'turn', error);
      if (route === 'official' || !closesSessionRoute(error)) throw error;
      this.#noteCookies(error);
      if (request.thread?.route || this.route === 'session') throw error;
      // The fault is the route's, whether or not the turn now works on the other.
      this.onOutcome('session', 'check', error);
      return yield* this.turn(request, 'official');
    }
    this.onOutcome(route, 'turn');
    if (route === 'session') this.#noteCookies(undefined);
  }

  storedTurn(thread: Thread, locator: Locator): ReturnType<Upstream['storedTurn']> {
    return this.#of(thread).storedTurn(thread, locator);
  }

  usage(thread: Thread): ReturnType<Upstream['usage']> {
    return this.#of(thread).usage(thread);
  }

  interrupt(thread: Thread): Promise<void> {
    return this.#of(thread).interrupt(thread);
  }

  discard(thread: Thread): Promise<void> {
    return this.#of(thread).discard(thread);
  }

  #firstRouteOf(thread: Thread | undefined): Route {
    if (this.setting === 'auto') return thread?.route ?? 'session';
    if (!thread?.route || thread.route === this.setting) return this.setting;
    const reason = `The thread belongs to the ${thread.route} route, and HYPERAGENT_ROUTE is ${this.setting}.`;
    throw new BridgeError('thread_gone', reason, 'Start a new thread, or change the setting.');
  }

  #of({ route = this.route }: Thread): Upstream {
    return this[route];
  }

  #noteCookies(failure: BridgeError | undefined): void {
    if (this.#cookiesWork === !failure) return;
    const before = this.route;
    this.#cookiesWork = !failure;
    if (this.route === before) return;
    this.log.info(`New threads now take the ${this.route} route. ${failure?.reason ?? 'The cookies work again.'}`);
  }
}
