// An install costs the user no setting, no secret and no prompt.
import fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { describe, expect } from 'vitest';
import { updatedJson } from '../src/base/json-update.js';
import { cookieRow, eventually } from './support/rig.mjs';
import { SEEDED, test } from './support/test.mjs';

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

test.concurrent("the sign-in route's threads show in status, and go once there are cookies", async ({
  rig,
  standIn,
}) => {
  await rig.use('official');
  const { clock } = await rig.serveQuickly({ HYPERAGENT_THREAD_IDLE_SECONDS: '0' });
  await rig.ask('Hi');
  await eventually(async () => (await rig.json(['status'])).threads_left === 1);
  expect((await rig.run(['status'])).out).toContain('1 of the sign-in route stay');
  rig.write(rig.cookies, cookieRow(standIn.session));
  await clock.windUntil(
    eventually(() => !standIn.threads.size),
    1000,
  );
});

test.concurrent('models.json may have comments and trailing commas, and keeps them', async ({ rig }) => {
  const file = rig.write(
    '.config/hyperagent/models.json',
    '{"format": 1, "models": [\n// Cheap\n{"alias": "a", "id": "opus-latest",},\n]}',
  );
  await rig.run(['models', 'add', 'b', '--id', 'sonnet-latest']);
  expect((await rig.json(['models'])).models.map(({ alias }) => alias).slice(2)).toEqual(['a', 'b']);
  expect(rig.read(file)).toContain('// Cheap');
  rig.write(file, '{"format": 1,\n"models": [}');
  expect((await rig.run(['models'])).all).toContain('line 2');
});

test('an update of a JSON file gives the wanted values, and loses no comment', ({ rig }) => {
  const leaf = fc.constantFrom(1, 'a', null, [], [1, 2], [{ a: 1 }]);
  const objectOf = (value) => fc.dictionary(fc.constantFrom('a', 'b', 'c'), value, { noNullPrototype: true });
  const content = objectOf(fc.oneof(leaf, objectOf(leaf)));
  const check = (before, after) => {
    const lines = JSON.stringify({ format: 1, ...before }, null, 2).split('\n');
    const text = updatedJson(rig.write('a.json', lines.map((line, at) => `${line} // note ${at}.\n`).join('')), after);
    expect(parse(text)).toEqual({ format: 1, ...after });
    expect(text.match(/note \d+/g)).toHaveLength(lines.length);
  };
  fc.assert(fc.property(content, content, check), { ...SEEDED, numRuns: 100 });
});

test.concurrent.for([
  [[], 0, /Commands:/],
  [['runs'], 0, /There are no runs/],
  [['runs', 'show'], 2, /See `hyperagent-svc runs show --help`/],
  [['launch', 'claude-code'], 2, /Did you mean `hyperagent-svc launch claude`/],
])('the words %j end with %i, and say %s', async ([words, status, said], { rig }) => {
  expect(await rig.run(words)).toMatchObject({ status, all: expect.stringMatching(said) });
});
