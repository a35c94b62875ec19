import type { Client } from '@modelcontextprotocol/sdk/client/index.js';
import type { ClientRequest, McpError } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { BridgeError, hasCode } from '../../base/errors.js';
import { type JsonObject, parseJson } from '../../base/json.js';
import type { Fetch, Network } from '../../base/network.js';
import { RUNNING } from '../../base/package-info.js';
import { safeQuote } from '../../base/secrets.js';
import { MINUTE, retryAfterMs, SECOND, untilAborted, withAbort, withDeadline } from '../../base/time.js';
import {
  afterSending,
  apiChanged,
  asConnectionError,
  explainFailure,
  namedFailure,
  showsNotAccepted,
  threadGone,
  withRetries,
} from '../failures.js';
import type { ApiObserver } from '../upstream.js';
import { AccessTokens } from './access-tokens.js';
import { loadSdk } from './sdk.js';
import type { SignInFile } from './sign-in.js';

const CONNECT_MS = 20 * SECOND;

const anyResult = z.looseObject({});
const toolResultSchema = z.object({
  isError: z.boolean().optional(),
  content: z.array(z.object({ text: z.string().catch('') })),
});

/** The server's own JSON-RPC error. Servers use the codes of the SDK's own two errors as well, so the words decide. */
export function isServerError(error: unknown): error is McpError {
  return (
    error instanceof Error &&
    error.name === 'McpError' &&
    !/^MCP error (?:-32000: Connection closed|-32001: Request timed out)$/.test(error.message)
  );
}

/** One lasting connection to Hyperagent's official MCP server. */
export class OfficialClient {
  readonly tokens: AccessTokens;
  #connection: Promise<Client> | undefined;

  constructor(
    readonly signIn: SignInFile,
    readonly network: Network,
    private readonly observer: ApiObserver = {},
  ) {
    this.tokens = new AccessTokens(signIn, network);
  }

  /** A free call of a tool. */
  read<T>(name: string, args: JsonObject, reply: z.ZodType<T>, signal?: AbortSignal): Promise<T> {
    return withRetries(() => this.callOnce(name, args, reply, signal), signal);
  }

  /** A billed call of a tool, made once. It takes no signal, since its reply may hold the thread's only id. */
  async send<T>(name: string, args: JsonObject & { message: string }, reply: z.ZodType<T>): Promise<T> {
    return this.callOnce(name, args, reply).catch((error: BridgeError) => {
      throw error.billed ? afterSending(error) : error;
    });
  }

  /** Any request, made once. It throws the server's McpError, or a BridgeError that is `billed` if it may have run. */
  async request(request: ClientRequest, signal?: AbortSignal, timeout = 2 * MINUTE): Promise<JsonObject> {
    this.#connection ??= this.#connect();
    const connection = this.#connection;
    const client = await untilAborted(connection, signal).catch((error) =>
      Promise.reject(asConnectionError(error).withBilled(false)),
    );
    signal?.throwIfAborted();
    try {
      // The SDK leaves its listener on a signal, and would later cancel requests that are long over.
      return await withAbort([signal], (own) => client.request(request, anyResult, { signal: own.signal, timeout }));
    } catch (error) {
      signal?.throwIfAborted();
      if (isServerError(error)) throw error;
      // The server may have dropped our session. Other calls still end on the old connection.
      if (this.#connection === connection) this.#connection = undefined;
      throw asConnectionError(error);
    }
  }

  async callOnce<T>(name: string, args: JsonObject, reply: z.ZodType<T>, signal?: AbortSignal): Promise<T> {
    const refusal = (words: string): BridgeError => {
      this.observer.onAssumption?.(`tool ${name}`, false);
      if ('threadId' in args && /thread.*not found|no such thread/i.test(words.slice(0, 200))) return threadGone();
      const quote = safeQuote(words, String(args.message ?? ''));
      const named = namedFailure(words, quote, String(args.message));
      if (named?.code === 'no_credit') return named.withBilled(true);
      const nextStep =
        name === 'create_thread'
          ? "Check that the agent's execution mode is auto."
          : 'Look at the thread in Hyperagent.';
      return new BridgeError('refused', `Hyperagent refused ${name}.`, nextStep, { quote, billed: true });
    };
    const raw = await this.request({ method: 'tools/call', params: { name, arguments: args } }, signal).catch((error) =>
      Promise.reject(isServerError(error) ? refusal(error.message) : error),
    );
    const result = toolResultSchema.safeParse(raw).data;
    const text = result?.content[0]?.text ?? '';
    if (result?.isError) throw refusal(text);
    const json = parseJson(text);
    this.observer.onReply?.(`tool ${name}`, json);
    const parsed = reply.safeParse(json);
    this.observer.onAssumption?.(`tool ${name}`, parsed.success);
    if (!parsed.success) throw apiChanged(`the result of ${name} has another shape`).withBilled(true);
    return parsed.data;
  }

  async #connect(): Promise<Client> {
    const { Client, StreamableHTTPClientTransport } = await loadSdk();
    const client = new Client({ name: 'hyperagent-svc', version: RUNNING.version });
    const transport = new StreamableHTTPClientTransport(this.signIn.mcpUrl, { fetch: this.#signedFetch });
    try {
      // The SDK puts no time limit on its `initialized` notification.
      await withDeadline(CONNECT_MS, undefined, (signal) => untilAborted(client.connect(transport), signal));
      return client;
    } catch (error) {
      this.#connection = undefined;
      void client.close();
      throw error;
    }
  }

  /** Stands in for the SDK's `authProvider`, which refreshes with no lock and takes a 503 for a revocation. */
  readonly #signedFetch: Fetch = async (url, init = {}) => {
    // The server takes only POST, so the SDK's wish for an event stream is answered here.
    if (init.method !== 'POST') return new Response(null, { status: 405 });
    const post = (token: string): Promise<Response> => {
      const headers = new Headers(init.headers);
      headers.set('authorization', `Bearer ${token}`);
      return this.network.fetch(url, { ...init, headers });
    };
    const token = await this.tokens.get();
    let response = await post(token);
    if (response.status === 401) {
      await response.body?.cancel();
      response = await post(await this.tokens.get(token));
    }
    if (response.ok) return response;
    throw await this.#explain(response, new Headers(init.headers).has('mcp-session-id'), String(init.body));
  };

  async #explain(response: Response, hadSession: boolean, sent: string): Promise<BridgeError> {
    const { status, headers } = response;
    const reply = {
      status,
      contentType: String(headers.get('content-type')),
      text: await response.text(),
      location: headers.get('location') ?? '',
      retryAfterMs: retryAfterMs(headers.get('retry-after') ?? undefined),
    };
    const error = explainFailure(reply, () => this.signIn.logInAgain('Hyperagent refuses the sign-in.'), sent);
    const sessionEnded = hadSession && status === 404 && hasCode(error, 'api_changed');
    return sessionEnded
      ? asConnectionError({ code: 'MCP session ended' }).withBilled(false)
      : error.withBilled(!showsNotAccepted(reply));
  }
}
