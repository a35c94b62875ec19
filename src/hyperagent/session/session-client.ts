import { z } from 'zod';
import { BridgeError, type ErrorCode, hasCode } from '../../base/errors.js';
import { parseJson } from '../../base/json.js';
import { LIMITS, MIB } from '../../base/limits.js';
import { asConnectionError, type HttpReply, type Network, readText } from '../../base/network.js';
import { retryAfterMs, SECOND, withDeadline } from '../../base/time.js';
import type { Cookies } from '../cookies/cookie-file.js';
import { type CookieJar, copyAgain } from '../cookies/cookie-jar.js';
import { SESSION_COOKIE } from '../cookies/rows.js';
import { afterSending, explainFailure, showsNotTaken, threadGone, withRetries } from '../failures.js';

export type SessionState = 'valid' | 'expired' | 'missing' | 'unreadable' | 'unknown';

export interface SessionObserver {
  onState?(state: SessionState): void;
  /** Hears whether each assumption about the API held. The name holds no id. */
  onAssumption?(name: string, held: boolean): void;
}

export interface Call<T> {
  body?: object;
  /** The shape of the reply, where we read it. */
  reply?: z.ZodType<T>;
  signal?: AbortSignal;
  /** A call that few clients are known to make: it is tried once, and its refusal says nothing of the session. */
  optional?: boolean;
}

const accountSchema = z.object({ userId: z.union([z.string(), z.number()]) });

const STATE_OF: Partial<Record<ErrorCode, SessionState>> = {
  cookies_missing: 'missing',
  cookies_unreadable: 'unreadable',
  session_expired: 'expired',
};

/** HTTP calls signed with the cookies, which are read again before each one. */
export class SessionClient {
  state: SessionState = 'unknown';

  constructor(
    readonly network: Network,
    private readonly baseUrl: string,
    private readonly cookies: Cookies,
    readonly observer: SessionObserver = {},
  ) {}

  /** A free call. */
  call<T = unknown>(method: string, path: string, call: Call<T> = {}): Promise<T> {
    let askedWait = 0;
    const once = (): Promise<T> =>
      withDeadline((call.optional ? 10 : 30) * SECOND, call.signal, async (signal) => {
        const jar = this.#readJar();
        const reply = await this.#send(jar, method, path, 'application/json', call.body, signal);
        askedWait = retryAfterMs(reply.headers['retry-after']);
        const succeeded = reply.statusCode < 300 && !String(reply.headers['content-type']).includes('html');
        const text = await readText(reply, succeeded ? LIMITS.requestBytes : MIB);
        const parsed = succeeded ? call.reply?.safeParse(parseJson(text)) : undefined;
        const error = succeeded && parsed?.success !== false ? undefined : this.#explain(jar, path, reply, text);
        this.#note(method, path, jar, error, call.optional);
        if (error) throw error;
        return parsed?.data as T;
      }).catch((error) => Promise.reject(asConnectionError(error)));
    return call.optional ? once() : withRetries(once, call.signal, () => askedWait);
  }

  /** The billed call. It is made once, whatever happens. */
  async openStream(path: string, body: { content: string }, signal: AbortSignal): Promise<HttpReply['body']> {
    signal.throwIfAborted();
    const jar = this.#readJar();
    const reply = await this.#send(jar, 'POST', path, 'text/event-stream', body, signal).catch((error) =>
      Promise.reject(afterSending(asConnectionError(error))),
    );
    const isStream = reply.statusCode < 300 && !/json|html/.test(String(reply.headers['content-type']));
    const text = isStream ? '' : await readText(reply, MIB).catch(() => '');
    const error = isStream ? undefined : this.#explain(jar, path, reply, text, body.content);
    this.#note('POST', path, jar, error);
    if (error) throw showsNotTaken(reply.statusCode) ? error : afterSending(error);
    return reply.body;
  }

  /** Asks Hyperagent whether the cookies work. It costs nothing. */
  async check(signal?: AbortSignal): Promise<void> {
    try {
      await this.call('GET', '/api/auth/me', { reply: accountSchema, signal });
    } catch (error) {
      if (!signal?.aborted && !STATE_OF[BridgeError.from(error).code]) this.#setState('unknown');
      throw error;
    }
  }

  #send(
    jar: CookieJar,
    method: string,
    path: string,
    accept: string,
    body: object | undefined,
    signal: AbortSignal,
  ): Promise<HttpReply> {
    const url = new URL(path, this.baseUrl);
    const headers = {
      accept,
      cookie: jar.header(url.pathname),
      origin: this.baseUrl,
      referer: `${this.baseUrl}/`,
      ...(body && { 'content-type': 'application/json' }),
    };
    return this.network.request(url, { method, headers, body: body && JSON.stringify(body), signal });
  }

  #explain(jar: CookieJar, path: string, { statusCode, headers }: HttpReply, text: string, sent?: string): BridgeError {
    if (statusCode === 404 && path.startsWith('/api/threads/')) return threadGone();
    const { source } = this.cookies;
    const cause = jar.hasSession ? 'the session has expired' : `the ${SESSION_COOKIE} row is missing`;
    const reason = `Hyperagent does not accept the cookies in ${source.name}: ${cause}.`;
    const expired = (): BridgeError => new BridgeError('session_expired', reason, copyAgain(source));
    return explainFailure({ status: statusCode, contentType: String(headers['content-type']), text }, expired, sent);
  }

  #note(method: string, path: string, jar: CookieJar, error: BridgeError | undefined, optional = false): void {
    this.observer.onAssumption?.(`${method} ${path.replace(/(?<=threads\/)[^/]+/, ':id').replace(/\?.*/, '')}`, !error);
    const state = !error ? 'valid' : hasCode(error, 'session_expired') ? 'expired' : undefined;
    // A late answer about cookies that were since replaced is no news.
    if (state && !optional && (state === this.state || this.#isCurrent(jar))) this.#setState(state);
  }

  #isCurrent(jar: CookieJar): boolean {
    try {
      return this.#readJar() === jar;
    } catch {
      return false;
    }
  }

  #readJar(): CookieJar {
    try {
      return this.cookies.read();
    } catch (error) {
      this.#setState(STATE_OF[BridgeError.from(error).code] ?? 'unknown');
      throw error;
    }
  }

  #setState(state: SessionState): void {
    this.state = state;
    this.observer.onState?.(state);
  }
}
