// Plays systemctl or launchctl for one job: it records each call, and really runs the unit's or plist's command.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const [program, ...args] = process.argv.slice(2);
const { HOME, PATH } = process.env;
const stateFile = path.join(HOME, 'bin/manager.json');
const state = fs.existsSync(stateFile) ? JSON.parse(fs.readFileSync(stateFile, 'utf8')) : {};
fs.appendFileSync(path.join(HOME, 'bin/calls'), `${args.join(' ')}\n`);

function isRunning() {
  try {
    return (
      process.kill(state.pid, 0) &&
      !/\) Z /.test(process.platform === 'linux' ? fs.readFileSync(`/proc/${state.pid}/stat`, 'utf8') : '')
    );
  } catch {
    return false;
  }
}

async function stop() {
  if (isRunning()) process.kill(state.pid);
  while (isRunning()) await sleep(20);
  state.pid = undefined;
}

async function restart([command, ...words]) {
  await stop();
  const log = fs.openSync(path.join(HOME, 'bin/journal'), 'a');
  const child = spawn(command, words, { env: { HOME, PATH }, detached: true, stdio: ['ignore', log, log] });
  state.pid = child.pid;
}

const unitCommand = () => {
  const unit = fs.readFileSync(path.join(HOME, '.config/systemd/user/hyperagent.service'), 'utf8');
  return JSON.parse(`[${/^ExecStart=(.*)/m.exec(unit)[1].replaceAll('" "', '","')}]`);
};
const plistCommand = () =>
  [.../<array>(.*?)<\/array>/s.exec(fs.readFileSync(state.plist, 'utf8'))[1].matchAll(/<string>(.*?)</g)].map(
    (found) => found[1],
  );

const actions = {
  systemctl: {
    enable: () => Object.assign(state, { enabled: true }),
    disable: () => Object.assign(state, { enabled: false }),
    'is-enabled': () => (state.enabled ? 0 : 1),
    restart: () => restart(unitCommand()),
    start: () => restart(unitCommand()),
    stop,
    show: () => console.log(isRunning() ? `MainPID=${state.pid}\nActiveState=active` : 'MainPID=0\nActiveState=failed'),
  }[args[1]],
  launchctl: {
    // There is no GUI login, and the first bootstrap finds launchd still busy.
    print: () => {
      if (args[1].startsWith('gui/') || (args[1].includes('local.') && !state.plist)) return 113;
      console.log(isRunning() ? `\tpid = ${state.pid}` : '\tlast exit code = 0');
    },
    bootout: () => (args[1].startsWith('user/') && state.plist ? stop().then(() => delete state.plist) : 3),
    bootstrap: () =>
      state.wasBusy ? Object.assign(state, { plist: args[2] }) : Object.assign(state, { wasBusy: true }) && 5,
    kickstart: () => restart(plistCommand()),
  }[args[0]],
  journalctl: () => console.log(fs.readFileSync(path.join(HOME, 'bin/journal'), 'utf8')),
};

const status = await actions[program]?.();
fs.writeFileSync(stateFile, JSON.stringify(state));
process.exit(typeof status === 'number' ? status : 0);
