import { z } from 'zod';
import { SYSTEM_CLOCK } from '../base/clock.js';
import { BridgeError } from '../base/errors.js';
import { rememberSecret } from '../base/secrets.js';
import { SECOND } from '../base/time.js';
import {
  errorCodeOf,
  type HiReply,
  type HiRequest,
  isOk,
  type Platform,
  refusalOf,
  unexpectedShape,
} from './platform.js';
import type { Identity, StateFile } from './state.js';

const PENDING_PREFIX = 'hi_ai_';
const tokenSchema = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  expires_in: z.coerce.number().positive().catch(3600),
});

export const SIGN_IN_ADVICE =
  'The owner has to sign in: call google_link with action "start", give them its verification_url, and then call it with action "poll". phone_binding and email_binding work too.';

interface Token {
  value: string;
  clientId: string;
  isPending: boolean;
  renewAt: number;
}

export function notInstalled(): BridgeError {
  return new BridgeError('not_signed_in', 'There is no Hi identity yet.', 'Run hi_agent_install first.');
}

/**
 * Makes calls as the profile's agent, and keeps its access token in memory. Until the agent's owner has signed in,
 * Hi issues only a "pending" token, which allows few calls.
 */
export class Agent {
  #token: Token | undefined;

  constructor(
    private readonly platform: Platform,
    private readonly state: StateFile,
  ) {}

  /** The next call takes a new token, as it must after a sign-in. */
  dropToken(): void {
    this.#token = undefined;
  }

  /** Takes a new token, and tells whether the owner has signed in. */
  async isSignedIn(): Promise<boolean> {
    const identity = await this.identity();
    return !(await this.state.locked('token', () => this.#renew(identity))).isPending;
  }

  /**
   * A call is retried, with a new token, only after a 401, or after a 403 if the token was pending. Hi did not carry
   * those out.
   */
  async send(request: HiRequest): Promise<HiReply> {
    const identity = await this.identity();
    const send = (token: Token): Promise<HiReply> => this.platform.send(request, token.value);
    const known = this.#validToken(identity);
    const first = known && !known.isPending ? await send(known) : undefined;
    if (first && first.status !== 401) return first;

    // Taking a token revokes the previous pending one, which another process may hold. So those are used under the lock.
    const outcome = await this.state.locked('token', async (): Promise<HiReply | Token> => {
      request.signal?.throwIfAborted();
      const token = (!first && this.#validToken(identity)) || (await this.#renew(identity));
      if (!token.isPending) return token;
      const reply = await send(token);
      if (first || (reply.status !== 401 && reply.status !== 403)) return reply;
      const renewed = await this.#renew(identity);
      return renewed.isPending && reply.status === 403 ? reply : send(renewed);
    });
    if ('status' in outcome) return outcome;
    const reply = await send(outcome);
    return first || reply.status !== 401 ? reply : send(await this.state.locked('token', () => this.#renew(identity)));
  }

  /** The stored identity, if it belongs to the configured platform. */
  async identity(): Promise<Identity> {
    const state = this.state.read();
    const { identity } = state;
    if (!identity) throw notInstalled();
    const issuer = identity.platform_base_url ?? Object(state.platform).platform_base_url;
    if (issuer === this.platform.baseUrl) return identity;
    // A file from @hirey-ai/mcp-server may name only its token URL.
    const { platform, token } = await this.platform.addresses();
    const originOf = (url: unknown): string | undefined => URL.parse(String(url))?.origin;
    const ours = identity.platform_base_url ? [] : [this.platform.baseUrl, issuer ? platform : token].map(originOf);
    if (ours.includes(originOf(issuer ?? identity.token_url ?? this.platform.baseUrl))) return identity;
    const reason = `The identity in ${this.state.file} belongs to ${originOf(issuer ?? identity.token_url)}, so it is not sent to ${this.platform.baseUrl}.`;
    throw new BridgeError('other_account', reason, 'Put HI_PLATFORM_BASE_URL back, or choose another HI_MCP_PROFILE.');
  }

  #validToken({ client_id }: Identity): Token | undefined {
    const token = this.#token;
    return token?.clientId === client_id && SYSTEM_CLOCK.now() < token.renewAt ? token : undefined;
  }

  async #renew({ client_id, client_secret, token_url }: Identity): Promise<Token> {
    this.#token = undefined;
    const url = token_url ?? (await this.platform.addresses()).token;
    const form = { grant_type: 'client_credentials', client_id, client_secret, audience: 'hirey-hi' };
    const reply = await this.platform.send({ method: 'POST', url, form }).catch((error: BridgeError) => {
      throw error.withNextStep('No token could be had, so nothing else was sent.');
    });
    if (/^invalid_(?:client|grant)$/.test(errorCodeOf(reply) ?? '')) {
      const nextStep =
        'They are not replaced, since that would make a second agent. To start anew, call hi_agent_reset and then hi_agent_install.';
      throw new BridgeError('session_expired', "Hi refuses this agent's credentials.", nextStep);
    }
    if (!isOk(reply)) throw refusalOf(reply, 'a token');
    const granted = tokenSchema.safeParse(reply.json).data;
    if (!granted) throw unexpectedShape('the request for a token');
    const { access_token: value, expires_in: seconds } = granted;
    rememberSecret(value);
    this.#token = {
      value,
      clientId: client_id,
      isPending: value.startsWith(PENDING_PREFIX),
      renewAt: SYSTEM_CLOCK.now() + 0.9 * seconds * SECOND,
    };
    return this.#token;
  }
}
