import fs from 'node:fs';
import path from 'node:path';
import type { Environment } from '../../src/base/variables.js';
import type { Settings } from '../../src/profile/settings.js';
import type { Check } from '../../src/status/check.js';

/** How one client is pointed at the service. */
export interface ClientSetUp {
  /** What to paste, and where. */
  snippet(settings: Settings): { where: string; text: string };
  /** For a client that is a program on PATH: its name there, and a first command to try. */
  program?: string;
  firstCommand?(settings: Settings): string;
  /** None where the client has not been set up. */
  check?(settings: Settings): Check[];
}

/** A client that we run on files of our own, so that the user's set-up stays as it is. */
export interface LaunchableClient extends ClientSetUp {
  program: string;
  howToInstall: string;
  /** Why these arguments can't be passed on, if they can't. */
  objectTo(args: string[]): string | undefined;
  /** Writes or refreshes our files. Gives the flags that go first, and what is to be done once the client has exited. */
  prepare(settings: Settings, env: Environment): { flags: string[]; afterExit?(): void };
}

export function isOnPath(program: string, env: Environment): boolean {
  return (env.PATH ?? '').split(path.delimiter).some((folder) => {
    try {
      fs.accessSync(path.join(folder, program), fs.constants.X_OK);
      return fs.statSync(path.join(folder, program)).isFile();
    } catch {
      return false;
    }
  });
}

/** After `--`, words are no longer flags. */
export function flagsIn(args: string[]): string[] {
  return args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
}
