import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/**
 * Installs a package, with any `companions`, into a cache of its own, which keeps it out of our dependencies.
 * Gives its folder.
 */
export function installTool(name, version, companions = []) {
  const cache = process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache');
  const prefix = path.join(cache, 'hyperagent-svc-tests', `${path.basename(name)}-${version}`);
  const folder = path.join(prefix, 'node_modules', name);
  if (!fs.existsSync(folder)) {
    const flags = ['--silent', '--ignore-scripts', '--no-audit', '--prefix', prefix];
    const packages = [`${name}@${version}`, ...companions];
    execFileSync('npm', ['install', ...flags, ...packages], { cwd: os.tmpdir(), stdio: ['ignore', 2, 2] });
  }
  return folder;
}
