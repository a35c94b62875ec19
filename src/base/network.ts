import diagnostics from 'node:diagnostics_channel';
import v8 from 'node:v8';
import { Agent, type Dispatcher, EnvHttpProxyAgent, fetch as undiciFetch } from 'undici';
import { BridgeError } from './errors.js';
import { LIMITS } from './limits.js';
import { RUNNING } from './package-info.js';
import { readUpTo } from './streams.js';
import { isLoopback } from './urls.js';

// Compiling undici's HTTP parser a second time takes 10 MB and 0.1 s, and gains nothing that we can measure.
v8.setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering');

const USER_AGENT = `hyperagent-svc/${RUNNING.version}`;

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;
export type HttpReply = Dispatcher.ResponseData;

export interface NetworkSettings {
  /** The service that we talk to. If it is on loopback, so must every address be that it names. */
  baseUrl: string;
  httpsProxy: string | undefined;
  noProxy: string | undefined;
  /** Why the proxy is not known. No https call is made then, since it might go round the proxy. */
  proxyFault?: BridgeError;
}

interface HttpRequest {
  method: string;
  headers: Record<string, string>;
  body?: string | Buffer;
  signal: AbortSignal;
}

const connectErrors = new WeakSet<object>();
diagnostics.subscribe('undici:client:connectError', (message) => {
  connectErrors.add(Object((message as { error: unknown }).error));
});

/** Whether a call failed before it had a connection (at DNS, TCP, the proxy or TLS), so that none of it was sent. */
export function neverConnected(thrown: unknown): boolean {
  return thrown instanceof Error && (connectErrors.has(thrown) || neverConnected(thrown.cause));
}

/** Every outgoing connection. Nothing here follows a redirect. */
export class Network {
  readonly #dispatcher: Dispatcher;

  constructor(private readonly settings: NetworkSettings) {
    // A turn can be silent for far longer than undici's 5 minutes, so callers bring their own deadlines.
    const options = { headersTimeout: 0, bodyTimeout: 0, maxResponseSize: 64 * LIMITS.replyChars };
    const { httpsProxy, noProxy = '' } = settings;
    // Plain http only ever goes to loopback, where a proxy would read the credentials.
    this.#dispatcher = httpsProxy
      ? new EnvHttpProxyAgent({ ...options, httpProxy: '', httpsProxy, noProxy })
      : new Agent(options);
  }

  async request(url: URL, { headers, ...rest }: HttpRequest): Promise<HttpReply> {
    this.#refuseIfProxyUnknown(url);
    return this.#dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      headers: { 'user-agent': USER_AGENT, ...headers },
      ...rest,
    });
  }

  /** For the MCP SDK, which would otherwise use the global fetch and miss the proxy. */
  readonly fetch: Fetch = async (address, init = {}) => {
    const url = this.checked(address);
    this.#refuseIfProxyUnknown(url);
    const headers = { ...Object.fromEntries(new Headers(init.headers)), 'user-agent': USER_AGENT };
    const options = { ...init, headers, redirect: 'manual', dispatcher: this.#dispatcher };
    const reply = await undiciFetch(url, options as never);
    // The SDK reads an OAuth error only from an instance of the global Response.
    return new Response(reply.body as ReadableStream | null, { status: reply.status, headers: [...reply.headers] });
  };

  /** An address that the real service names must be https, and one that a test server names must be on loopback. */
  checked(address: string | URL): URL {
    const url = URL.parse(String(address));
    const isTestBase = isLoopback(new URL(this.settings.baseUrl).hostname);
    if (url && (isTestBase ? isLoopback(url.hostname) : url.protocol === 'https:')) return url;
    const reason = 'The server named an address that is not safe to use.';
    throw new BridgeError('api_changed', reason, 'Upgrade hyperagent-svc, or report this.');
  }

  #refuseIfProxyUnknown({ protocol }: URL): void {
    if (this.settings.proxyFault && protocol === 'https:') throw this.settings.proxyFault;
  }
}

/** Reads a body up to a size, and drops the rest. */
export async function readText({ body }: HttpReply, maxBytes: number): Promise<string> {
  return (await readUpTo(body, maxBytes)).toString();
}
