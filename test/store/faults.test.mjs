import fs from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect } from 'vitest';
import { cookieRow, eventually, latch, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

function lockDatabase(rig) {
  const database = new DatabaseSync(`${rig.stateDir}/state.db`, { timeout: 5000 });
  database.exec('BEGIN IMMEDIATE');
  const unlock = () => database.isOpen && database.close();
  rig.onClose(unlock);
  return unlock;
}

describe.concurrent('a database', () => {
  test('that is locked after the send costs no answer, and is brought up to date later', async ({ rig, standIn }) => {
    const held = latch();
    standIn.script = () => held;
    await rig.serveHere();
    const reply = rig.ask('Hi');
    await eventually(() => standIn.turns[0]);
    const unlock = lockDatabase(rig);
    held.release('Paid for');
    expect((await reply).text).toBe('Paid for');
    await eventually(async () => (await rig.health()).store === 'locked');
    unlock();
    await eventually(async () => (await rig.books())[0].outcome === 'completed');
  });

  test('that is locked before the send lets nothing out, and does not freeze the service', async ({ rig, standIn }) => {
    await rig.serveHere();
    lockDatabase(rig);
    const reply = rig.ask('Hi', { stream: false });
    expect(await Promise.race([rig.openai.models.list().then(() => 'served'), reply])).toBe('served');
    expect((await reply).error).toMatchObject({ status: 503, code: 'store_failed' });
    expect(standIn.threads.size).toBe(0);
  });

  test('that cannot grow makes no thread, and shows in health', async ({ rig, standIn }) => {
    await rig.run(['budget', '--off']);
    const cli = `${rig.root}/dist/installers/cli.js`;
    rig.spawn('sh', ['-c', 'trap "" XFSZ; ulimit -f 400; exec "$@"', 'sh', rig.node, cli, 'serve']);
    await eventually(() => rig.health());
    const { error } = await eventually(async () => {
      const reply = await rig.ask(`Question ${standIn.turns.length}`);
      return reply.error && reply;
    });
    expect(error.code).toBe('store_failed');
    const made = () => standIn.calls.filter(({ path }) => path === '/api/threads').length;
    const before = made();
    for (const retry of [1, 2, 3]) await rig.ask(`Retry ${retry}`);
    expect(made()).toBe(before);
    expect(await rig.health()).toMatchObject({ status: 'degraded', store: 'failing' });
  });

  test('is not written by a look at health', async ({ rig }) => {
    await rig.serveWithClock();
    await eventually(async () => (await rig.health()).session === 'valid');
    const database = new DatabaseSync(`${rig.stateDir}/state.db`, { timeout: 5000 });
    rig.onClose(() => database.close());
    const version = () => database.prepare('PRAGMA data_version').get().data_version;
    await eventually(async () => version() === (await rig.health().then(version)), 5);
  });

  test('that is corrupt is named by doctor, and left as it is', async ({ rig }) => {
    const file = rig.write(`${rig.stateDir}/state.db`, 'not a database '.repeat(500));
    const { status, out } = await rig.run(['doctor']);
    expect(status).not.toBe(0);
    expect(out).toMatch(/^fail .*state\.db/m);
    expect(fs.readFileSync(file, 'utf8')).toBe('not a database '.repeat(500));
  });
});

describe.concurrent("another account's cookies", () => {
  function signInAs(rig, userId) {
    Object.assign(rig.standIn, { userId, session: `session-of-${userId}` });
    rig.write(rig.cookies, cookieRow(rig.standIn.session));
  }

  test("do not make the database forget the first one's threads", async ({ rig, standIn }) => {
    const { clock } = await rig.serveWithClock();
    const history = [user('one'), (await rig.ask('one')).message, user('two')];
    const [{ thread }] = standIn.turns;
    signInAs(rig, 'other');
    await rig.ask(history);
    await clock.windUntil(
      eventually(() => standIn.threads.size === 1),
      600_000,
    );
    expect(standIn.liveThreads).toEqual([thread]);
    signInAs(rig, 'user');
    await clock.windUntil(
      eventually(() => !standIn.threads.size),
      600_000,
    );
  });

  test("do not pay for the first one's queued run", async ({ rig, standIn }) => {
    standIn.override = ({ path, send }) => standIn.userId === 'user' && path === '/api/threads' && send(429);
    const { clock } = await rig.serveWithClock();
    const host = await rig.mcp({}, `${rig.url}/mcp`);
    const { run_id } = await host.call('run_start', { model: 'fable-5', prompt: 'Hi', timeout_seconds: 120 });
    signInAs(rig, 'other');
    expect((await clock.windUntil(host.finished(run_id), 10_000)).state).toBe('failed');
    expect(standIn.turns).toEqual([]);
  });
});

test.concurrent('cookies that one process finds expired are so for the service and for every report', async ({
  rig,
  standIn,
}) => {
  await rig.signIn();
  await rig.serveHere();
  await eventually(async () => (await rig.health()).session === 'valid');
  standIn.session = 'a-new-session';
  await rig.run(['doctor']);
  const expected = { session: 'expired', route: 'official' };
  expect([await rig.health(), await rig.json(['status'])]).toMatchObject([expected, expected]);
  expect(await (await fetch(`${rig.url}/`)).text()).toContain('the session has expired');
});
