// What happened and what it cost, where the user looks.
import { describe, expect } from 'vitest';
import { eventually, TOOLS as tools, user } from './support/rig.mjs';
import { ROUTES, test } from './support/test.mjs';

const said = (content) => ({ role: 'assistant', content });
const pageOf = async (rig) => (await fetch(rig.url)).text();

describe.concurrent('show', () => {
  test.for(ROUTES)(
    'reads any turn from its thread on the %s route, though its message repeats',
    async (route, { rig, standIn }) => {
      await rig.use(route);
      await rig.serveQuickly();
      standIn.script = ({ number }) => `Answer ${number}`;
      const history = [];
      for (const words of ['Go', 'Go', 'Stop'])
        history.push(user(words), (await rig.ask([...history, user(words)])).message);
      const shown = await Promise.all([['1'], ['2'], []].map((turn) => rig.json(['show', ...turn])));
      expect(shown.map(({ turn, sent, said }) => [turn.id, sent, ...said].join())).toEqual([
        '1,Go,Answer 0',
        '2,Go,Answer 1',
        '3,Stop,Answer 2',
      ]);
    },
  );

  test("keeps a model's text from controlling the terminal", async ({ rig, standIn }) => {
    const text = 'Red\u001b[31m\u009b2J\r\u202eend\n\tkept';
    standIn.script = () => text;
    await rig.serveHere();
    await rig.ask('Hi');
    const [plain, json] = await Promise.all([rig.run(['show']), rig.run(['show', '--json'])]);
    expect(plain.out).toContain('Red\\u001b[31m\\u009b2J\\u000d\\u202eend\n\tkept');
    expect([/[^\n -~]/.test(json.out), JSON.parse(json.out).said]).toEqual([false, [text]]);
  });

  test('says so if there is no such turn, or its thread is gone', async ({ rig, standIn }) => {
    await rig.serveHere();
    await rig.ask('Hi');
    standIn.threads.clear();
    expect(await Promise.all([rig.run(['show']), rig.run(['show', '9'])])).toMatchObject([
      { status: 1, all: expect.stringMatching(/fable-5.*thread of turn 1 is gone/s) },
      { status: 1, all: expect.stringContaining('There is no turn 9') },
    ]);
  });

  test('is named by the error of a failed repair, which quotes the reply', async ({ rig, standIn }) => {
    standIn.script = ({ number, tag }) => (number ? 'Still no.' : `My policy forbids it. ${tag}`);
    await rig.serveHere();
    const { error } = await rig.ask('Create a file a.txt', { tools });
    expect(error.message).toMatch(/began: My policy forbids it. TAG.*show 1.*show 2/);
  });
});

test.concurrent.for([
  [100_000, /about 25,000 tokens, is sent again to a new thread: the effort changed/],
  [1000, /^$/],
])('a history of %i characters that is sent again gets %s', async ([chars, notice], { rig }) => {
  await rig.serveHere();
  const first = user('x'.repeat(chars));
  expect((await rig.ask([first])).reasoning).toBeUndefined();
  expect((await rig.ask([first, said('OK'), user('Why?')], { model: 'fable-5:low' })).reasoning ?? '').toMatch(notice);
});

test.concurrent("a turn's row says what it was for, in 120 columns", async ({ rig }) => {
  await rig.serveHere();
  const asks = [
    ['main', 'main', [user('Hi')]],
    ['subagent', 'subagent', [user('Look')]],
    ['hook', 'auxiliary', [user('A'), said('B'), user('Done?')]],
    ['side_question', 'auxiliary', [user('C'), said('D'), user('<system-reminder>This is a side question')]],
    ['auxiliary', 'auxiliary', [user('Web page content:')]],
    ['compaction', 'compaction', [user('E'), said('F'), user('Sum up')]],
  ];
  for (const [, label, messages] of asks)
    await rig.ask(
      messages,
      { model: 'gpt-5.6-sol:medium' },
      { userAgent: 'claude-code/2', headers: { 'x-claude-code-request-class': label } },
    );
  await rig.ask('Hi', {}, { userAgent: 'n'.repeat(64) });
  expect((await rig.books()).map(({ purpose }) => purpose).reverse()).toEqual([
    ...asks.map(([purpose]) => purpose),
    'main',
  ]);
  const lines = (await rig.run(['usage', '--turns'])).out.split('\n');
  expect([lines.length > 7, lines.filter((line) => line.length > 120)]).toEqual([true, []]);
});

