// What happened and what it cost, where the user looks.
import { describe, expect } from 'vitest';
import { TOOLS as tools, user } from '../support/rig.mjs';
import { ROUTES, test } from '../support/test.mjs';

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

test.concurrent("the cache's share says how many turns it covers", async ({ rig, standIn }) => {
  await rig.serveHere();
  await rig.ask('One');
  standIn.facts.cacheCounts = false;
  await rig.ask('Two');
  expect((await rig.run(['usage'])).out).toContain('66% (1 of 2 turns)');
  expect(await pageOf(rig)).toContain('in the 1 of 2 turns');
});
