import fs from 'node:fs';
import path from 'node:path';
import { OAuthClientInformationSchema, OAuthMetadataSchema } from '@modelcontextprotocol/sdk/shared/auth.js';
import { z } from 'zod';
import { ourCommand } from '../../base/advice.js';
import { BridgeError, tryOr } from '../../base/errors.js';
import { awaitLock, type Unlock } from '../../base/file-lock.js';
import { readVersionedJson, versionedJson, writeAtomically } from '../../base/files.js';
import { rememberSecret } from '../../base/secrets.js';
import { SECOND } from '../../base/time.js';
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
  /** A sign-in whose new refresh token is not on the disk yet. */
  #unsaved: SignIn | undefined;
  #unlock: Unlock | undefined;
  #users = 0;

  constructor(private readonly settings: Settings) {
    this.file = statePath(settings, 'signIn');
    this.mcpUrl = new URL('/api/mcp', settings.baseUrl);
  }

  /** A sign-in that was made for another base URL doesn't count: its tokens belong to that host. */
  read(): SignIn | undefined {
    const signIn = this.#unsaved ?? readVersionedJson(this.file, signInSchema);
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
    return tryOr(true, () => this.read() !== undefined);
  }

  /** None if the file is damaged, so that a new login can replace it. */
  chosenAgents(): SignIn['agents'] {
    return tryOr(undefined, () => this.read()?.agents) ?? {};
  }

  logInAgain(reason: string): BridgeError {
    return new BridgeError('not_signed_in', reason, `Log in with ${ourCommand('login')}.`);
  }

  /** Call it inside `locked`. */
  write(signIn: SignIn): void {
    writeAtomically(this.file, versionedJson(signIn));
    this.#unsaved = undefined;
  }

  /**
   * Call it inside `locked`. The old token is spent, so if the new one can't be saved yet, it stays in memory
   * and the lock stays held: another process that used the old one would end the sign-in.
   */
  keepRenewed(signIn: SignIn): void {
    this.#unsaved = signIn;
    this.saveIfUnsaved();
  }

  saveIfUnsaved(): void {
    try {
      if (this.#unsaved) this.write(this.#unsaved);
      this.#unlockIfDone();
    } catch {
      setTimeout(() => this.saveIfUnsaved(), SECOND).unref();
    }
  }

  async forget(): Promise<boolean> {
    if (!fs.existsSync(this.file)) return false;
    await this.locked(async () => fs.rmSync(this.file, { force: true }));
    return true;
  }

  /** The refresh token changes on every use, so two processes that use it at once would sign the user out. */
  async locked<T>(work: () => Promise<T>): Promise<T> {
    const file = path.join(statePath(this.settings, 'locks'), 'sign-in');
    if (!this.#unsaved) this.#unlock = await awaitLock(file, 'has held the sign-in');
    this.#users++;
    try {
      return await work();
    } finally {
      this.#users--;
      this.#unlockIfDone();
    }
  }

  #unlockIfDone(): void {
    if (this.#users || this.#unsaved) return;
    this.#unlock?.();
    this.#unlock = undefined;
  }
}
