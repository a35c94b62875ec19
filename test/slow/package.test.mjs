// The package as users get it: installed outside the checkout, from a tarball and from a git URL.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { expect } from 'vitest';
import { ROOT } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

/** TEST_NODES names other Node programs to try, separated by colons. */
const NODES = [process.execPath, ...(process.env.TEST_NODES ?? '').split(':').filter(Boolean)];
const GIT_URL = `git+file://${ROOT}`;

// `npm run` leaves its own project in the environment.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(config_(local_|global_)?prefix|package|lifecycle)/.test(name)),
);
const npm = (cwd, ...args) => execFileSync('npm', [...args, '--silent'], { cwd, env, encoding: 'utf8' }).trim();

const SOURCES = {
  'npm pack': (rig) => {
    execFileSync('git', ['clone', '--quiet', ROOT, rig.path('checkout')]);
    rig.write('checkout/cookies.md', 'must stay out of the package');
    return [rig.path(`checkout/${npm(rig.path('checkout'), 'pack')}`)];
  },
  'a packed git URL': (rig) => [rig.path(npm(rig.home, 'pack', GIT_URL))],
  'a git URL': () => ['--install-links', GIT_URL],
};

test.for(Object.keys(SOURCES))(
  'installed from %s, the command serves a completion and the MCP server answers',
  async (source, { rig }) => {
    const prefix = rig.path('my tools');
    npm(rig.home, 'install', '--global', '--prefix', prefix, ...SOURCES[source](rig));
    rig.root = `${prefix}/lib/node_modules/hyperagent-svc`;
    expect(fs.readdirSync(rig.root).sort()).toEqual([
      'CHANGELOG.md',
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
      expect((await rig.ask('Hi')).text, rig.node).toBe('OK');
      service.kill();
      expect(await service.ended).toBe(0);
      expect((await (await rig.mcp()).call('chat', { model: 'fable-5', prompt: 'Hi' })).response).toBe('OK');
    }
  },
);
