// `launch` and `config`, with scripts in place of the clients. test/slow/launch.test.mjs runs the real ones.
import fs from 'node:fs';
import { parse } from 'smol-toml';
import { describe, expect } from 'vitest';
import { eventually } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

async function fakeClient(rig, program, script = 'echo "$@"') {
  await rig.serveHere();
  rig.write(`bin/${program}`, `#!/bin/sh\n${script}\n`, 0o755);
}

describe.concurrent('launch', () => {
  test("starts the service, puts our flags first, and passes on the client's status", async ({ rig }) => {
    rig.hideServiceManagers();
    rig.write('bin/codex', '#!/bin/sh\nprintf "[%s]" "$@"; exit 7\n', 0o755);
    const { status, out } = await rig.run(['launch', 'codex', '--', 'exec', '007', '--help', 'two words']);
    expect(out).toContain('[exec][007][--help][two words]');
    expect(out).toMatch(/^\[-p\]\[hyperagent\]/m);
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
    expect(fs.readdirSync(rig.path('my codex'))).toEqual(['config.toml', 'hyperagent.config.toml.before-uninstall']);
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

  test('refuses a flag that would replace our settings, with the reason', async ({ rig }) => {
    await fakeClient(rig, 'pi', 'echo started');
    expect(await rig.run(['launch', 'pi', '--', '--provider', 'mine'])).toMatchObject({
      status: 2,
      out: '',
      all: expect.stringContaining('--provider would replace'),
    });
  });

  test.for([
    ['kilo', 'echo "$KILO_CONFIG_CONTENT"'],
    ['qwen', 'echo "$OPENAI_API_KEY"'],
  ])(
    "runs any model of %s at this shell's effort, which the service does not know",
    async ([client, script], { rig, standIn }) => {
      await fakeClient(rig, client, script);
      const [key] = /local-[\w-]+/.exec((await rig.run(['launch', client], { env: { HYPERAGENT_EFFORT: 'low' } })).out);
      for (const model of ['gpt-5.6-sol', 'fable-5:high'])
        await rig.ask('Hi', { model }, { headers: { authorization: `Bearer ${key}` } });
      expect(standIn.turns.map(({ thread }) => thread.effort)).toEqual(['low', 'high']);
    },
  );

  test("passes one of pi's own commands on as it is", async ({ rig }) => {
    await fakeClient(rig, 'pi');
    expect((await rig.run(['launch', 'pi', '--', 'list'])).out).toBe('list\n');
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

test.concurrent('config names this port, and no key', async ({ rig }) => {
  const { out } = await rig.run(['config', 'codex'], { env: { HYPERAGENT_API_KEY: 'a-very-secret-api-key' } });
  expect(out).toContain(rig.url);
  expect(out).not.toContain('secret');
});

test.concurrent('config qwen prints a script that opens it on our settings', async ({ rig }) => {
  rig.write('bin/qwen', '#!/bin/sh\ncat "$QWEN_CODE_SYSTEM_SETTINGS_PATH"\n', 0o755);
  const script = rig.spawn('sh', ['-ec', (await rig.run(['config', 'qwen'])).out]);
  await script.ended;
  expect(JSON.parse(script.out).modelProviders.openai[0].baseUrl).toBe(`${rig.url}/v1`);
});

test.concurrent("a client is not launched under an administrator's model", async ({ rig }) => {
  await fakeClient(rig, 'kilo', 'echo opened');
  const env = { KILO_TEST_MANAGED_CONFIG_DIR: rig.path('managed') };
  const file = rig.write('managed/kilo.jsonc', '// Ours\n{"model": "corp/m"}');
  expect(await rig.run(['launch', 'kilo'], { env })).toMatchObject({
    out: '',
    all: expect.stringContaining(`model in ${file} wins`),
  });
  rig.write(file, '{"autoupdate": false}');
  expect((await rig.run(['launch', 'kilo'], { env })).out).toBe('opened\n');
});

describe.concurrent('what the user has written', () => {
  const CLAUDE = '.config/hyperagent/claude-settings.json';
  const CODEX = '.codex/hyperagent.config.toml';
  const launchAll = async (rig, env) => {
    for (const client of ['claude', 'codex', 'qwen', 'pi']) {
      rig.write(`bin/${client}`, '#!/bin/sh\n', 0o755);
      await rig.run(['launch', client], { env });
    }
  };
  const copiesIn = (rig) => rig.files().filter((file) => file.includes('.before-'));

  test('outlasts a launch that changes a value, and an uninstall', async ({ rig }) => {
    await rig.serveHere();
    await launchAll(rig);
    rig.write(CLAUDE, rig.read(CLAUDE).replace('"deny": []', '"deny": [\n// Never\n"Bash(rm *)",\n]'));
    rig.write(CODEX, `${rig.read(CODEX)}\n# My database\n[mcp_servers.db]\ncommand = "db" # local\n`);
    rig.write('.config/hyperagent/qwen-settings.json', '{"mine": true}');
    await launchAll(rig, { HYPERAGENT_EFFORT: 'low', NO_PROXY: 'intranet' });
    expect(rig.read(CLAUDE)).toMatch(/intranet.*\/\/ Never\s+"Bash\(rm \*\)"/s);
    expect(rig.read(CODEX)).toMatch(/effort = "low".*# My database\n\[mcp_servers.db\]\ncommand = "db" # local/s);
    const kept = [rig.read(CODEX), rig.read(CLAUDE), '{"mine": true}'];
    const { out } = await rig.run(['uninstall']);
    expect(copiesIn(rig).map((file) => rig.read(file))).toEqual(kept);
    expect(out.match(/is kept as/g)).toHaveLength(2);
  });

  test("in the list of hosts that need no proxy stays, and gets the service's", async ({ rig }) => {
    await fakeClient(rig, 'claude', 'cat "$2"');
    await rig.run(['launch', 'claude']);
    rig.write(CLAUDE, rig.read(CLAUDE).replace('"NO_PROXY": "127.0.0.1"', '"NO_PROXY": "git.example"'));
    for (const _ of [1, 2])
      expect(JSON.parse((await rig.run(['launch', 'claude'])).out).env.NO_PROXY).toBe('git.example,127.0.0.1');
    await rig.run(['uninstall']);
    expect(copiesIn(rig)).toHaveLength(1);
  });

  test("in Qwen Code's settings stays, though it names our model at another provider", async ({ rig }) => {
    const own = '{"model": {"name": "gpt-5.6-sol", "baseUrl": "https://other.example/v1"}}';
    const file = rig.write('.qwen/settings.json', '{}');
    await fakeClient(rig, 'qwen', `printf %s '${own}' > ${file}`);
    await rig.run(['launch', 'qwen']);
    expect(rig.read(file)).toBe(own);
  });

  test('is not made up: with no edit, uninstall leaves nothing', async ({ rig }) => {
    await rig.serveHere();
    await launchAll(rig);
    await launchAll(rig, { HYPERAGENT_EFFORT: 'low' });
    await rig.run(['uninstall']);
    expect(rig.files().filter((file) => /^\.(?:config|codex)\//.test(file))).toEqual([]);
  });

  test.for([
    ['a tier that works without us stays', ['sonnet'], 'exit', 'sonnet'],
    ['a model chosen meanwhile is the one to come back', ['claude-haiku-9', 'fable-5'], 'exit', 'claude-haiku-9'],
    ['uninstall puts it back after a launch that was killed', ['claude-haiku-9', 'fable-5'], 'kill', 'claude-haiku-9'],
  ])("in Claude Code's own settings: %s", async ([, saved, end, expected], { rig }) => {
    const file = rig.write('mine/settings.json', '{"model": "claude-opus-4-8"}');
    await fakeClient(rig, 'claude', 'echo ready; read line');
    const launch = rig.start(['launch', 'claude'], { CLAUDE_CONFIG_DIR: rig.path('mine') });
    await eventually(() => launch.out);
    for (const model of saved) {
      rig.write(file, JSON.stringify({ model }));
      if (model !== 'fable-5')
        await eventually(() => rig.read('.config/hyperagent/launch.json').includes(`\\"${model}`));
    }
    if (end === 'kill') launch.kill('SIGKILL');
    launch.stdin.end();
    await launch.ended;
    if (end === 'kill') await rig.run(['uninstall']);
    expect(JSON.parse(rig.read(file)).model).toBe(expected);
    expect(rig.files().filter((name) => name.includes('launches'))).toEqual([]);
  });
});
