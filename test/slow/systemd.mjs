// The life of the service under this user's real `systemd --user`, in a throwaway profile with awkward paths.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { cookieRow, eventually, Rig } from '../support/rig.mjs';

const rig = await Rig.create();
const profile = `test-${process.pid}`;
const unit = `hyperagent-${profile}.service`;
const odd = rig.path(`100% $HOME's "é" & co`);
const systemctl = (...args) => execFileSync('systemctl', ['--user', ...args], { encoding: 'utf8' }).trim();
const unitPid = () => Number(systemctl('show', '--value', '-p', 'MainPID', unit));
const passed = (what) => console.log(`ok   ${what}`);

async function succeeds(...args) {
  const { status, all } = await rig.run(args);
  assert.equal(status, 0, all);
  return all;
}

try {
  rig.copyPackage(`${odd}/package`);
  rig.node = `${odd}/node`;
  fs.copyFileSync(process.execPath, rig.node);
  const { HOME, XDG_RUNTIME_DIR, DBUS_SESSION_BUS_ADDRESS } = process.env;
  const folders = { XDG_CONFIG_HOME: `${odd}/config`, XDG_STATE_HOME: `${odd}/state` };
  Object.assign(rig.env, { HOME, XDG_RUNTIME_DIR, DBUS_SESSION_BUS_ADDRESS, HYPERAGENT_PROFILE: profile, ...folders });
  const install = [
    'install',
    '--manager',
    'systemd',
    '--cookies',
    rig.write(`${odd}/cookies.md`, cookieRow(rig.standIn.session)),
  ];
  delete rig.env.HYPERAGENT_COOKIES_FILE;

  const failed = await rig.run(install, { env: { HYPERAGENT_STATE_DIR: `${rig.cookies}/state` } });
  assert.equal(failed.status, 1, failed.all);
  assert.match(failed.all, /cannot be opened/);
  assert.ok(!systemctl('list-unit-files').includes(unit));
  passed('a failed install shows the journal and leaves no unit');

  await succeeds(...install);
  const { pid } = await rig.health();
  assert.deepEqual([pid, systemctl('is-enabled', unit), (await rig.ask('Hi')).text], [unitPid(), 'enabled', 'OK']);
  await succeeds('doctor');
  passed('install gives an enabled unit that answers, and doctor agrees');

  await succeeds(...install);
  assert.equal(unitPid(), pid);
  passed('a second install restarts nothing');

  process.kill(pid, 'SIGKILL');
  await eventually(async () => ![pid, undefined].includes((await rig.health())?.pid), 120);
  passed('it comes back after kill -9');

  await succeeds('stop');
  assert.deepEqual(
    [(await rig.run(['status'])).status, systemctl('show', '--value', '-p', 'Result', unit)],
    [3, 'success'],
  );
  await succeeds('start');
  const log = await succeeds('logs');
  assert.ok(log.includes('Stopping on SIGTERM') && !log.includes(rig.standIn.session) && !log.includes('<6>'), log);
  passed('stop, start and logs work, and the journal holds no cookie');

  await succeeds('uninstall', '--purge');
  assert.deepEqual([await rig.health(), rig.standIn.threads.size], [undefined, 0]);
  assert.ok(!systemctl('list-unit-files').includes(unit) && !fs.existsSync(`${odd}/state/hyperagent`));
  passed('uninstall leaves no unit, thread or state');
} finally {
  await rig.run(['uninstall']);
  await rig.close();
}
