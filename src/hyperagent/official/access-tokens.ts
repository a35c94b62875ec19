import type { OAuthTokens } from '@modelcontextprotocol/sdk/shared/auth.js';
import { SYSTEM_CLOCK } from '../../base/clock.js';
import type { Network } from '../../base/network.js';
import { rememberSecret } from '../../base/secrets.js';
import { SECOND, withDeadline } from '../../base/time.js';
import { asConnectionError } from '../failures.js';
import { loadSdk } from './sdk.js';
import type { SignIn, SignInFile } from './sign-in.js';

/** Long, because a reply that we stop waiting for takes the only valid refresh token with it. */
const REFRESH_MS = 100 * SECOND;

interface Access {
  token: string;
  signInId: string;
  renewAt: number;
}

/** This process's access token, kept in memory and renewed under the sign-in's lock. */
export class AccessTokens {
  #access: Access | undefined;
  #renewal: Promise<string> | undefined;

  constructor(
    private readonly signIn: SignInFile,
    private readonly network: Network,
  ) {}

  /** `rejected` is a token that the server has just turned down. */
  async get(rejected?: string): Promise<string> {
    const { id } = this.signIn.require();
    const access = this.#access;
    if (access?.signInId === id && access.token !== rejected && SYSTEM_CLOCK.now() < access.renewAt)
      return access.token;
    this.#renewal ??= this.signIn
      .locked(() => this.#renew())
      .finally(() => {
        this.#renewal = undefined;
      });
    return this.#renewal;
  }

  adopt(signInId: string, { access_token: token, expires_in: seconds = 900 }: OAuthTokens): string {
    rememberSecret(token);
    this.#access = { token, signInId, renewAt: SYSTEM_CLOCK.now() + 0.9 * seconds * SECOND };
    return token;
  }

  /** A process that exits in mid-renewal would lose the only valid refresh token. */
  async settled(): Promise<void> {
    await this.#renewal?.catch(() => {});
    this.signIn.saveIfUnsaved();
  }

  async #renew(): Promise<string> {
    const signIn = this.signIn.require();
    const tokens = await this.#refresh(signIn);
    this.signIn.keepRenewed({ ...signIn, refreshToken: tokens.refresh_token ?? signIn.refreshToken });
    return this.adopt(signIn.id, tokens);
  }

  async #refresh({ authorizationServerUrl, metadata, client, refreshToken }: SignIn): Promise<OAuthTokens> {
    const { refreshAuthorization, InvalidGrantError, InvalidClientError } = await loadSdk();
    try {
      return await withDeadline(REFRESH_MS, undefined, (signal) =>
        refreshAuthorization(authorizationServerUrl, {
          metadata,
          clientInformation: client,
          refreshToken,
          resource: this.signIn.mcpUrl,
          fetchFn: (url, init) => this.network.fetch(url, { ...init, signal }),
        }),
      );
    } catch (error) {
      const revoked = error instanceof InvalidGrantError || error instanceof InvalidClientError;
      throw revoked
        ? this.signIn.logInAgain('The sign-in to Hyperagent was revoked.')
        : asConnectionError(error).withBilled(false);
    }
  }
}
