import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect } from 'vitest';
import { plistText } from '../../installers/managers/launchd-plist.js';
import { unitText } from '../../installers/managers/systemd-unit.js';
import { refuseVanishingPaths, stablePath } from '../../src/set-up/program.js';
import { freePort } from '../support/http-server.mjs';
import { cookieRow, eventually, ROOT } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const CONFIG = '.config/opencode/opencode.jsonc';
const MINE = '{\r\n\t// mine\r\n\t"theme": "dark" /* keep */\r\n}\r\n';
const ODD = `/tmp/100% $HOME's "é" & <x>`;
const works = (program, ...args) => spawnSync(program, args).status === 0;

/** Scripts the named programs, and makes the other service managers fail, as on a system with none. */
function scriptManagers(rig, ...scripted) {
  for (const program of ['systemctl', 'launchctl', 'journalctl']) {
    const command = scripted.includes(program)
      ? `exec "${rig.node}" "${ROOT}/test/support/scripted-manager.mjs" ${program} "$@"`
      : 'exit 127';
    rig.write(`bin/${program}`, `#!/bin/sh\n${command}\n`, 0o755);
  }
  rig.endServiceOnClose();
  return () =>
    rig
      .read('bin/calls')
      .split('\n')
      .filter((call) => call && !/^(--user (show|is-)|print|--user-unit)/.test(call));
}

