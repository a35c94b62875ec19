import fs from 'node:fs';
import path from 'node:path';
import { DEFAULT_PROFILE } from '../base/advice.js';
import { BridgeError, tryOr } from '../base/errors.js';
import { PACKAGE_ROOT } from '../base/package-info.js';
import { configHomeOf } from '../profile/paths.js';
import type { Settings } from '../profile/settings.js';

/** How a process that gets no shell environment starts this package for a profile. It holds no secret. */
export interface Program {
  node: string;
  cli: string;
  mcp: string;
  /** Just enough to find the saved settings. */
  environment: Record<string, string>;
}

export function programOf({ profile, configHome, extraCaFile }: Settings): Program {
  const root = stablePath(PACKAGE_ROOT);
  return {
    node: stablePath(process.execPath),
    cli: path.join(root, 'dist/installers/cli.js'),
    mcp: path.join(root, 'dist/src/index.js'),
    environment: {
      ...(profile !== DEFAULT_PROFILE && { HYPERAGENT_PROFILE: profile }),
      ...(configHome !== configHomeOf({}) && { XDG_CONFIG_HOME: configHome }),
      // Node reads this only at its start.
      ...(extraCaFile && { NODE_EXTRA_CA_CERTS: extraCaFile }),
    },
  };
}

/** Homebrew and snap keep each version in a folder that an upgrade removes, and a link that lasts. */
export function stablePath(file: string): string {
  const lasting = file
    .replace(/\/Cellar\/([^/]+)\/[^/]+/, '/opt/$1')
    .replace(/^(\/snap\/[^/]+)\/x?\d+\//, '$1/current/');
  return fs.existsSync(lasting) ? lasting : file;
}

export function refuseVanishingPaths({ node, cli }: Program): void {
  const vanishing = [node, cli].find((file) => /\/(?:Cellar|fnm_multishells|_npx)\//.test(file));
  if (!vanishing) return;
  throw new BridgeError(
    'command_failed',
    `${vanishing} is in a folder that will vanish, and the service would vanish with it.`,
    'Install the package with `npm install --global`, under a Node that stays, and run that copy.',
  );
}

export function isOnPath(program: string): boolean {
  const isProgram = (file: string): boolean =>
    fs.accessSync(file, fs.constants.X_OK) === undefined && fs.statSync(file).isFile();
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  return folders.some((folder) => tryOr(false, () => isProgram(path.join(folder, program))));
}
