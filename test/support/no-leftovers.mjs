// Vitest's global set-up: every scratch home of a run lies in one folder, and no process may outlive the run with it.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export function setup() {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'hyperagent-tests-')));
  process.env.TEST_HOMES = folder;
  // With `e`, a line has the process's environment too.
  const leftovers = () =>
    execFileSync('ps', ['axeww'], { encoding: 'utf8', maxBuffer: 2 ** 28 })
      .split('\n')
      .filter((line) => line.includes(`HOME=${folder}/`));
  return async () => {
    for (let tries = 0; tries < 20 && leftovers().length; tries++) await sleep(250);
    const left = leftovers().map((line) => line.replace(/ \w+=.*/, ''));
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    if (!left.length) return;
    process.exitCode = 1;
    throw new Error(`The tests left these processes behind:\n${left.join('\n')}`);
  };
}
