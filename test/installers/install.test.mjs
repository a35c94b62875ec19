import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { freePort } from '../support/http-server.mjs';
import { cookieRow, eventually, ROOT } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const CONFIG = '.config/opencode/opencode.jsonc';
const MINE = '{\r\n\t// mine\r\n\t"theme": "dark" /* keep */\r\n}\r\n';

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
