// The life of the service under this user's real systemd or launchd, in a throwaway profile with awkward paths.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { cookieRow, eventually, Rig } from '../support/rig.mjs';

const rig = await Rig.create();
const profile = `test-${process.pid}`;
const odd = rig.path(`100% $HOME's "é" & co`);
const output = (program, ...args) => spawnSync(program, args, { encoding: 'utf8' }).stdout.trim();

function systemd() {
  const unit = `hyperagent-${profile}.service`;
  const systemctl = (...args) => output('systemctl', '--user', ...args);
  const property = (name) => systemctl('show', '--value', '-p', name, unit);
  return {
    pid: () => Number(property('MainPID')),
    exists: () => systemctl('list-unit-files').includes(unit),
    isEnabled: () => systemctl('is-enabled', unit) === 'enabled',
    hasStoppedWell: () => property('Result') === 'success',
  };
}

function launchd() {
  const label = `local.hyperagent-${profile}`;
  const plist = `${process.env.HOME}/Library/LaunchAgents/${label}.plist`;
  const job = () =>
    ['gui', 'user'].map((domain) => output('launchctl', 'print', `${domain}/${process.getuid()}/${label}`)).join('');
  return {
    pid: () => Number(/^\s*pid = (\d+)/m.exec(job())?.[1]),
    exists: () => fs.existsSync(plist) || job().includes(plist),
    isEnabled: () => job().includes(plist) && output('plutil', '-lint', plist).endsWith('OK'),
    hasStoppedWell: () => !job().includes(plist),
  };
}

const [, , name] = process.argv;
const manager = { systemd, launchd }[name]();
const passed = (what) => console.log(`ok   ${what}`);

async function succeeds(...args) {
  const { status, all } = await rig.run(args);
  assert.equal(status, 0, all);
  return all;
}

try {
  rig.copyPackage(`${odd}/package`);
  rig.node = `${odd}/node`;
  // A Node on macOS may look for its libraries beside itself.
  (name === 'launchd' ? fs.symlinkSync : fs.copyFileSync)(process.execPath, rig.node);
  const { HOME, XDG_RUNTIME_DIR, DBUS_SESSION_BUS_ADDRESS } = process.env;
  const folders = { XDG_CONFIG_HOME: `${odd}/config`, XDG_STATE_HOME: `${odd}/state` };
  Object.assign(rig.env, { HOME, XDG_RUNTIME_DIR, DBUS_SESSION_BUS_ADDRESS, HYPERAGENT_PROFILE: profile, ...folders });
  const install = [
    'install',
    '--manager',
    name,
    '--cookies',
    rig.write(`${odd}/cookies.md`, cookieRow(rig.standIn.session)),
  ];
  delete rig.env.HYPERAGENT_COOKIES_FILE;

  const failed = await rig.run(install, { env: { HYPERAGENT_STATE_DIR: `${rig.cookies}/state` } });
  assert.equal(failed.status, 1, failed.all);
  assert.match(failed.all, /cannot be opened/);
  assert.ok(!manager.exists());
  passed('a failed install shows the log and leaves no unit');

  await succeeds(...install);
  const { pid } = await rig.health();
  assert.deepEqual([pid, manager.isEnabled(), (await rig.ask('Hi')).text], [manager.pid(), true, 'OK']);
  await succeeds('doctor');
  passed('install gives an enabled unit that answers, and doctor agrees');

  await succeeds(...install);
  assert.equal(manager.pid(), pid);
  passed('a second install restarts nothing');

  await succeeds('restart');
  const restarted = manager.pid();
  assert.deepEqual([restarted === pid, (await rig.health()).pid], [false, restarted]);
  passed('restart gives a new process');

  process.kill(restarted, 'SIGKILL');
  await eventually(async () => ![restarted, undefined].includes((await rig.health())?.pid), 120);
  passed('it comes back after kill -9');

  await succeeds('stop');
  assert.deepEqual([(await rig.run(['status'])).status, manager.hasStoppedWell()], [3, true]);
  await succeeds('start');
  const log = await succeeds('logs');
  assert.ok(log.includes('Stopping on SIGTERM') && !log.includes(rig.standIn.session) && !log.includes('<6>'), log);
  passed('stop, start and logs work, and the log holds no cookie');

  await succeeds('uninstall', '--purge');
  assert.deepEqual([await rig.health(), rig.standIn.threads.size], [undefined, 0]);
  assert.ok(!manager.exists() && !fs.existsSync(`${odd}/state/hyperagent`));
  passed('uninstall leaves no unit, thread or state');
} finally {
  await rig.run(['uninstall']);
  await rig.close();
}
