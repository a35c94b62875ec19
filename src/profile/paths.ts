import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { DEFAULT_PROFILE } from '../base/advice.js';
import { PACKAGE_ROOT } from '../base/package-info.js';
import type { Environment } from '../base/variables.js';

const DEFAULT_PORT = 18457;

/** Everything that we keep in a state folder. `uninstall --purge` removes these and nothing else. */
export const STATE_FILES = {
  database: 'state.db',
  databaseLog: 'state.db-wal',
  databaseIndex: 'state.db-shm',
  signIn: 'sign-in.json',
  locks: 'locks',
  log: 'service.log',
  olderLog: 'service.log.1',
} as const;

export function statePath({ stateDir }: { stateDir: string }, name: keyof typeof STATE_FILES): string {
  return path.join(stateDir, STATE_FILES[name]);
}

/** The XDG specification has relative values ignored. */
function xdgHome(value: string | undefined, fallback: string): string {
  return value && path.isAbsolute(value) ? path.resolve(value) : path.join(os.homedir(), fallback);
}

export function configHomeOf(env: Environment): string {
  return xdgHome(env.XDG_CONFIG_HOME, '.config');
}

export function namedProfilesDir(configHome: string): string {
  return path.join(configHome, 'hyperagent', 'profiles');
}

export function configDirOf(configHome: string, profile: string): string {
  if (profile === DEFAULT_PROFILE) return path.join(configHome, 'hyperagent');
  return path.join(namedProfilesDir(configHome), profile);
}

export function defaultStateDir(env: Environment, profile: string): string {
  return path.join(xdgHome(env.XDG_STATE_HOME, '.local/state'), 'hyperagent', profile);
}

/** Never the working directory: a cloned repository could plant its own account there. */
export function defaultCookiesFile(configDir: string, profile: string): string {
  const besidePackage = path.join(PACKAGE_ROOT, 'cookies.md');
  if (profile === DEFAULT_PROFILE && fs.existsSync(besidePackage)) return besidePackage;
  return path.join(configDir, 'cookies.md');
}

/** A named profile's port follows from its name, so its processes agree on it before any install. */
export function defaultPort(profile: string): number {
  if (profile === DEFAULT_PROFILE) return DEFAULT_PORT;
  return DEFAULT_PORT + 1 + (createHash('sha256').update(profile).digest().readUInt16BE() % 300);
}

/** The name of the unit and of OpenCode's entries. */
export function publicName(profile: string): string {
  return profile === DEFAULT_PROFILE ? 'hyperagent' : `hyperagent-${profile}`;
}

export function serviceOrigin({ port }: { port: number }): string {
  return `http://127.0.0.1:${port}`;
}

export function providerUrl(settings: { port: number }): string {
  return `${serviceOrigin(settings)}/v1`;
}

/** The name and the config folder of every other profile. */
export function otherProfiles({
  configHome,
  profile,
}: {
  configHome: string;
  profile: string;
}): { profile: string; configDir: string }[] {
  const folder = namedProfilesDir(configHome);
  const named = fs.existsSync(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : [];
  const profiles = [DEFAULT_PROFILE, ...named.filter((entry) => entry.isDirectory()).map(({ name }) => name)];
  return profiles
    .filter((other) => other !== profile)
    .map((other) => ({ profile: other, configDir: configDirOf(configHome, other) }));
}
