import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/samples.mjs';

/** What each folder of src may import, beside base. docs/architecture.md draws the same. */
const MAY_IMPORT = {
  base: [],
  profile: [],
  store: [],
  conversation: [],
  'set-up': ['profile', 'status'],
  clients: ['profile', 'conversation', 'status', 'set-up'],
  protocols: ['conversation', 'clients'],
  hyperagent: ['profile', 'conversation'],
  turns: ['profile', 'store', 'conversation', 'hyperagent'],
  provider: ['store', 'conversation', 'hyperagent', 'turns'],
  events: ['store'],
  runs: ['store', 'conversation', 'hyperagent', 'turns', 'events'],
  status: ['profile', 'store', 'hyperagent', 'turns', 'provider', 'runs', 'events'],
  mcp: ['profile', 'conversation', 'clients', 'hyperagent', 'turns', 'runs', 'events', 'status'],
  hi: ['mcp', 'events', 'status'],
};

function filesOf(folder) {
  const names = fs.readdirSync(path.join(ROOT, folder), { recursive: true });
  return names.filter((name) => name.endsWith('.ts')).map((name) => path.join(folder, name));
}

function importsOf(folder) {
  return filesOf(folder).flatMap((file) => {
    const targets = fs.readFileSync(path.join(ROOT, file), 'utf8').matchAll(/(?:from |import\()'([^']+)'/g);
    return [...targets].map(([, target]) => ({
      file,
      target: target.startsWith('.') ? path.join(file, '..', target) : target,
    }));
  });
}

test('every folder of src has its rule', () => {
  const folders = fs.readdirSync(path.join(ROOT, 'src')).filter((name) => !name.includes('.'));
  expect(folders.sort()).toEqual(Object.keys(MAY_IMPORT).sort());
});

test.each(Object.entries(MAY_IMPORT))('src/%s imports only base and %j', (folder, others) => {
  const allowed = ['base', folder, ...others].map((name) => `src/${name}/`);
  const ours = importsOf(`src/${folder}`).filter(({ target }) => /^(?:src|service|installers)\/|koa/.test(target));
  expect(ours.filter(({ target }) => !allowed.some((start) => target.startsWith(start)))).toEqual([]);
});

test('the conversation does no I/O', () => {
  expect(
    importsOf('src/conversation').filter(({ target }) => /^node:(?:fs|net|http|child)|undici/.test(target)),
  ).toEqual([]);
});

test('the service knows neither the installers nor Hi', () => {
  expect(importsOf('service').filter(({ target }) => /^(?:installers|src\/hi)\//.test(target))).toEqual([]);
});

test('the service loads no set-up', () => {
  const reached = new Set(['service/serve.ts']);
  for (const file of reached) {
    const imports = fs.readFileSync(path.join(ROOT, file), 'utf8').matchAll(/^import (?!type )[^;]*'(\.[^']+)\.js';/gm);
    for (const [, target] of imports) reached.add(path.join(file, '..', `${target}.ts`));
  }
  expect([...reached]).toContain('src/clients/codex/index.ts');
  expect([...reached].filter((file) => file.includes('set-up'))).toEqual([]);
});

test('the installers import no client but through the registry', () => {
  const targets = importsOf('installers').map(({ target }) => target);
  expect(targets.filter((target) => /^src\/clients\/.*\//.test(target))).toEqual([]);
});

test('no two files import each other', () => {
  const imports = ['src', 'service', 'installers']
    .flatMap(importsOf)
    .map(({ file, target }) => [file, target.replace(/\.js$/, '.ts')]);
  const pairs = new Set(imports.map(String));
  expect(imports.filter((pair) => pairs.has(String(pair.toReversed())))).toEqual([]);
});

test('only the clock reads the time', () => {
  // The one runs in a browser, and the other measures how long a check keeps the process busy.
  const apart = ['service/dashboard/script.ts', 'src/conversation/schema/checker.ts'];
  const readers = ['src', 'service', 'installers']
    .flatMap(filesOf)
    .filter((file) =>
      /Date\.now\(|new Date\(\)|performance\.now\(/.test(fs.readFileSync(path.join(ROOT, file), 'utf8')),
    );
  expect(readers.filter((file) => !apart.includes(file))).toEqual(['src/base/clock.ts']);
});
