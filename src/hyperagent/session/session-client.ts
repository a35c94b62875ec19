import { z } from 'zod';
import { BridgeError } from '../../base/errors.js';
import { parseJson } from '../../base/json.js';
import { LIMITS, MIB } from '../../base/limits.js';
import { type HttpReply, type Network, neverConnected, readText } from '../../base/network.js';
import { retryAfterMs, SECOND, withDeadline, within } from '../../base/time.js';
import type { Cookies } from '../cookies/cookie-file.js';
import { type CookieJar, copyAgain } from '../cookies/cookie-jar.js';
import { SESSION_COOKIE } from '../cookies/rows.js';
import {
  afterSending,
  asConnectionError,
  explainFailure,
  type FailedReply,
  NOT_RESENT,
  showsNotAccepted,
  threadGone,
  withRetries,
} from '../failures.js';
import type { ApiObserver } from '../upstream.js';

export interface CallOptions<T> {
  body?: object;
  /** The shape of the reply, where we read it. */
  reply?: z.ZodType<T>;
  signal?: AbortSignal;
  /** A call that few clients are known to make: it is tried once. */
  optional?: boolean;
  /** Its refusal says nothing about the call, only about its fields. */
  isProbe?: boolean;
  /** Repeating it could make a second one. */
  makesThread?: boolean;
  /** The user whose cookies alone may sign it. */
  account?: string;
}

/** The reply to the billed call: a stream of frames, or the whole answer at once. */
export type ChatReply = { stream: HttpReply['body'] } | { content: string };

const accountSchema = z.object({ userId: z.union([z.string(), z.number()]).transform(String) });
const plainAnswerSchema = z.object({ content: z.string() });

/** HTTP calls signed with the cookies, which are read again before each one. */
export class SessionClient {
  /** By the digest of the cookies. */
  readonly #userIds = new Map<string, string>();

  constructor(
    readonly network: Network,
    private readonly baseUrl: string,
    private readonly cookies: Cookies,
    readonly observer: ApiObserver = {},
  ) {}

  /** A free call. */
  call<T = unknown>(method: string, path: string, call: CallOptions<T> = {}): Promise<T> {
    const once = async (): Promise<T> =>
      this.#callWith(await this.#jarOf(call.account, call.signal), method, path, call);
    if (!call.optional) return withRetries(once, call.signal, call.makesThread);
    return once().catch((error) => Promise.reject(BridgeError.from(error).withBilled(false)));
  }

