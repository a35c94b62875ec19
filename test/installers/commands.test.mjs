import fs from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect } from 'vitest';
import { freePort } from '../support/http-server.mjs';
import { cookieRow, eventually, ROOT } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

describe.concurrent('commands', () => {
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
