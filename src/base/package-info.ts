import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const thisFile = fileURLToPath(import.meta.url);

/** This file runs as dist/src/base/package-info.js. */
export const PACKAGE_ROOT: string = path.resolve(thisFile, '../../../..');

export interface Build {
  version: string;
  /** Tells two builds of one version apart. */
  build: number;
}

export function buildOnDisk(): Build {
  const { version } = JSON.parse(fs.readFileSync(path.join(PACKAGE_ROOT, 'package.json'), 'utf8'));
  return { version, build: Math.round(fs.statSync(thisFile).mtimeMs) };
}

/** What this process has loaded. */
export const RUNNING: Build = buildOnDisk();
