// What release 0.1.0 stored, as that release wrote it.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect } from 'vitest';
import { eventually, ROOT, user } from './support/rig.mjs';
import { test } from './support/test.mjs';

const MADE_AT = 1798768850000;
const [IDLE, BUSY] = ['t48007fdffa1040afbfb0d8fe8ae899f3', 't3556aa3509a54678a4697868fdad3f89'];
const [DONE, CUT_OFF] = ['run_80b86760bfc4e7a84b162ad9', 'run_9b449ab97896e82ac1880f18'];

/** Puts it all in the rig's home, as if it had been made there a moment ago. */
function restore(rig, hookUrl = 'http://127.0.0.1:9') {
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
      .readFileSync(`${ROOT}/test/data/format-1/${name}`, 'utf8')
      .replace(/@([A-Z]+)@/g, (_, key) => values[key])
      .replace(/\b17987\d{8}\b/g, (time) => time - MADE_AT + Date.now())
      .replace('http://127.0.0.1:9/', `${hookUrl}/`);
  for (const [file, text] of Object.entries(JSON.parse(read('files.json')))) rig.write(file, text);
  const database = new DatabaseSync(`${rig.stateDir}/state.db`, { enableForeignKeyConstraints: false });
  database.exec(read('state.sql'));
  database.close();
  const said = (...texts) => texts.map((content, at) => ({ role: at % 2 ? 'assistant' : 'user', content }));
  rig.standIn.addThread({ id: IDLE, modelId: 'claude-fable-5', messages: said('First question', 'First answer') });
  rig.standIn.addThread({ id: BUSY, modelId: 'claude-fable-5', messages: said('A slow run', 'Its answer') });
}

describe.concurrent('format 1', () => {
  test('keeps its runs, keys, totals and sign-in', async ({ rig, standIn }) => {
    restore(rig);
    expect((await rig.json(['usage'])).usage).toMatchObject([
      { model: 'fable-5', turns: 2, input_tokens: 1800, cost_usd: 1 },
    ]);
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
    restore(rig, (await rig.server(({ body, send }) => posts.push(body) && send(200))).url);
    const { clock } = await rig.serveWithClock();
    await clock.windUntil(eventually(() => posts.length === 2));
    expect(posts).toMatchObject([{ run_id: DONE }, { run_id: CUT_OFF, response: 'Its answer' }]);
    expect(standIn.turns).toEqual([]);
  });

  test('has its idle thread reused', async ({ rig, standIn }) => {
    restore(rig);
    await rig.serve();
    await rig.ask([user('First question'), { role: 'assistant', content: 'First answer' }, user('More')]);
    expect(standIn.turns).toMatchObject([{ content: 'More', thread: { id: IDLE } }]);
  });

  test('has its install brought up to date, and then undone to the byte', async ({ rig }) => {
    restore(rig);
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
    await rig.run(['uninstall'], options);
    expect(rig.read('.config/opencode/opencode.json')).toBe('{\n  // mine\n  "theme": "dark"\n}\n');
    expect(fs.existsSync(rig.path('.config/systemd/user/hyperagent.service'))).toBe(false);
  });
});
