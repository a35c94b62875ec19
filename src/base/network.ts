import { type Dispatcher, EnvHttpProxyAgent, fetch as undiciFetch } from 'undici';
import type { Settings } from '../profile/settings.js';
import { ourCommand } from './advice.js';
import { BridgeError, systemCode } from './errors.js';
import { LIMITS } from './limits.js';
import { isLoopback } from './loopback.js';
import { RUNNING } from './package-info.js';
import { readUpTo } from './streams.js';

const USER_AGENT = `hyperagent-svc/${RUNNING.version}`;

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;
export type HttpReply = Dispatcher.ResponseData;

interface HttpRequest {
  method: string;
  headers: Record<string, string>;
  body?: string | Buffer;
  signal: AbortSignal;
}

/** Every outgoing connection. Nothing here follows a redirect. */
export class Network {
  readonly #dispatcher: Dispatcher;
  readonly #isTestBase: boolean;

  constructor({ httpsProxy, noProxy, baseUrl }: Settings) {
    this.#isTestBase = isLoopback(new URL(baseUrl).hostname);
    this.#dispatcher = new EnvHttpProxyAgent({
      // Plain http only ever goes to loopback, where a proxy would read the credentials.
      httpProxy: '',
      httpsProxy: httpsProxy ?? '',
      noProxy: noProxy ?? '',
      // A turn can be silent for far longer than undici's 5 minutes, so callers bring their own deadlines.
      headersTimeout: 0,
      bodyTimeout: 0,
      maxResponseSize: 64 * LIMITS.replyChars,
    });
  }

  request(url: URL, { headers, ...rest }: HttpRequest): Promise<HttpReply> {
    const path = url.pathname + url.search;
    return this.#dispatcher.request({
      origin: url.origin,
      path,
      headers: { 'user-agent': USER_AGENT, ...headers },
      ...rest,
    });
  }

  /** For the MCP SDK, which would otherwise use the global fetch and miss the proxy. */
  readonly fetch: Fetch = async (url, init = {}) => {
    const headers = { ...Object.fromEntries(new Headers(init.headers)), 'user-agent': USER_AGENT };
    const options = { ...init, headers, redirect: 'manual', dispatcher: this.#dispatcher };
    const reply = await undiciFetch(this.checked(url), options as never);
    // The SDK reads an OAuth error only from an instance of the global Response.
    return new Response(reply.body as ReadableStream | null, { status: reply.status, headers: [...reply.headers] });
  };

  /** An address that Hyperagent names must be https, and one that a test server names must be on loopback. */
  checked(address: string | URL): URL {
    const url = URL.parse(String(address));
    if (url && (this.#isTestBase ? isLoopback(url.hostname) : url.protocol === 'https:')) return url;
    throw apiChanged('it named an address that is not safe to use');
  }
}

/** Reads a body up to a size, and drops the rest. */
export async function readText({ body }: HttpReply, maxBytes: number): Promise<string> {
  return (await readUpTo(body, maxBytes)).toString();
}

export function apiChanged(what: string, quote?: string): BridgeError {
  return new BridgeError(
    'api_changed',
    `Hyperagent's reply no longer fits the API that hyperagent-svc knows: ${what}.`,
    `Upgrade hyperagent-svc, or report the output of ${ourCommand('doctor --live')}.`,
    { quote },
  );
}

/** Our own errors pass. Anything else is a fault of the connection. */
export function asConnectionError(thrown: unknown): BridgeError {
  if (thrown instanceof BridgeError) return thrown;
  return new BridgeError(
    'unreachable',
    `The connection to Hyperagent failed (${systemCode(thrown)}).`,
    'Check the network and HTTPS_PROXY.',
  );
}
