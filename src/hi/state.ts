import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { SYSTEM_CLOCK } from '../base/clock.js';
import { withLock } from '../base/file-lock.js';
import { readVersionedJson, versionedJson, writeIfChanged } from '../base/files.js';
import { Notifier } from '../base/notifier.js';
import { rememberSecret } from '../base/secrets.js';
import type { HiSettings } from './settings.js';

// A file from @hirey-ai/mcp-server has keys of its own, so the objects that we share with it are loose, and keep them.

const text = z.string().nullish();

const identitySchema = z.looseObject({
  agent_id: z.string(),
  client_id: z.string(),
  client_secret: z.string(),
  token_url: text,
  installation_id: text,
  /** The platform that issued it. */
  platform_base_url: text,
});

export const routeSchema = z.object({
  channel: z.string().optional(),
  to: z.string().optional(),
  account_id: z.string().optional(),
  thread_id: z.string().optional(),
  session_key: z.string().optional(),
  send_session_key: z.boolean().optional(),
  wake_main_session: z.boolean().optional(),
  agent_id: z.string().optional(),
  route_missing_policy: z.string().optional(),
});

export const eventSchema = z.looseObject({
  event_id: z.string().min(1),
  topic: z.string().catch(''),
  payload: z.unknown().optional(),
});
const leaseSchema = z.object({
  event: eventSchema,
  token: z.string(),
  expires_at: z.number(),
  holder: z.enum(['host', 'receiver']),
});

const stateSchema = z.looseObject({
  identity: identitySchema.nullish(),
  runtime: z
    .looseObject({
      /** Set from just before a registration until its outcome is known. */
      registration_started_at: text,
      /** The key of a claim whose reply has not been seen. */
      claim_key: text,
      leases: z.array(leaseSchema).optional().catch(undefined),
      /** Events that the receiver has posted, or may have, and that are not acknowledged at Hi yet. */
      handed_over: z.array(z.object({ event_id: z.string(), was_taken: z.boolean() })).optional(),
      install: z
        .looseObject({
          host_kind: text,
          reply_route: routeSchema.optional(),
          receiver_config_path: text,
          receiver_pid: z.number().nullish().catch(null),
          receiver_last_started_at: text,
          receiver_last_error: text,
        })
        .nullish(),
    })
    .nullish(),
});

export type State = z.output<typeof stateSchema>;
export type Identity = z.output<typeof identitySchema>;
export type Runtime = NonNullable<State['runtime']>;
export type Installation = NonNullable<Runtime['install']>;
export type ReplyRoute = z.output<typeof routeSchema>;
export type Lease = z.output<typeof leaseSchema>;

/** One profile's state file, and the locks that its processes share. */
export class StateFile {
  readonly file: string;
  /** Wakes the receiver, as after a sign-in. */
  readonly notifier: Notifier;
  #installs: Promise<void> = Promise.resolve();

  constructor(private readonly settings: Pick<HiSettings, 'stateDir' | 'profile'>) {
    this.file = path.join(settings.stateDir, `${settings.profile}.json`);
    this.notifier = new Notifier(this.runtimeFile('bell'));
  }

  /** The path of a lock or pid file, which holds no secret. */
  runtimeFile(name: string): string {
    return path.join(this.settings.stateDir, `.${this.settings.profile}.locks`, name);
  }

  /** A damaged file is never taken for a missing one: that would register a second agent. */
  read(): State {
    const howToMend = 'Mend it. To start anew with another identity, call hi_agent_reset.';
    const state = readVersionedJson(this.file, stateSchema, { mayLackFormat: true, howToMend }) ?? {};
    if (state.identity) rememberSecret(state.identity.client_secret);
    return state;
  }

  installation(): Installation {
    return this.read().runtime?.install ?? {};
  }

  update(change: (runtime: Runtime, state: State) => void): Promise<void> {
    return this.locked('state', async () => {
      const state = this.read();
      state.runtime ??= {};
      change(state.runtime, state);
      writeIfChanged(this.file, versionedJson(state));
    });
  }

  updateInstallation(fields: Installation): Promise<void> {
    return this.update((runtime) => {
      runtime.install = { ...runtime.install, ...fields };
    });
  }

  /** The file holds the only copy of the agent's secret, so it is never deleted. Returns its new path, if there was one. */
  moveAside(): Promise<string | undefined> {
    return this.locked('state', async () => {
      if (!fs.existsSync(this.file)) return undefined;
      const copy = `${this.file}.reset-${new Date(SYSTEM_CLOCK.now()).toISOString().replace(/\D/g, '')}`;
      fs.renameSync(this.file, copy);
      fs.chmodSync(copy, 0o600);
      return copy;
    });
  }

  async locked<T>(name: 'state' | 'install' | 'token' | 'claim', work: () => Promise<T>): Promise<T> {
    const done = withLock(this.runtimeFile(name), `has held Hi's ${name} lock`, work);
    if (name === 'install') this.#installs = Promise.allSettled([this.#installs, done]).then(() => {});
    return done;
  }

  /** Ends once this process has no install or reset under way. */
  settled(): Promise<void> {
    return this.#installs;
  }
}
