import fs from 'node:fs';
import path from 'node:path';
import { OAuthClientInformationSchema, OAuthMetadataSchema } from '@modelcontextprotocol/sdk/shared/auth.js';
import { z } from 'zod';
import { ourCommand } from '../../base/advice.js';
import { BridgeError } from '../../base/errors.js';
import { tryLock } from '../../base/file-lock.js';
import { readVersionedJson, versionedJson, writeAtomically } from '../../base/files.js';
import { rememberSecret } from '../../base/secrets.js';
import { MINUTE, pollFor } from '../../base/time.js';
import { statePath } from '../../profile/paths.js';
import type { Settings } from '../../profile/settings.js';

const signInSchema = z.object({
  /** New at each login, so that other processes notice and drop their access tokens. */
  id: z.string(),
  baseUrl: z.string(),
  authorizationServerUrl: z.string(),
  metadata: OAuthMetadataSchema,
  client: OAuthClientInformationSchema,
  refreshToken: z.string(),
  /** Model alias to agent id. */
  agents: z.record(z.string(), z.string()),
});

export type SignIn = z.output<typeof signInSchema>;

/** The long-lived identity on disk. Access tokens never come here. */
export class SignInFile {
  readonly file: string;
  readonly mcpUrl: URL;

  constructor(private readonly settings: Settings) {
    this.file = statePath(settings, 'signIn');
    this.mcpUrl = new URL('/api/mcp', settings.baseUrl);
  }

  /** A sign-in that was made for another base URL doesn't count: its tokens belong to that host. */
  read(): SignIn | undefined {
    const signIn = readVersionedJson(this.file, signInSchema);
    if (signIn?.baseUrl !== this.settings.baseUrl) return undefined;
    rememberSecret(signIn.refreshToken);
    return signIn;
  }

  require(): SignIn {
    const signIn = this.read();
    if (signIn) return signIn;
    throw this.logInAgain('There is no sign-in to Hyperagent.');
  }

  /** A damaged file counts, so that using it reports the damage. */
  exists(): boolean {
    try {
      return this.read() !== undefined;
    } catch {
      return true;
    }
  }

  /** None if the file is damaged, so that a new login can replace it. */
  chosenAgents(): SignIn['agents'] {
    try {
      return this.read()?.agents ?? {};
    } catch {
      return {};
    }
  }

  logInAgain(reason: string): BridgeError {
    return new BridgeError('not_signed_in', reason, `Log in with ${ourCommand('login')}.`);
  }

  /** Call it inside `locked`. */
  write(signIn: SignIn): void {
    writeAtomically(this.file, versionedJson(signIn));
  }

  async forget(): Promise<boolean> {
    if (!fs.existsSync(this.file)) return false;
    await this.locked(async () => fs.rmSync(this.file, { force: true }));
    return true;
  }

  /** The refresh token changes on every use, so two processes that use it at once would sign the user out. */
  async locked<T>(work: () => Promise<T>): Promise<T> {
    const unlock = await pollFor(MINUTE, () => tryLock(path.join(statePath(this.settings, 'locks'), 'sign-in')));
    if (!unlock) {
      const reason = 'Another hyperagent-svc process has held the sign-in for a minute.';
      throw new BridgeError('refused', reason, 'Resume or end that process.');
    }
    return work().finally(unlock);
  }
}
