// What earlier releases stored, as they wrote it.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { parse } from 'smol-toml';
import { describe, expect } from 'vitest';
import { eventually, ROOT, TOOLS as tools, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const MADE_AT = { 1: 1798768850000, 2: 1798787548334, 3: 1798881636782 };
const [IDLE, BUSY] = ['t48007fdffa1040afbfb0d8fe8ae899f3', 't3556aa3509a54678a4697868fdad3f89'];
const [DONE, CUT_OFF] = ['run_80b86760bfc4e7a84b162ad9', 'run_9b449ab97896e82ac1880f18'];

const WAITS = { HYPERAGENT_RECOVERY_SECONDS: '600' };
const said = (content) => ({ role: 'assistant', content });
const keyed = (key) => ({ headers: { 'idempotency-key': key } });

/** Puts it all in the rig's home, as if it had been made there a moment ago. */
function restore(rig, format, hookUrl = 'http://127.0.0.1:9') {
  const values = {
    HOME: rig.home,
    NODE: rig.node,
    PACKAGE: ROOT.replace(/\/$/, ''),
    PORT: rig.port,
    HYPERAGENT: rig.standIn.url,
    ACCOUNT: createHash('sha256').update(`${rig.standIn.url} ${rig.cookies}`).digest('base64url'),
    DAY: new Date().toLocaleDateString('sv-SE'),
  };
  const read = (name) =>
    fs
      .readFileSync(`${ROOT}/test/data/format-${format}/${name}`, 'utf8')
      .replace(/@([A-Z]+)@/g, (_, key) => values[key])
      .replace(/\b1798[78]\d{8}\b/g, (time) => time - MADE_AT[format] + Date.now())
      .replace('http://127.0.0.1:9/', `${hookUrl}/`);
  for (const [file, text] of Object.entries(JSON.parse(read('files.json')))) rig.write(file, text);
  fs.mkdirSync(rig.stateDir, { recursive: true });
  const database = new DatabaseSync(`${rig.stateDir}/state.db`, { enableForeignKeyConstraints: false });
  database.exec(read('state.sql'));
  database.close();
  if (format > 1)
    return JSON.parse(read('threads.json')).map((thread) => rig.standIn.addThread({ ...thread, turnCount: 1 }));
  const messagesOf = (...texts) => texts.map((content, at) => ({ role: at % 2 ? 'assistant' : 'user', content }));
  rig.standIn.addThread({
    id: IDLE,
    modelId: 'claude-fable-5',
    messages: messagesOf('First question', 'First answer'),
  });
  rig.standIn.addThread({ id: BUSY, modelId: 'claude-fable-5', messages: messagesOf('A slow run', 'Its answer') });
}

describe.concurrent('format 1', () => {
  test('keeps its runs, keys, totals and sign-in', async ({ rig, standIn }) => {
    restore(rig, 1);
    expect((await rig.json(['usage'])).usage).toMatchObject([{ model: 'fable-5', turns: 3, cost_usd: 1 }]);
    expect(JSON.stringify(await rig.json(['status']))).not.toMatch(/not.signed.in|"sign_in":"none"/);
    const host = await rig.mcp();
    expect(await host.call('run_get', { run_id: DONE })).toMatchObject({
      state: 'completed',
      response: 'First answer',
    });
    const again = await host.call('run_start', { model: 'fable-5', prompt: 'A finished run', request_key: 'done' });
    expect(again.run_id).toBe(DONE);
    expect(standIn.turns).toEqual([]);
  });

  test('has its cut-off run recovered, and its pending event delivered under the old, short secret', async ({
    rig,
    standIn,
  }) => {
    const posts = [];
    restore(rig, 1, (await rig.server(({ body, send }) => posts.push(body) && send(200))).url);
    const { clock } = await rig.serveWithClock();
    await clock.windUntil(eventually(() => posts.length === 2));
    expect(posts).toMatchObject([{ run_id: DONE }, { run_id: CUT_OFF, response: 'Its answer' }]);
    expect(standIn.turns).toEqual([]);
  });

  test('has its idle thread deleted, and that history sent again', async ({ rig, standIn }) => {
    restore(rig, 1);
    await rig.serveWithClock();
    await rig.ask([user('First question'), said('First answer'), user('More')]);
    expect(standIn.turns).toMatchObject([{ content: expect.stringContaining('First question') }]);
    await eventually(() => !standIn.threads.has(IDLE));
  });
});

describe.concurrent('format 2', () => {
  test('keeps its books, its cap and its runs', async ({ rig }) => {
    restore(rig, 2);
    expect((await rig.json(['usage'])).usage).toMatchObject([{ turns: 6, input_tokens: 2711, cost_usd: 2 }]);
    expect((await rig.books()).map(({ outcome }) => outcome)).toEqual([
      'cut_off',
      'cut_off',
      'completed',
      'failed',
      'completed',
      'completed',
    ]);
    expect((await rig.json(['budget'])).caps).toMatchObject([{ limit: 20 }]);
    expect(await rig.json(['runs', 'show', 'run_046c4825b6154100fa6ab025'])).toMatchObject({
      response: 'First answer',
    });
  });

  test('has the run that was under way answered from its thread', async ({ rig, standIn }) => {
    standIn.addMessage(restore(rig, 2).at(-1), 'assistant', 'Its answer');
    const { clock, finished } = await rig.mcpHere(WAITS, 'serveWithClock');
    const run = await clock.windUntil(finished('run_39cb4f11b2bf8e2f65bd4349'));
    expect([run.response, standIn.turns]).toEqual(['Its answer', []]);
  });

  test('has retries turned on in the files that launch wrote', async ({ rig }) => {
    restore(rig, 2);
    await rig.serveWithClock();
    for (const client of ['codex', 'claude']) {
      rig.write(`bin/${client}`, '#!/bin/sh\n', 0o755);
      expect((await rig.run(['launch', client])).status).toBe(0);
    }
    expect(parse(rig.read('.codex/hyperagent.config.toml')).model_providers.hyperagent).toMatchObject({
      request_max_retries: 4,
      stream_max_retries: 5,
    });
    expect(JSON.parse(rig.read('.config/hyperagent/claude-settings.json')).env.CLAUDE_CODE_MAX_RETRIES).toBe('6');
  });
});

describe.concurrent('format 3', () => {
  const threadWith = (threads, words) => threads.find(({ messages }) => messages[0].content.includes(words));

  test('keeps its books, its cap, its models and its runs', async ({ rig, standIn }) => {
    const threads = restore(rig, 3);
    expect((await rig.json(['usage'])).usage).toMatchObject([
      { turns: 11, repairs: 1, input_tokens: 7276, cache_read_tokens: 4800, reused_turns: 2, cost_usd: 4 },
    ]);
    expect((await rig.json(['budget'])).caps).toMatchObject([{ limit: 20 }]);
    expect((await rig.run(['models'])).out).toContain('opus-latest');
    const host = await rig.mcp();
    expect((await host.call('run_get', { run_id: 'run_1bb0400c8769fae2f105a534' })).response).toBe('First answer');
    await host.call('chat', { model: 'fable-5', prompt: 'More', thread_id: threadWith(threads, 'A finished run').id });
    expect([(await rig.books())[0].effort, standIn.turns.length]).toEqual(['low', 1]);
  });

  test('has a completion, a repair and a run that were under way answered from their threads', async ({
    rig,
    standIn,
  }) => {
    const threads = restore(rig, 3);
    for (const words of ['Before a slow question', 'A slow run'])
      standIn.addMessage(threadWith(threads, words), 'assistant', 'Its answer');
    const broken = threadWith(threads, 'A broken call');
    const call = `<local-call-${broken.tag}>\n{"name": "local_read", "arguments": {"path": "a"}}\n</local-call-${broken.tag}>`;
    standIn.addMessage(broken, 'assistant', call);
    const { clock, finished } = await rig.mcpHere(WAITS, 'serveWithClock');
    const history = [user('Before a slow question'), said('First answer'), user('A slow question')];
    const answers = [rig.ask(history), rig.ask('A broken call', { tools }), finished('run_0a004a4eb0e39689c59d661c')];
    expect([await clock.windUntil(Promise.all(answers), 500), standIn.turns]).toMatchObject([
      [{ text: 'Its answer' }, { calls: [['read', { path: 'a' }]] }, { response: 'Its answer' }],
      [],
    ]);
    await rig.ask([...history, said('Its answer'), user('More')]);
    expect(standIn.turns).toMatchObject([{ content: 'More' }]);
  });

  test('keeps its Idempotency-Keys, and has its idle thread reused', async ({ rig, standIn }) => {
    const [idle] = restore(rig, 3);
    const { clock } = await rig.serveWithClock(WAITS);
    expect((await clock.windUntil(rig.ask('A keyed question', {}, keyed('kept')), 500)).text).toBe('First answer');
    expect((await rig.ask('This one fails', {}, keyed('failed'))).error.status).toBe(400);
    await rig.ask([user('First question'), said('First answer'), user('More')], { tools });
    expect(standIn.turns).toMatchObject([
      { content: `<user-${idle.tag}>\nMore\n</user-${idle.tag}>`, thread: { id: idle.id } },
    ]);
  });

  test('tells a process of 0.3 that still has it open what to do, in words that it does not retry', async ({ rig }) => {
    restore(rig, 3);
    const old = new DatabaseSync(`${rig.stateDir}/state.db`, { timeout: 5000 });
    rig.onClose(() => old.close());
    old.exec('PRAGMA journal_mode = WAL');
    const queries = ['SELECT *, carrier AS worker FROM runs', 'SELECT 1 FROM requests', 'DELETE FROM requests'];
    const statements = queries.map((sql) => old.prepare(sql));
    await rig.run(['usage']);
    for (const statement of statements)
      expect(() => statement.all()).toThrow(/^(?!.*(?:no such table|locked|disk)).*was upgraded.*Restart/);
  });
});

test.concurrent('a process whose database a newer version has migrated says so', async ({ rig }) => {
  const host = await rig.mcp();
  const database = new DatabaseSync(`${rig.stateDir}/state.db`, { timeout: 5000 });
  database.exec(
    'DROP VIEW runs; DROP VIEW requests; ALTER TABLE run_records RENAME TO other; PRAGMA user_version = 99',
  );
  database.close();
  expect((await host.call('runs_list')).failure).toMatch(/newer hyperagent-svc.*restart/);
});

describe.concurrent.for([1, 2, 3])('format %i', (format) => {
  test('has its install brought up to date, and then undone to the byte', async ({ rig }) => {
    restore(rig, format);
    rig.write(
      'bin/systemctl',
      `#!/bin/sh\nexec "${rig.node}" "${ROOT}/test/support/scripted-manager.mjs" systemctl "$@"\n`,
      0o755,
    );
    rig.onClose(() => rig.run(['stop', '--now']));
    const options = { env: rig.noSettings() };
    expect((await rig.run(['install', '--now'], options)).status).toBe(0);
    expect(rig.read('.config/opencode/opencode.json')).toContain('fable-5:low');
    expect((await rig.ask('Hi')).text).toBe('OK');
    await rig.run(['uninstall', '--now'], options);
    expect(rig.read('.config/opencode/opencode.json')).toBe('{\n  // mine\n  "theme": "dark"\n}\n');
    expect(fs.existsSync(rig.path('.config/systemd/user/hyperagent.service'))).toBe(false);
  });
});

describe.concurrent.for([2, 3])('the files that `launch` wrote in format %i', (format) => {
  const CLAUDE = '.config/hyperagent/claude-settings.json';
  const left = (rig) => rig.files().filter((file) => /^\.(?:codex|config\/hyperagent)\//.test(file));

  test("lose our denial of WebSearch at the next launch, and keep the user's own rule", async ({ rig }) => {
    restore(rig, format);
    rig.write(CLAUDE, rig.read(CLAUDE).replace('"WebSearch"', '"WebSearch", "Bash(rm *)"'));
    await rig.serveHere();
    rig.write('bin/claude', '#!/bin/sh\ncat "$2"\n', 0o755);
    expect(JSON.parse((await rig.run(['launch', 'claude'])).out).permissions.deny).toEqual(['Bash(rm *)']);
  });

  test.runIf(format === 3)('go at an uninstall, but for a copy of what the user added', async ({ rig }) => {
    restore(rig, format);
    rig.write('bin/systemctl', '#!/bin/sh\n', 0o755);
    await rig.run(['uninstall', '--now']);
    expect(left(rig)).toEqual(['.config/hyperagent/models.json']);
  });
});
