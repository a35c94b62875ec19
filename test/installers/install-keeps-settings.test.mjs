import { parse } from 'jsonc-parser';
import { describe, expect } from 'vitest';
import { cookieRow } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const OPENCODE = '.config/opencode/opencode.jsonc';

async function install(rig, flags = [], env = {}) {
  rig.hideServiceManagers();
  return rig.run(['install', '--yes', ...flags], { env });
}

describe.concurrent('install', () => {
  test('remembers --no-opencode until --opencode, and so does doctor', async ({ rig }) => {
    await install(rig, ['--no-opencode']);
    expect((await install(rig)).out).toContain('--opencode adds');
    expect((await rig.run(['doctor'])).out).not.toMatch(/opencode/);
    expect(rig.files()).not.toContain(OPENCODE);
    await install(rig, ['--opencode']);
    expect(rig.files()).toContain(OPENCODE);
  });

  test("keeps every effort in OpenCode's list, the comments in its settings, and warns of a proxy", async ({ rig }) => {
    await install(rig);
    const settings = '.config/hyperagent/settings.json';
    rig.write(settings, `// Mine\n${rig.read(settings)}`);
    const { out } = await install(rig, [], { HYPERAGENT_EFFORT: 'low', http_proxy: 'http://127.0.0.1:1' });
    expect(Object.keys(parse(rig.read(OPENCODE)).provider.hyperagent.models)).toContain('fable-5:low');
    expect(rig.read(settings)).toMatch(/^\/\/ Mine.*"low"/s);
    expect(out).toContain('http_proxy would get the prompts');
  });

  test("puts a hand-written MCP entry on the profile's cookies, until the uninstall", async ({ rig }) => {
    const entry = {
      type: 'local',
      command: ['node', 'old.js'],
      environment: { HYPERAGENT_COOKIES_FILE: '/old/cookies.md' },
    };
    const original = JSON.stringify({ mcp: { hyperagent: entry } }, null, 2);
    rig.write(OPENCODE, original);
    expect((await install(rig)).out).toContain('cookies /old/cookies.md');
    await install(rig);
    const installed = rig.read(OPENCODE);
    expect(parse(installed).mcp.hyperagent.environment).toEqual({ HYPERAGENT_COOKIES_FILE: rig.cookies });
    rig.write(OPENCODE, installed.replace(rig.cookies, '/other/cookies.md'));
    expect((await rig.run(['doctor'])).out).toMatch(/warn +opencode.*\/other\/cookies.md/);
    rig.write(OPENCODE, installed);
    await rig.run(['uninstall']);
    expect(rig.read(OPENCODE)).toBe(original);
  });

  test('gives a launch agent a copy of cookies that it may not read', async ({ rig }) => {
    const file = rig.write('Downloads/cookies.txt', cookieRow('a-session-value'));
    const { out } = await install(rig, ['--dry-run', '--manager', 'launchd', '--cookies', file]);
    expect(out).toContain(`"HYPERAGENT_COOKIES_FILE": "${rig.path('.config/hyperagent/cookies.md')}"`);
    expect(out).toMatch(/gets a copy.*<key>ProcessType<\/key><string>Interactive/s);
    expect(out).not.toContain('a-session-value');
  });
});
