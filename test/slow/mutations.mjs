// Breaks the code that guards money, secrets and whole answers, in one place at a time, and expects a test to fail.
// It works on a copy. Usage: npm run test:mutations -- [--each N] [--seed N] [WORD IN A FILE'S PATH]
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { ROOT } from '../support/samples.mjs';

/** Each file, with the tests that are meant to guard it. The unit tests always run first. */
const GUARDED = {
  // Money
  'src/provider/retry-policy.ts': [],
  'src/provider/settle.ts': [],
  'src/provider/choose-thread.ts': [],
  'src/provider/stepper.ts': ['provider/steps'],
  'src/turns/booking.ts': ['turns/spending', 'store/faults'],
  'src/turns/budget.ts': ['turns/spending', 'hyperagent/assumptions', 'status/faults', 'provider/receipt'],
  // Secrets
  'src/base/secrets.ts': [],
  'src/hyperagent/cookies/cookie-jar.ts': [],
  'service/access.ts': ['service/access'],
  // Whole answers
  'src/conversation/judge.ts': [],
  'src/hyperagent/thread-messages.ts': ['turns/recovery'],
  'src/turns/thread-watch.ts': ['turns/recovery'],
  'src/turns/recovery.ts': ['turns/recovery'],
  'src/hyperagent/session/frame-reader.ts': ['hyperagent/session', 'provider/search'],
};
const SWAPS = {
  ' && ': ' || ',
  ' || ': ' && ',
  ' === ': ' !== ',
  ' !== ': ' === ',
  ' >= ': ' < ',
  ' <= ': ' > ',
  ' > ': ' <= ',
  ' < ': ' >= ',
  '(!': '(',
  ' !': ' ',
};

function mutantsOf(text) {
  return text.split('\n').flatMap((line, row) => {
    if (/^\s*(?:\/\/|\/?\*|import )/.test(line)) return [];
    const places = [...line.matchAll(/ (?:&&|\|\||[=!]==|[<>]=?) |[( ]!(?=[\w(])/g)];
    const isCode = ({ index }) => line.slice(0, index).split(/['`]/).length % 2 === 1;
    return places.filter(isCode).map(({ 0: found, index }) => ({
      row,
      line: line.slice(0, index) + SWAPS[found] + line.slice(index + found.length),
    }));
  });
}

function makeCopy() {
  const copy = fs.mkdtempSync(path.join(os.tmpdir(), 'hyperagent-mutations-'));
  const isOwn = (name) => !['.git', 'dist', 'node_modules'].includes(name);
  for (const name of fs.readdirSync(ROOT).filter(isOwn))
    fs.cpSync(path.join(ROOT, name), path.join(copy, name), { recursive: true });
  // The tests write into node_modules/.cache, so that folder is not shared.
  fs.mkdirSync(path.join(copy, 'node_modules'));
  for (const name of fs
    .readdirSync(path.join(ROOT, 'node_modules'))
    .filter((entry) => !/^\.(?:cache|vite)/.test(entry)))
    fs.symlinkSync(path.join(ROOT, 'node_modules', name), path.join(copy, 'node_modules', name));
  return copy;
}

const options = { each: { type: 'string', default: '3' }, seed: { type: 'string', default: '1' } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const copy = makeCopy();
let output = '';

/** A run that stops at its first failure does not end the processes of its other tests. */
function endLeftovers() {
  // With `e`, a line has the process's environment too. Only that ties one of Vitest's workers to the copy.
  const options = { encoding: 'utf8', maxBuffer: 2 ** 28 };
  const processes = spawnSync('ps', ['axeww'], options).stdout.split('\n');
  for (const line of processes)
    if (line.includes(`${copy}/`)) spawnSync('kill', ['-9', String(Number.parseInt(line, 10))]);
}

function passes(...args) {
  const { status, stdout, stderr } = spawnSync('npm', ['run', '--silent', ...args], {
    cwd: copy,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    // A mutation can make a loop that no test's own limit ends.
    timeout: 300_000,
  });
  endLeftovers();
  output = stdout + stderr;
  return status === 0;
}
const QUICKLY = ['--bail', '1', '--testTimeout', '30000'];
const testsPass = (tests) =>
  passes('test:unit', '--', ...QUICKLY) && (!tests.length || passes('test', '--', ...QUICKLY, ...tests));

let [tried, survivors] = [0, 0];
try {
  const files = Object.entries(GUARDED).filter(([file]) => file.includes(positionals[0] ?? ''));
  if (!testsPass([...new Set(files.flatMap(([, tests]) => tests))]))
    throw new Error(`The tests fail with no mutation.\n${output}`);
  for (const [file, tests] of files) {
    const text = fs.readFileSync(path.join(copy, file), 'utf8');
    const all = mutantsOf(text);
    const count = Math.min(Number(values.each), all.length);
    const [sample] = fc.sample(fc.shuffledSubarray(all, { minLength: count, maxLength: count }), {
      seed: Number(values.seed),
      numRuns: 1,
      unbiased: true,
    });
    for (const { row, line } of sample) {
      fs.writeFileSync(path.join(copy, file), text.split('\n').with(row, line).join('\n'));
      const hasSurvived = testsPass(tests);
      tried++;
      if (hasSurvived) survivors++;
      console.log(`${hasSurvived ? 'SURVIVED' : 'caught  '} ${file}:${row + 1} ${line.trim()}`);
    }
    fs.writeFileSync(path.join(copy, file), text);
  }
} finally {
  fs.rmSync(copy, { recursive: true, force: true });
}
console.log(`${survivors} of ${tried} mutations survived.`);
process.exitCode = survivors ? 1 : 0;
