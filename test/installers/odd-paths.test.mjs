import { execFileSync, spawnSync } from 'node:child_process';
import { describe, expect } from 'vitest';
import { plistText } from '../../installers/managers/launchd-plist.js';
import { unitText } from '../../installers/managers/systemd-unit.js';
import { refuseVanishingPaths, stablePath } from '../../src/set-up/program.js';
import { test } from '../support/test.mjs';

const ODD = `/tmp/100% $HOME's "é" & <x>`;
const works = (program, ...args) => spawnSync(program, args).status === 0;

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