describe.concurrent('install', () => {
  test('with systemd: the order of commands, no needless restart, no secret, and an exact undo', async ({
    rig,
    standIn,
  }) => {
    const calls = scriptManagers(rig, 'systemctl');
    fs.symlinkSync(rig.write('dotfiles/opencode.jsonc', MINE, 0o640), rig.write(CONFIG, '').replace('.jsonc', '.json'));
    fs.rmSync(rig.path(CONFIG));
    const env = { HYPERAGENT_API_KEY: 'a-very-secret-api-key', HTTPS_PROXY: 'http://me:secret@127.0.0.1:1' };
    const install = ['install', '--manager', 'systemd'];
    expect((await rig.run(install, { env })).status).toBe(0);
    expect(calls()).toEqual(
      [
        'daemon-reload',
        'enable hyperagent.service',
        'reset-failed hyperagent.service',
        'restart hyperagent.service',
      ].map((call) => `--user ${call}`),
    );
    expect((await rig.ask('Hi')).text).toBe('OK');
    expect(rig.read('dotfiles/opencode.jsonc')).toContain(`${rig.url}/v1`);
    expect(rig.read('dotfiles/opencode.jsonc') + rig.read('.config/systemd/user/hyperagent.service')).not.toContain(
      'secret',
    );

    const { pid } = await rig.health();
    const bare = { env: rig.noSettings() };
    expect((await rig.run(['install'], bare)).out).toContain('up to date');
    expect(await rig.json(['status'], bare)).toMatchObject({
      running: true,
      pid,
      port: rig.port,
      session: 'valid',
      manager: 'systemd',
    });
    expect((await rig.json(['doctor'], bare)).ok).toBe(true);

    expect((await rig.run(['uninstall'], bare)).status).toBe(0);
    expect([await rig.health(), standIn.threads.size, rig.read('dotfiles/opencode.jsonc')]).toEqual([
      undefined,
      0,
      MINE,
    ]);
    expect(fs.lstatSync(rig.path('.config/opencode/opencode.json')).isSymbolicLink()).toBe(true);
    expect(fs.statSync(rig.path('dotfiles/opencode.jsonc')).mode & 0o777).toBe(0o640);
    expect(rig.files().filter((name) => /\.service$|settings|install/.test(name))).toEqual([]);
  });

  test('with launchd: the order of commands, a retried bootstrap, and the user domain where there is no GUI', async ({
    rig,
  }) => {
    const calls = scriptManagers(rig, 'launchctl');
    expect((await rig.run(['install', '--manager', 'launchd', '--no-opencode'])).status).toBe(0);
    const [uid, plist] = [process.getuid(), rig.path('Library/LaunchAgents/local.hyperagent.plist')];
    const job = `user/${uid}/local.hyperagent`;
    const bootstrap = `bootstrap user/${uid} ${plist}`;
    expect(calls()).toEqual([
      `bootout gui/${uid}/local.hyperagent`,
      `bootout ${job}`,
      `enable ${job}`,
      bootstrap,
      bootstrap,
      `kickstart ${job}`,
    ]);
    expect((await rig.run(['logs'])).out).toContain('serves');
    await rig.run(['uninstall']);
    expect([await rig.health(), fs.existsSync(plist), fs.existsSync(rig.path('.config/opencode'))]).toEqual([
      undefined,
      false,
      false,
    ]);
  });

  test('that fails shows the log and leaves things as they were, the old service included', async ({
    rig,
    standIn,
  }) => {
    scriptManagers(rig, 'systemctl', 'journalctl');
    const withoutState = () =>
      rig.run(['install', '--manager', 'systemd'], { env: { HYPERAGENT_STATE_DIR: `${rig.cookies}/state` } });
    expect(await withoutState()).toMatchObject({
      status: 1,
      all: expect.stringMatching(/last log lines:.*cannot be opened/s),
    });
    expect(rig.files().filter((name) => !name.startsWith('bin'))).toEqual(['cookies.md']);
    await rig.run(['install', '--manager', 'systemd']);
    const snapshot = () => [CONFIG, '.config/hyperagent/settings.json'].map((name) => rig.read(name));
    const before = snapshot();
    const { pid } = await rig.health();
    expect((await rig.run(['install', '--port', new URL(standIn.url).port])).status).toBe(78);
    expect((await rig.run(['install', '--cookies', 'typo.md'])).all).toContain('stays in use');
    expect((await rig.health()).pid).toBe(pid);
    expect((await withoutState()).status).toBe(1);
    expect(snapshot()).toEqual(before);
    await eventually(() => rig.health());
  });

  test('that is interrupted is undone', async ({ rig }) => {
    scriptManagers(rig);
    await rig.run(['install']);
    const settings = () => rig.read('.config/hyperagent/settings.json');
    const before = settings();
    // The install waits for the old service to end, so with that one paused it cannot finish before the signal.
    const { pid } = await rig.health();
    process.kill(pid, 'SIGSTOP');
    const moving = rig.start(['install', '--port', String(await freePort())]);
    try {
      await eventually(() => settings() !== before);
      moving.kill('SIGINT');
    } finally {
      process.kill(pid, 'SIGCONT');
    }
    expect([await moving.ended, settings()]).toEqual([1, before]);
    await eventually(() => rig.health());
  });

  test("follows a renamed file, leaves a remote entry alone, and says what won't work", async ({ rig, standIn }) => {
    scriptManagers(rig);
    standIn.session = 'renewed-session';
    const mine = '{"disabled_providers": ["hyperagent"], "mcp": {"hyperagent": {"type": "remote"}}}';
    const file = rig.write('.config/opencode/opencode.json', mine);
    expect((await rig.run(['install'])).out).toMatch(/switches the provider off.*session has expired/s);
    expect(JSON.parse(rig.read(file)).mcp).toEqual({ hyperagent: { type: 'remote' } });
    fs.renameSync(file, rig.path(CONFIG));
    await rig.run(['uninstall']);
    expect(rig.read(CONFIG)).toBe(mine);
  });

  test.for(['systemd', 'launchd'])(
    '--dry-run for %s prints files and commands, hides secrets and touches nothing',
    async (manager, { rig }) => {
      const { status, out } = await rig.run(['install', '--dry-run', '--manager', manager], {
        env: { HYPERAGENT_API_KEY: 'a-very-secret-api-key' },
      });
      expect([status, rig.files()]).toEqual([0, ['cookies.md']]);
      expect(out).toMatch(
        manager === 'systemd' ? /ExecStart=.*Would run: systemctl.*baseURL/s : /<plist.*Would run: launchctl.*baseURL/s,
      );
      expect(out).not.toContain('secret');
    },
  );

  test('leaves a file that does not parse alone, with the line and the snippet', async ({ rig }) => {
    scriptManagers(rig);
    rig.write(CONFIG, '{\n  "a": 1\n  "b": 2\n}');
    expect(await rig.run(['install'])).toMatchObject({ status: 4, out: expect.stringMatching(/line 3.*"baseURL"/s) });
    expect(rig.read(CONFIG)).toBe('{\n  "a": 1\n  "b": 2\n}');
  });

  test.for(['', '// later', '\uFEFF{}'])('and uninstall give back a file that holds %j', async (text, { rig }) => {
    scriptManagers(rig);
    rig.write(CONFIG, text);
    expect((await rig.run(['install'])).status).toBe(0);
    expect((await rig.json(['doctor'])).checks).toContainEqual(
      expect.objectContaining({ name: 'opencode', result: 'ok' }),
    );
    await rig.run(['uninstall']);
    expect(rig.read(CONFIG)).toBe(text);
  });

  test("keeps the user's additions inside our entries, and uninstall keeps a copy of them", async ({ rig }) => {
    scriptManagers(rig);
    await rig.run(['install']);
    rig.write(CONFIG, rig.read(CONFIG).replace('"enabled": true', '"enabled": false, "environment": {"MINE": "1"}'));
    const extended = rig.read(CONFIG);
    await rig.run(['install']);
    expect(rig.read(CONFIG)).toBe(extended);
    await rig.run(['uninstall']);
    expect(rig.read(`${CONFIG}.before-uninstall`)).toBe(extended);
  });

  test("two profiles run side by side with no service manager, and a purge takes only one's own files", async ({
    rig,
    standIn,
  }) => {
    scriptManagers(rig);
    const own = { env: { HYPERAGENT_COOKIES_FILE: undefined, HYPERAGENT_PROVIDER_PORT: undefined } };
    rig.onClose(() => rig.run(['stop', '--profile', 'work'], own));
    expect((await rig.run(['install'])).out).toContain('no service manager');
    expect((await rig.run(['install', '--profile', 'work'], own)).out).toContain(
      'hyperagent-svc cookies --profile work',
    );
    await rig.run(['cookies', '--profile', 'work'], { ...own, input: cookieRow(standIn.session) });
    const { port } = await rig.json(['status', '--profile', 'work'], own);
    expect(JSON.parse(rig.read(CONFIG)).mcp['hyperagent-work'].environment).toEqual({ HYPERAGENT_PROFILE: 'work' });
    await rig.run(['uninstall', '--purge']);
    expect([fs.existsSync(rig.stateDir), fs.existsSync(rig.cookies), await rig.health()]).toEqual([
      false,
      true,
      undefined,
    ]);
    await eventually(async () => (await rig.health(port)).session === 'valid');
    await rig.run(['uninstall', '--purge', '--profile', 'work'], own);
    expect(rig.files().filter((name) => /hyperagent|opencode/.test(name))).toEqual([]);
  });

  test('is the same code through MCP', async ({ rig }) => {
    scriptManagers(rig);
    const host = await rig.mcp({ HYPERAGENT_MCP_TOOLS: 'admin' });
    expect(await host.call('install', { opencode: false })).toMatchObject({
      complete: true,
      report: expect.stringContaining('is running'),
    });
    expect((await rig.health()).status).toBe('ok');
    expect((await rig.mcp()).tools.map(({ name }) => name)).not.toContain('hyperagent_install');
  });
});

