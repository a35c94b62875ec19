import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

/** Every file of the bundle lies two folders below the package's root, as this source file does. */
export const PACKAGE_ROOT: string = path.resolve(fileURLToPath(import.meta.url), '../../..');
export const CLI_FILE = 'dist/installers/cli.js';

export interface Build {
  version: string;
  /** Tells two builds of one version apart. It is 0 in a checkout that has not been built. */
  build: number;
}

export function buildOnDisk(): Build {
  const { version } = JSON.parse(fs.readFileSync(path.join(PACKAGE_ROOT, 'package.json'), 'utf8'));
  return {
    version,
    build: Math.round(fs.statSync(path.join(PACKAGE_ROOT, CLI_FILE), { throwIfNoEntry: false })?.mtimeMs ?? 0),
  };
}

/** What this process has loaded. */
export const RUNNING: Build = buildOnDisk();
