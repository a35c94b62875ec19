// `launch` and `config`, with scripts in place of the clients. test/slow/launch.test.mjs runs the real ones.
import fs from 'node:fs';
import { parse } from 'smol-toml';
import { describe, expect } from 'vitest';
import { setUp as claudeCode } from '../src/clients/claude-code/set-up.js';
import { loadSettings } from '../src/profile/settings.js';
import { contextOf } from '../src/set-up/context.js';
import { eventually } from './support/rig.mjs';
import { test } from './support/test.mjs';

async function fakeClient(rig, program, script = 'echo "$@"') {
  await rig.serveHere();
  rig.write(`bin/${program}`, `#!/bin/sh\n${script}\n`, 0o755);
}

describe.concurrent('launch', () => {
  test("starts the service, puts our flags first, and passes on the client's status", async ({ rig }) => {
    rig.hideServiceManagers();
    rig.write('bin/codex', '#!/bin/sh\nprintf "[%s]" "$@"; exit 7\n', 0o755);
    const { status, out } = await rig.run(['launch', 'codex', '--', 'exec', '007', '--help', 'two words']);
    expect(out).toContain('[-p][hyperagent][exec][007][--help][two words]');
    expect(status).toBe(7);
    expect(await rig.health()).toBeDefined();
  });

  test('passes on a signal', async ({ rig }) => {
    await fakeClient(rig, 'claude', 'trap "exit 9" TERM; echo ready; while :; do sleep 0.1; done');
    const child = rig.start(['launch', 'claude']);
    await eventually(() => child.out.includes('ready'));
    child.kill();
    expect(await child.ended).toBe(9);
  });

  test('keeps what Codex saved, under CODEX_HOME; doctor checks the files, and uninstall removes them', async ({
    rig,
  }) => {
    await fakeClient(rig, 'codex');
    const options = { env: { CODEX_HOME: rig.path('my codex') } };
    const own = rig.write('my codex/config.toml', 'model = "mine"\n');
    const profile = rig.path('my codex/hyperagent.config.toml');
    await rig.run(['launch', 'codex'], options);
    const edited = rig.read(profile).replace('request_max_retries = 4', 'request_max_retries = 0');
    rig.write(profile, `${edited}\n[projects."/work"]\ntrust_level = "trusted"\n`);
    expect((await rig.run(['doctor'])).out).toMatch(/fail +codex/);
    await rig.run(['launch', 'codex'], options);
    expect(parse(rig.read(profile))).toMatchObject({
      projects: { '/work': { trust_level: 'trusted' } },
      model_providers: { hyperagent: { request_max_retries: 4 } },
    });
    await rig.run(['uninstall']);
    expect(fs.readdirSync(rig.path('my codex'))).toEqual(['config.toml']);
    expect(rig.read(own)).toBe('model = "mine"\n');
  });

  test.for(['{\r\n  "model": "opus",\r\n  "theme": "dark"\r\n}', '{\n  "theme": "dark"\n}\n'])(
    "puts back the model that Claude Code replaced in the user's %j",
    async (original, { rig }) => {
      const file = rig.write('.claude/settings.json', original);
      const saved = original.includes('opus')
        ? original.replace('opus', 'fable-5')
        : original.replace('"dark"', '"dark",\n  "model": "fable-5"');
      await fakeClient(rig, 'claude', `cp ${rig.write('saved', saved)} ${file}`);
      await rig.run(['launch', 'claude']);
      expect(rig.read(file)).toBe(original);
    },
  );

  test("keeps the user's proxy from the service's address, and from nothing else", async ({ rig }) => {
    await fakeClient(rig, 'copilot', 'echo "$HTTP_PROXY $NO_PROXY $no_proxy"');
    const env = { HTTP_PROXY: 'http://127.0.0.1:1', NO_PROXY: 'intranet' };
    expect((await rig.run(['launch', 'copilot'], { env })).out).toBe(
      'http://127.0.0.1:1 intranet,127.0.0.1 intranet,127.0.0.1\n',
    );
  });

  test('undoes /model fable', async ({ rig }) => {
    const file = rig.write('.claude/settings.json', '{"model": "claude-opus-4-8"}');
    await fakeClient(rig, 'claude', `echo '{"model": "fable"}' > ${file}`);
    await rig.run(['launch', 'claude']);
    expect(rig.read(file)).toBe('{"model": "claude-opus-4-8"}\n');
  });

  test("gives Claude Code our status line until the user has their own, and keeps their proxy's exemptions", async ({
    rig,
  }) => {
    await fakeClient(rig, 'claude', 'cat "$2"');
    const ours = async () => JSON.parse((await rig.run(['launch', 'claude'])).out);
    const shown = rig.spawn('sh', ['-c', (await ours()).statusLine.command]);
    await shown.ended;
    expect(shown.out).toBe('Hyperagent today: $0.00 · 0 turns · no cap\n');
    rig.write(
      '.claude/settings.json',
      JSON.stringify({ statusLine: { command: 'date' }, env: { NO_PROXY: 'intranet' } }),
    );
    const { statusLine, env } = await ours();
    expect([statusLine, env.NO_PROXY]).toEqual([undefined, 'intranet,127.0.0.1']);
  });

  test("refuses a NO_PROXY in Codex's .env that would let a proxy have the prompts", async ({ rig }) => {
    await fakeClient(rig, 'codex', 'echo opened');
    rig.write('.codex/.env', '\uFEFFexport NO_PROXY="intranet"\r\nHTTP_PROXY=http://127.0.0.1:1\r\n');
    expect(await rig.run(['launch', 'codex'])).toMatchObject({
      out: '',
      all: expect.stringMatching(/NO_PROXY in .*\.env/),
    });
    rig.write('.codex/.env', 'NO_PROXY=intranet,127.0.0.1\nHTTP_PROXY=http://127.0.0.1:1\n');
    expect((await rig.run(['launch', 'codex'])).out).toBe('opened\n');
  });

  test('with no client, lists those on PATH', async ({ rig }) => {
    for (const program of ['pi', 'kilo']) rig.write(`bin/${program}`, '', 0o755);
    const { out } = await rig.run(['launch'], { env: { PATH: rig.path('bin') } });
    expect(out.match(/launch \w+/g)).toEqual(['launch kilo', 'launch pi']);
  });

  test.for([
    ['pi', '--provider'],
    ['codex', '-p'],
    ['kilo', 'attach'],
    ['claude', '--settings'],
  ])('refuses %s %s, with the reason', async ([client, flag], { rig }) => {
    await fakeClient(rig, client, 'echo started');
    const { status, all } = await rig.run(['launch', client, '--', flag, 'mine']);
    expect(all).toContain(`${flag} would replace`);
    expect(status).not.toBe(0);
  });

  test.for([
    ['kilo', 'echo "$KILO_CONFIG_CONTENT"', '"model":"hyperagent/fable-5:low"'],
    ['qwen', 'echo "$@"', '-m fable-5:low'],
  ])("starts %s at this shell's effort, which the service does not know", async ([client, script, shown], { rig }) => {
    await fakeClient(rig, client, script);
    expect((await rig.run(['launch', client], { env: { HYPERAGENT_EFFORT: 'low' } })).out).toContain(shown);
  });

  test("says that this shell's cap does not bind the running service, until it is saved", async ({ rig }) => {
    await fakeClient(rig, 'pi');
    const capped = { env: { HYPERAGENT_DAILY_USD: '5' } };
    expect((await rig.run(['launch', 'pi'], capped)).all).toContain('budget --usd 5');
    expect((await rig.run(['budget'], capped)).out).toContain('the running service does not have it');
    await rig.run(['budget', '--usd', '5']);
    expect((await rig.run(['launch', 'pi'], capped)).all).not.toContain('budget');
  });

  test('says how to install a missing client', async ({ rig }) => {
    expect((await rig.run(['launch', 'codex'], { env: { PATH: rig.path('bin') } })).all).toContain(
      'npm install --global @openai/codex',
    );
  });
});

