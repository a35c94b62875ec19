import { randomBytes, randomUUID } from 'node:crypto';
import { auth, type OAuthClientProvider, type OAuthDiscoveryState } from '@modelcontextprotocol/sdk/client/auth.js';
import {
  type OAuthClientInformationMixed,
  OAuthMetadataSchema,
  type OAuthTokens,
} from '@modelcontextprotocol/sdk/shared/auth.js';
import { BridgeError } from '../../base/errors.js';
import type { JsonObject } from '../../base/json.js';
import { rememberSecret, safeQuote } from '../../base/secrets.js';
import { SECOND, withDeadline } from '../../base/time.js';
import { apiChanged, asConnectionError } from '../failures.js';
import type { OfficialClient } from './official-client.js';

/** No approval scopes, so that no model can approve its own actions. */
const SCOPE = 'threads:read threads:write offline_access';

/** What the browser comes back with. */
export interface Grant {
  code: string;
  issuer: string | null;
}

function unsafe(cause: string): BridgeError {
  return new BridgeError(
    'not_signed_in',
    `The sign-in was stopped, since ${cause}.`,
    'Check HYPERAGENT_BASE_URL and your proxy, or use cookies.',
  );
}

/** One OAuth sign-in: discovery, registration, PKCE and the exchange of the code. */
export class Authorization {
  readonly state: string = randomBytes(24).toString('base64url');
  #discovery: OAuthDiscoveryState | undefined;
  #registration: OAuthClientInformationMixed | undefined;
  #verifier = '';
  #link: URL | undefined;
  #tokens: OAuthTokens | undefined;

  constructor(
    private readonly client: OfficialClient,
    private readonly redirectUrl: string,
  ) {}

  /** Returns the link for the user to open. */
  async begin(): Promise<URL> {
    await this.#step();
    return this.client.network.checked(this.#link ?? '');
  }

  /** Saves the sign-in, with the agents that are chosen so far. */
  async finish({ code, issuer }: Grant, agents: Record<string, string>): Promise<void> {
    rememberSecret(code);
    const server: JsonObject = { ...this.#discovery?.authorizationServerMetadata };
    // RFC 9207: a code from another issuer must not go to this one's token endpoint.
    if (issuer === null ? server.authorization_response_iss_parameter_supported : issuer !== server.issuer)
      throw unsafe(
        issuer === null
          ? "the OAuth server's answer names no issuer"
          : "the OAuth server's answer names another issuer",
      );
    await this.#step(code);
    const metadata = OAuthMetadataSchema.safeParse(this.#discovery?.authorizationServerMetadata).data;
    const discovery = this.#discovery;
    const client = this.#registration;
    const tokens = this.#tokens;
    if (!metadata || !discovery || !client || !tokens?.refresh_token) throw apiChanged('it gave no lasting sign-in');
    const { signIn } = this.client;
    const saved = {
      id: randomUUID(),
      baseUrl: signIn.mcpUrl.origin,
      authorizationServerUrl: discovery.authorizationServerUrl,
      metadata,
      client,
      refreshToken: tokens.refresh_token,
      agents,
    };
    await signIn.locked(async () => signIn.write(saved));
    this.client.tokens.adopt(saved.id, tokens);
  }

  async #step(authorizationCode?: string): Promise<void> {
    const { signIn, network } = this.client;
    try {
      await withDeadline(60 * SECOND, undefined, (signal) =>
        auth(this.#provider(), {
          serverUrl: signIn.mcpUrl,
          // Without this, the server's list of scopes would outrank ours.
          scope: SCOPE,
          authorizationCode,
          fetchFn: (url, init) => network.fetch(url, { ...init, signal }),
        }),
      );
    } catch (error) {
      if (error instanceof BridgeError || error instanceof TypeError) throw asConnectionError(error);
      const quote = safeQuote((error as Error).message || (error as Error).name);
      throw new BridgeError('refused', 'Hyperagent did not accept the sign-in.', 'Run the login again.', { quote });
    }
  }

  #provider(): OAuthClientProvider {
    return {
      redirectUrl: this.redirectUrl,
      clientMetadata: {
        client_name: 'hyperagent-svc',
        // Without it, a server may take us for a web application and refuse a loopback redirect.
        ...{ application_type: 'native' },
        redirect_uris: [this.redirectUrl],
        grant_types: ['authorization_code', 'refresh_token'],
        response_types: ['code'],
        token_endpoint_auth_method: 'none',
        scope: SCOPE,
      },
      state: () => this.state,
      // The SDK would drop `resource` silently if the server's own description were missing.
      validateResourceURL: async () => this.client.signIn.mcpUrl,
      discoveryState: () => this.#discovery,
      saveDiscoveryState: (discovery) => {
        const { authorizationServerUrl: url, authorizationServerMetadata: server } = discovery;
        if (!server) throw apiChanged('it does not describe its OAuth server');
        // The SDK adds a slash to a bare origin.
        if (server.issuer.replace(/\/$/, '') !== url.replace(/\/$/, ''))
          throw unsafe("the OAuth server's description names another issuer");
        if (!server.code_challenge_methods_supported?.includes('S256'))
          throw unsafe('the OAuth server does not offer PKCE with S256');
        this.#discovery = discovery;
      },
      clientInformation: () => this.#registration,
      saveClientInformation: (registration) => {
        this.#registration = registration;
      },
      codeVerifier: () => this.#verifier,
      saveCodeVerifier: (verifier) => {
        this.#verifier = verifier;
      },
      tokens: () => undefined,
      saveTokens: (tokens) => {
        this.#tokens = tokens;
      },
      redirectToAuthorization: (link) => {
        this.#link = link;
      },
    };
  }
}