describe.concurrent('launch', () => {
  /** A client that asks once with the key of its launch, and once as another program would. */
  function fakeCopilot(rig) {
    const ask = (key) =>
      `curl -s ${rig.url}/v1/responses -H 'content-type: application/json' -H "authorization: Bearer ${key}" -d '{"model":"fable-5","input":"Hi"}' >/dev/null`;
    rig.write('bin/copilot', `#!/bin/sh\n${ask('$COPILOT_PROVIDER_API_KEY')}\n${ask('local')}\n`, 0o755);
  }

  test('counts its own turns alone, by project, and says so only on a terminal', async ({ rig }) => {
    fakeCopilot(rig);
    await rig.serveHere();
    expect((await rig.run(['launch', 'copilot'])).all).toBe('');
    const command = [rig.node, `${rig.root}/dist/installers/cli.js`, 'launch', 'copilot'];
    rig.write('other/file', '');
    const terminal = rig.spawn(
      'python3',
      ['-c', 'import pty, sys; pty.spawn(sys.argv[1:])', ...command],
      {},
      rig.path('other'),
    );
    await terminal.ended;
    expect(terminal.all).toMatch(/took 1 turn\. Cost: \$0\.50.*hyperagent-svc launch copilot -- --continue/s);
    expect((await rig.json(['usage', '--by', 'project'])).usage).toMatchObject([
      { project: rig.home, turns: 1, cost_usd: 0.5 },
      { project: rig.path('other'), turns: 1 },
      { project: null, turns: 2 },
    ]);
  });

  test('says that the session is over before it opens the client', async ({ rig, standIn }) => {
    rig.write('bin/copilot', '#!/bin/sh\necho opened >&2\n', 0o755);
    standIn.session = 'another';
    await rig.serveHere();
    await eventually(async () => (await rig.health()).session === 'expired');
    expect((await rig.run(['launch', 'copilot'])).all).toMatch(/session has expired.*opened/s);
  });
});

describe.concurrent('a fault', () => {
  test('is credit that is nearly gone, until it is topped up', async ({ rig, standIn }) => {
    let remainingUsd = 0.5;
    standIn.override = ({ path, send }) =>
      path.includes('billing') && send(200, { creditData: { creditBlocks: [{ remainingUsd }] } });
    const { clock } = await rig.serveWithClock();
    await eventually(async () => (await rig.run(['status', '--line'])).out.includes('$0.50 of credit left'));
    remainingUsd = 50;
    await clock.windUntil(
      eventually(async () => (await pageOf(rig)).includes('All is well')),
      60_000,
    );
  });

  test.for([
    ['wrong model', () => [{ type: 'thread_runtime_latched', modelId: 'another' }]],
    ['turn failed', () => [{ type: 'error', content: 'Boom' }]],
    ['no local call', ({ call }) => call('read', { wrong: 1 })],
  ])('is a row of turns that end in "%s", until one works', async ([cause, script], { rig, standIn }) => {
    await rig.serveHere();
    standIn.script = script;
    for (const words of ['One', 'Two', 'Three']) await rig.ask(words, { tools });
    await eventually(async () => (await pageOf(rig)).includes(`were billed and failed: ${cause}.`), 5);
    expect(await pageOf(rig)).toContain(`<span class="failed">${cause}</span>`);
    standIn.script = () => 'OK';
    await rig.ask('Four');
    expect(await pageOf(rig)).toMatch(/All is well.*The cookies were last seen to work at/s);
  });

  test('is one for an expired cookie, though the sign-in has taken over', async ({ rig, standIn }) => {
    await rig.signIn();
    standIn.session = 'another';
    await rig.serveQuickly();
    await rig.ask('Hi');
    expect((await rig.json(['status'])).faults).toMatchObject([
      { detail: expect.stringMatching(/expired.*sign-in route/) },
    ]);
  });
});

test.concurrent("the cache's share says how many turns it covers", async ({ rig, standIn }) => {
  await rig.serveHere();
  await rig.ask('One');
  standIn.facts.cacheCounts = false;
  await rig.ask('Two');
  expect((await rig.run(['usage'])).out).toContain('66% (1 of 2 turns)');
  expect(await pageOf(rig)).toContain('in the 1 of 2 turns');
});