test.concurrent.for([
  'opencode',
  'codex',
  'claude',
  'pi',
  'copilot',
  'qwen',
  'kilo',
  'openclaw',
  'cline',
  'openai',
  'anthropic',
])('config %s names this port, and no key', async (client, { rig }) => {
  const { out } = await rig.run(['config', client], { env: { HYPERAGENT_API_KEY: 'a-very-secret-api-key' } });
  expect(out).toContain(rig.url);
  expect(out).not.toContain('secret');
});

test.concurrent('config qwen prints a script that opens it on our settings', async ({ rig }) => {
  rig.write('bin/qwen', '#!/bin/sh\ncat "$QWEN_CODE_SYSTEM_SETTINGS_PATH"\n', 0o755);
  const script = rig.spawn('sh', ['-ec', (await rig.run(['config', 'qwen'])).out]);
  await script.ended;
  expect(JSON.parse(script.out).modelProviders.openai[0].baseUrl).toBe(`${rig.url}/v1`);
});

// An administrator's file lies in /etc, which a test can't write, so this plans the launch with that file made up.
test.for([
  [{ env: { ANTHROPIC_BASE_URL: 'https://gateway.example' } }, 'ANTHROPIC_BASE_URL'],
  [{ env: { CLAUDE_CODE_USE_BEDROCK: '1' } }, 'CLAUDE_CODE_USE_BEDROCK'],
  [{ env: { no_proxy: 'intranet.example' } }, 'no_proxy'],
  [{ apiKeyHelper: 'get-key' }, 'apiKeyHelper'],
])("Claude Code is not launched under an administrator's %j", ([managed, name], { rig }) => {
  const settings = loadSettings({ XDG_CONFIG_HOME: rig.home });
  const planUnder = (content) =>
    claudeCode.launcher.plan({
      ...contextOf(settings),
      readJson: (file) => (file.endsWith('/managed-settings.json') ? content : {}),
    });
  expect(() => planUnder(managed)).toThrow(new RegExp(`^${name} in .*managed-settings.json wins`));
  expect(planUnder({ env: { NO_PROXY: '127.0.0.1', EDITOR: 'vi' } }).flags).toContain('--settings');
});