describe.concurrent('other commands', () => {
  test('start, restart and stop work with nothing installed, and a stale pid is never signalled', async ({ rig }) => {
    rig.endServiceOnClose();
    expect([
      (await rig.run(['status'])).status,
      (await rig.run(['start'])).status,
      (await rig.run(['status'])).status,
    ]).toEqual([3, 0, 0]);
    const first = (await rig.health()).pid;
    await rig.run(['restart']);
    const { pid } = await rig.health();
    expect(pid).not.toBe(first);
    const following = rig.start(['logs', '-f']);
    await eventually(() => following.out.includes('Stopping on SIGTERM'));
    following.kill();
    // Its output stays open for as long as a `tail` lives on.
    await following.ended;

    process.kill(pid, 'SIGKILL');
    await eventually(async () => !(await rig.health()));
    const bystander = rig.spawn('sleep', ['60']);

    const database = new DatabaseSync(`${rig.stateDir}/state.db`);
    expect(database.prepare('UPDATE workers SET pid = ?').run(bystander.pid).changes).toBe(1);
    database.close();
    expect([(await rig.run(['stop'])).out, bystander.signalCode]).toEqual([
      expect.stringContaining('not running'),
      null,
    ]);
  });

  test("cookies saves only what Hyperagent accepts, privately, and no other site's rows", async ({ rig, standIn }) => {
    const working = rig.read(rig.cookies);
    for (const input of ['', 'nonsense', cookieRow('stale-value')]) {
      expect(await rig.run(['cookies'], { input })).toMatchObject({
        status: 1,
        all: expect.stringMatching(/Nothing was saved(?!.*stale-value)/),
      });
      expect(rig.read(rig.cookies)).toBe(working);
    }
    standIn.override = ({ send }) => send(200, '<html>Just a moment', { 'content-type': 'text/html' });
    expect((await rig.run(['cookies'], { input: cookieRow('stale-value') })).all).toMatch(
      /Nothing was saved.*bot check/,
    );
    standIn.override = () => false;
    standIn.session = 'renewed-session';
    fs.chmodSync(rig.cookies, 0o644);
    const exported = rig.write('export.txt', cookieRow('bank-session', 'bank.example') + cookieRow(standIn.session));
    expect((await rig.run(['cookies', exported])).status).toBe(0);
    expect([fs.statSync(rig.cookies).mode & 0o777, rig.read(rig.cookies).includes('bank')]).toEqual([0o600, false]);
    expect((await rig.json(['status'])).session).toBe('valid');
  });

  test('doctor gives a fix for each fault, and costs nothing', async ({ rig, standIn }) => {
    fs.chmodSync(rig.write(rig.cookies, cookieRow('stale')), 0o644);
    const { status, out } = await rig.run(['doctor', '--json'], {
      env: { HTTP_PROXY: `http://127.0.0.1:${await freePort()}` },
    });
    const failures = JSON.parse(out).checks.filter(({ result, fix }) => result === 'fail' && fix);
    expect([status, failures.map(({ name }) => name), standIn.threads.size]).toEqual([
      1,
      ['port', 'cookie file', 'session', 'proxy'],
      0,
    ]);
  });

  test('cookies in the place of their path are refused, and not printed', async ({ rig }) => {
    const { status, all } = await rig.run(['install', '--cookies', 'a=b; __Host-hyperagent_session=s3cret-value']);
    expect([status, all.includes('s3cret')]).toEqual([78, false]);
  });

  test("another profile's state folder is refused", async ({ rig }) => {
    const settings = { HYPERAGENT_STATE_DIR: rig.path('shared') };
    rig.write('.config/hyperagent/profiles/work/settings.json', JSON.stringify({ format: 1, settings }));
    expect((await rig.run(['install', '--dry-run'], { env: settings })).all).toContain('belongs to the profile work');
  });

  test('bad usage gives status 2, and help, version and completion work', async ({ rig }) => {
    for (const args of [
      ['instal'],
      ['install', '--port', 'x'],
      ['status', '--nope'],
      ['budget', '--turns', ''],
      ['runs', 'show'],
      ['install', '--dry-run=1'],
      ['launch', '--profile', 'Two words'],
    ])
      expect((await rig.run(args)).status, args.join()).toBe(2);
    expect((await rig.run(['--version'])).out.trim()).toBe(JSON.parse(rig.read(`${ROOT}/package.json`)).version);
    expect((await rig.run(['--get-yargs-completions', 'hyperagent-svc', 'un'])).out).toContain('uninstall');
    expect((await rig.run(['install', '--help'])).out).toContain('--dry-run');
  });
});