  /** The billed call. It is made once, whatever happens. */
  async chat(
    path: string,
    body: { content: string },
    account: string | undefined,
    signal: AbortSignal,
  ): Promise<ChatReply> {
    const jar = await this.#jarOf(account, signal);
    if (signal.aborted) throw BridgeError.from(signal.reason).withBilled(false);
    const reply = await this.#send(jar, 'POST', path, 'text/event-stream', body, signal).catch((error) => {
      const failure = asConnectionError(error);
      throw neverConnected(error) ? failure : afterSending(failure);
    });
    const isStream = reply.statusCode < 300 && !/json|html/.test(String(reply.headers['content-type']));
    const text = isStream ? '' : await readText(reply, LIMITS.replyChars).catch(() => '');
    const plain = reply.statusCode < 300 ? plainAnswerSchema.safeParse(parseJson(text || '0')).data : undefined;
    const error = isStream || plain ? undefined : this.#explain(jar, path, reply, text, body.content);
    this.observer.onAssumption?.(callName('POST', path), !error);
    if (!error) return plain ?? { stream: reply.body };
    if (showsNotAccepted(failedReply(reply, text))) throw error;
    // How the call answers when it queues a message is not known, so the thread has to tell.
    const mayBeQueued = reply.statusCode === 409 || (reply.statusCode < 300 && error.code === 'api_changed');
    const details = { ...error, billed: true, httpStatus: reply.statusCode };
    throw mayBeQueued ? new BridgeError('stream_broke', error.reason, NOT_RESENT, details) : afterSending(error);
  }

  /** Asks Hyperagent whether the cookies work, and returns their user's id. It costs nothing. */
  check(signal?: AbortSignal): Promise<string> {
    return withRetries(async () => this.#askWhose(this.cookies.read(), signal), signal);
  }

  /** The id of the cookies' user, or undefined if that can't be learned right now. */
  async userId(signal?: AbortSignal): Promise<string | undefined> {
    const jar = this.cookies.read();
    return this.#userIds.get(jar.digest) ?? this.#askWhose(jar, signal).catch(() => undefined);
  }

  /** Identifies the account in the cookie file now: by its user id, or offline by a digest of the cookies. */
  async currentAccount(): Promise<string | undefined> {
    try {
      return (await within(2 * SECOND, this.userId())) ?? this.cookies.read().digest;
    } catch {
      return undefined;
    }
  }

  async #askWhose(jar: CookieJar, signal: AbortSignal | undefined): Promise<string> {
    const { userId } = await this.#callWith(jar, 'GET', '/api/auth/me', { reply: accountSchema, signal });
    this.#userIds.set(jar.digest, userId);
    return userId;
  }

  async #jarOf(account: string | undefined, signal: AbortSignal | undefined): Promise<CookieJar> {
    const jar = this.cookies.read();
    if (account === undefined || account === jar.digest) return jar;
    const userId = this.#userIds.get(jar.digest) ?? (await withRetries(() => this.#askWhose(jar, signal), signal));
    if (userId === (this.#userIds.get(account) ?? account)) return jar;
    const reason = `The cookies in ${this.cookies.source.name} are now those of another account.`;
    throw new BridgeError(
      'other_account',
      reason,
      "Put back the first account's cookies, or give each account a profile.",
    );
  }

  #callWith<T>(jar: CookieJar, method: string, path: string, call: CallOptions<T>): Promise<T> {
    return withDeadline((call.optional ? 10 : 30) * SECOND, call.signal, async (signal) => {
      const reply = await this.#send(jar, method, path, 'application/json', call.body, signal);
      const succeeded = reply.statusCode < 300 && !String(reply.headers['content-type']).includes('html');
      const text = await readText(reply, succeeded ? LIMITS.requestBytes : MIB);
      const json = parseJson(text);
      this.observer.onReply?.(`${callName(method, path)} ${reply.statusCode}`, json);
      const parsed = succeeded ? call.reply?.safeParse(json) : undefined;
      const error = succeeded && parsed?.success !== false ? undefined : this.#explain(jar, path, reply, text);
      if (!call.isProbe) this.observer.onAssumption?.(callName(method, path), !error);
      if (error) throw error;
      return parsed?.data as T;
    }).catch((error) => Promise.reject(asConnectionError(error)));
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

  #explain(jar: CookieJar, path: string, reply: HttpReply, text: string, sent?: string): BridgeError {
    const { source } = this.cookies;
    const cause = jar.hasSession ? 'the session has expired' : `the ${SESSION_COOKIE} row is missing`;
    const reason = `Hyperagent does not accept the cookies in ${source.name}: ${cause}.`;
    const expired = (): BridgeError => new BridgeError('session_expired', reason, copyAgain(source));
    const error = explainFailure(failedReply(reply, text), expired, sent);
    const isGone = reply.statusCode === 404 && path.startsWith('/api/threads/') && error.code === 'api_changed';
    return isGone ? threadGone() : error;
  }
}

function failedReply({ statusCode: status, headers }: HttpReply, text: string): FailedReply {
  return {
    status,
    text,
    contentType: String(headers['content-type']),
    location: String(headers.location ?? ''),
    retryAfterMs: retryAfterMs(headers['retry-after']),
  };
}

/** Without the thread's id or the query. */
function callName(method: string, path: string): string {
  return `${method} ${path.replace(/(?<=threads\/)[^/]+/, ':id').replace(/\?.*/, '')}`;
}
