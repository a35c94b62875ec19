import { z } from 'zod';
import { SYSTEM_CLOCK } from '../base/clock.js';
import { BridgeError, systemCode } from '../base/errors.js';
import { isObject, parseJson } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { type Network, neverConnected, readText } from '../base/network.js';
import { safeQuote } from '../base/secrets.js';
import { MINUTE, SECOND, withDeadline } from '../base/time.js';

const DISCOVERY_KEEP_MS = 10 * MINUTE;

const address = z.string().optional().catch(undefined);
const discoverySchema = z.object({
  platform: z.object({ platform_base_url: address, registry_base_url: address }).catch({}),
  services: z.object({ oauth_token_url: address }).catch({}),
});

export interface Addresses {
  /** For capabilities. */
  platform: string;
  /** For `/v1/agents/me` and all below it. */
  registry: string;
  token: string;
}

export interface HiRequest {
  method: string;
  url: string;
  body?: unknown;
  form?: Record<string, string>;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface HiReply {
  status: number;
  text: string;
  json: unknown;
}

export function isOk({ status }: HiReply): boolean {
  return status >= 200 && status < 300;
}

/** Whether the status shows that Hi did not carry the call out. */
export function wasRejected({ status }: HiReply): boolean {
  return status >= 400 && status < 500 && status !== 408;
}

export function errorCodeOf({ json }: HiReply): string | undefined {
  const { error_code, error } = Object(json);
  return [error_code, isObject(error) ? error.code : error].find((code) => typeof code === 'string');
}

export function refusalOf(reply: HiReply, what: string, nextStep = 'Call hi_agent_doctor.'): BridgeError {
  const words = [errorCodeOf(reply), Object(reply.json).message].filter((part) => typeof part === 'string');
  const quote = safeQuote([...new Set(words)].join(': '));
  return new BridgeError('refused', `Hi refused ${what} (HTTP ${reply.status}).`, nextStep, {
    quote,
    httpStatus: reply.status,
  });
}

export function unexpectedShape(what: string): BridgeError {
  return new BridgeError(
    'api_changed',
    `Hi's reply to ${what} does not fit the API that hyperagent-svc knows.`,
    'Upgrade hyperagent-svc.',
  );
}

/** The Hi platform's addresses, and single calls to it. No call is retried here. */
export class Platform {
  #discovered: { addresses: Addresses; at: number } | undefined;

  constructor(
    readonly baseUrl: string,
    private readonly network: Network,
  ) {}

  /** A connection's failure is `outcome_unknown` if the call may have changed something at Hi. */
  async send(
    { method, url, body, form, timeoutMs = 30 * SECOND, signal }: HiRequest,
    token?: string,
  ): Promise<HiReply> {
    const target = this.network.checked(url);
    const content = form ? String(new URLSearchParams(form)) : JSON.stringify(body);
    const headers = {
      accept: 'application/json',
      ...(content !== undefined && { 'content-type': form ? 'application/x-www-form-urlencoded' : 'application/json' }),
      ...(token && { authorization: `Bearer ${token}` }),
    };
    try {
      return await withDeadline(timeoutMs, signal, async (deadline) => {
        const reply = await this.network.request(target, { method, headers, body: content, signal: deadline });
        const text = await readText(reply, LIMITS.requestBytes);
        return { status: reply.statusCode, text, json: parseJson(text) };
      });
    } catch (error) {
      const reason = `The connection to Hi failed (${systemCode(error)}).`;
      if (method === 'GET' || neverConnected(error))
        throw new BridgeError('unreachable', reason, 'Check the network and HI_PLATFORM_BASE_URL.');
      throw new BridgeError('outcome_unknown', reason, 'The call may have been carried out, so it was not repeated.');
    }
  }

  /** From Hi's discovery document. An address that it lacks defaults to the configured URL. */
  async addresses(signal?: AbortSignal): Promise<Addresses> {
    if (this.#discovered && SYSTEM_CLOCK.awake() - this.#discovered.at < DISCOVERY_KEEP_MS)
      return this.#discovered.addresses;
    const url = `${this.baseUrl}/.well-known/hi-agent-platform.json`;
    const reply = await this.send({ method: 'GET', url, timeoutMs: 15 * SECOND, signal }).catch((error) => {
      if (!this.#discovered) throw error;
    });
    if (!reply || (!isOk(reply) && reply.status !== 404)) {
      if (this.#discovered) return this.#discovered.addresses;
      throw refusalOf(reply as HiReply, 'discovery', 'Check HI_PLATFORM_BASE_URL.');
    }
    const { platform, services } = discoverySchema.parse(isObject(reply.json) ? reply.json : {});
    const base = (named: string | undefined): string =>
      named ? this.network.checked(named).href.replace(/\/+$/, '') : this.baseUrl;
    const token = this.network.checked(services.oauth_token_url ?? `${this.baseUrl}/oauth/token`).href;
    const addresses = { platform: base(platform.platform_base_url), registry: base(platform.registry_base_url), token };
    this.#discovered = { addresses, at: SYSTEM_CLOCK.awake() };
    return addresses;
  }
}
