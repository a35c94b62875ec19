import { BridgeError, hasCode } from '../base/errors.js';
import type { Settings } from '../profile/settings.js';
import type { OfficialUpstream } from './official/official-upstream.js';
import type { SessionUpstream } from './session/session-upstream.js';
import {
  CLOSES_SESSION_ROUTE,
  type Locator,
  type Route,
  type RouteChooser,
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
  constructor(
    readonly session: SessionUpstream,
    readonly official: OfficialUpstream,
    private readonly setting: Settings['route'],
    private readonly chooser: RouteChooser,
  ) {}

  /** The free check of the cookies. Returns their user's id. */
  async checkSession(signal?: AbortSignal): Promise<string> {
    const outcomes = this.chooser.beginCall('session');
    try {
      const userId = await this.session.client.check(signal);
      outcomes.worked('check');
      return userId;
    } catch (error) {
      if (!signal?.aborted) outcomes.failed('check', error);
      throw error;
    }
  }

  /** A new thread tries the cookies first, since they may work again. `fallback` is the route of a second attempt. */
  async *turn(request: TurnRequest, fallback?: Route): AsyncGenerator<UpstreamEvent[], void> {
    const route = fallback ?? this.#firstRouteOf(request.thread);
    const outcomes = this.chooser.beginCall(route);
    try {
      yield* this[route].turn(request);
    } catch (error) {
      if (request.signal.aborted) throw error;
      const hasOtherRoute = route === 'session' && this.setting === 'auto' && this.official.client.signIn.exists();
      const closesRoute = hasOtherRoute && closesSessionRoute(error);
      // That fault is the route's, whether or not the turn now works on the other.
      outcomes.failed(closesRoute ? 'check' : 'turn', error);
      if (!closesRoute || request.thread?.route) throw error;
      return yield* this.turn(request, 'official');
    }
    outcomes.worked('turn');
  }

  storedTurn(thread: Thread, locator: Locator): ReturnType<Upstream['storedTurn']> {
    return this.#of(thread).storedTurn(thread, locator);
  }

  transcript(thread: Thread, locator: Locator): ReturnType<Upstream['transcript']> {
    return this.#of(thread).transcript(thread, locator);
  }

  usage(thread: Thread): ReturnType<Upstream['usage']> {
    return this.#of(thread).usage(thread);
  }

  isTakenOver(thread: Thread, locator: Locator): Promise<boolean> {
    return this.#of(thread).isTakenOver(thread, locator);
  }

  interrupt(thread: Thread): ReturnType<Upstream['interrupt']> {
    return this.#of(thread).interrupt(thread);
  }

  #firstRouteOf(thread: Thread | undefined): Route {
    if (this.setting === 'auto') return thread?.route ?? 'session';
    if (!thread?.route || thread.route === this.setting) return this.setting;
    const reason = `The thread belongs to the ${thread.route} route, and HYPERAGENT_ROUTE is ${this.setting}.`;
    throw new BridgeError('thread_gone', reason, 'Start a new thread, or change the setting.');
  }

  #of({ route = this.chooser.route() }: Thread): Upstream {
    return this[route];
  }
}