describe('odd paths', () => {
  const launch = { node: `${ODD}/node`, cli: `${ODD}/cli.js`, environment: { XDG_CONFIG_HOME: ODD } };

  test.skipIf(!works('python3', '-c', 'import plistlib'))("survive in the plist, as Python's plistlib reads it", () => {
    const script = 'import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))';
    expect(
      JSON.parse(
        execFileSync('python3', ['-c', script], { input: plistText('local.x', launch, `${ODD}/log`, 'Aqua') }),
      ),
    ).toMatchObject({
      ProgramArguments: [launch.node, launch.cli, 'serve', '--supervisor', 'launchd'],
      EnvironmentVariables: launch.environment,
      KeepAlive: { SuccessfulExit: false },
      StandardErrorPath: `${ODD}/log`,
      Umask: 0o077,
      LimitLoadToSessionType: 'Aqua',
    });
  });

  test('that would vanish are swapped for a lasting one, or refused', ({ rig }) => {
    const lasting = rig.write('brew/opt/node@22/bin/node', '');
    expect(stablePath(rig.path('brew/Cellar/node@22/22.1.0/bin/node'))).toBe(lasting);
    expect(() => refuseVanishingPaths({ node: lasting, cli: '/home/me/.npm/_npx/1a/cli.js' })).toThrow(
      /npm install --global/,
    );
  });

  test.skipIf(!works('systemd-analyze', '--version'))('give a unit that systemd-analyze accepts', ({ rig }) => {
    const unit = rig.write('hyperagent.service', unitText('hyperagent', launch), 0o644);
    const result = spawnSync('systemd-analyze', ['--user', 'verify', '--recursive-errors=no', unit], {
      env: { ...rig.env, XDG_RUNTIME_DIR: rig.home },
    });
    expect([result.status, result.stderr.toString()]).toEqual([0, '']);
  });
});
