import { describe, expect } from 'vitest';
import { test } from '../support/test.mjs';

describe.concurrent('settings that cannot be used', () => {
  const COMMANDS = ['stop', 'status', 'logs', 'doctor', 'uninstall'];
  test.for([
    ['a socks proxy', { HTTPS_PROXY: 'socks5h://127.0.0.1:1' }, undefined],
    ['a broken settings.json', {}, '{"format": 1, "settings": {'],
  ])('%s stops none of the commands that mend things', async ([, env, saved], { rig }) => {
    rig.hideServiceManagers();
    if (saved) rig.write('.config/hyperagent/settings.json', saved);
    expect((await rig.run(['serve'], { env })).status).toBe(78);
    for (const command of COMMANDS) expect((await rig.run([command], { env })).status, command).not.toBe(78);
  });

  test('advice names the profile', async ({ rig }) => {
    const env = { HYPERAGENT_COOKIES_FILE: rig.path('none.md') };
    expect((await rig.run(['doctor', '--profile', 'work'], { env })).out).toMatch(
      /cookies --profile work|--profile work cookies/,
    );
  });
});
