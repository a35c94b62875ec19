// The package as users get it: installed outside the checkout, from a tarball and from a git URL.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { expect } from 'vitest';
import { installTool } from '../support/install-tool.mjs';
import { latch, ROOT } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

/** TEST_NODES names other Node programs to try, separated by colons, with the newest last. */
const NODES = [process.execPath, ...(process.env.TEST_NODES ?? '').split(':').filter(Boolean)];
const GIT_URL = `git+file://${ROOT}`;

// `npm run` leaves its own project in the environment.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(config_(local_|global_)?prefix|package|lifecycle)/.test(name)),
);
const README = fs.readFileSync(`${ROOT}/README.md`, 'utf8');
const [IN_CHECKOUT, FROM_GIT] = README.match(/^out=\$\(mktemp.*(?:\n {2}.*)*/gm);

/** Runs one of the README's recipes, for a user whose npm runs no scripts. */
function runRecipe(rig, recipe, npmVersion, cwd) {
  if (npmVersion === 12) {
    rig.write('bin/npm', `#!/bin/sh\nexec node '${installTool('npm', '12')}/bin/npm-cli.js' "$@"\n`, 0o755);
    fs.symlinkSync(NODES.at(-1), rig.path('bin/node'));
  }
  const own = { PATH: rig.env.PATH, npm_config_prefix: rig.path('my tools'), npm_config_ignore_scripts: 'true' };
  return spawnSync('sh', ['-c', recipe], { cwd, env: { ...env, ...own }, encoding: 'utf8' });
}

const SOURCES = {
  'a checkout': (rig, npmVersion) => {
    execFileSync('git', ['clone', '--quiet', ROOT, rig.path('checkout')]);
    rig.write('checkout/cookies.md', 'must stay out of the package');
    return runRecipe(rig, IN_CHECKOUT, npmVersion, rig.path('checkout'));
  },
  'a git URL': (rig, npmVersion) => runRecipe(rig, FROM_GIT.replace('GIT_URL', GIT_URL), npmVersion, rig.home),
};

test('a recipe whose pack fails gives the reason, and does not install the current folder', ({ rig }) => {
  rig.write('package.json', '{"name": "bystander", "version": "1.0.0"}');
  const { status, stderr } = runRecipe(
    rig,
    FROM_GIT.replace('GIT_URL', `git+file://${rig.path('none')}`),
    'own',
    rig.home,
  );
  expect([status > 0, stderr, fs.existsSync(rig.path('my tools/lib'))]).toEqual([
    true,
    expect.stringContaining('git'),
    false,
  ]);
});

test.for(Object.keys(SOURCES).flatMap((source) => ['own', 12].map((npmVersion) => [source, npmVersion])))(
  'installed from %s with npm %s, the command serves a completion and the MCP server answers',
  async ([source, npmVersion], { rig, standIn }) => {
    const prefix = rig.path('my tools');
    const { status, stderr } = SOURCES[source](rig, npmVersion);
    expect(status, stderr).toBe(0);
    rig.root = `${prefix}/lib/node_modules/hyperagent-svc`;
    expect(fs.readdirSync(rig.root).sort()).toEqual([
      'CHANGELOG.md',
      'CONTRIBUTING.md',
      'LICENSE',
      'README.md',
      'cookies.example.md',
      'dist',
      'docs',
      'node_modules',
      'package.json',
    ]);
    expect(fs.readdirSync(`${rig.root}/node_modules`).filter((name) => /koa|typescript|vitest/.test(name))).toEqual([]);
    expect(execFileSync(`${prefix}/bin/hyperagent-svc`, ['--version'], { encoding: 'utf8' })).toMatch(/^\d+\.\d+/);
    for (rig.node of NODES) {
      const service = await rig.serve();
      // A piece that fills the socket's buffer, since Node's versions differ in when they call that drained.
      const heard = latch();
      standIn.chunkChars = 200_000;
      standIn.script = async function* () {
        yield 'x'.repeat(200_000);
        yield await heard;
      };
      const options = { onText: (text) => text && heard.release('end'), signal: AbortSignal.timeout(30_000) };
      expect((await rig.ask('Hi', {}, options)).text.slice(199_999), rig.node).toBe('xend');
      standIn.script = () => 'OK';
      service.kill();
      expect(await service.ended).toBe(0);
      expect((await (await rig.mcp()).call('chat', { model: 'fable-5', prompt: 'Hi' })).response).toBe('OK');
    }
  },
);
