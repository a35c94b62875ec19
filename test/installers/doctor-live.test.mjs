import { describe, expect } from 'vitest';
import { sleep } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const SEARCH = { type: 'tool_input_ready', toolName: 'mcp__t__ExaSearch', toolInput: { query: 'node' } };

/** A model that does as it is asked, from what its thread remembers. */
async function* obedient({ isFirst, call, thread, content, interrupted }) {
  const memory = thread.messages.map((message) => message.content).join('\n');
  if (isFirst) return yield call('get_number');
  if (content.includes('this PDF')) return yield call('report_word', { word: 'none' });
  if (content.includes('Search the web')) return yield* [SEARCH, 'It is [26](https://nodejs.example/26).'];
  if (!content.includes('count from 1')) return yield memory.match(/(?:word|stop)[\da-f]{6}|^\d{4,}$/gm).join(' ');
  yield 'Glimmerfin\none\ntwo\nthree\nfour\nfive\nsix\nseven\neight\n';
  while (thread.turn && !interrupted) await sleep(20);
}

describe.concurrent('doctor --live', () => {
  test('says what it will bill, keeps to that, and reports shapes with no value in them', async ({ rig, standIn }) => {
    await rig.signIn();
    standIn.script = obedient;
    const { out, all } = await rig.run(['doctor', '--live', '--json']);
    const { checks, shapes } = JSON.parse(out);
    expect(all).toContain('bills 10 small turns of fable-5');
    expect(standIn.turns).toHaveLength(10);
    expect(standIn.liveThreads.filter(({ agentId }) => !agentId)).toEqual([]);
    const doubted = checks.filter(({ name, result }) => /^(?:live|api)/.test(name) && result !== 'ok');
    expect(doubted.map(({ name }) => name)).toEqual([
      'live session fable-5 PDF',
      'live session fable-5 outside stop',
      'live official fable-5 PDF',
    ]);
    const detailOf = (topic) => checks.find(({ name }) => name.endsWith(topic)).detail;
    expect(detailOf('search')).toMatch(/linked 1 sources.*tool_input_ready of mcp__t__ExaSearch/);
    const [, ours] = /^starts with 900 tokens, of which about (\d+) are ours/.exec(detailOf('new thread'));
    expect(standIn.turns[0].content.length / ours).toBeCloseTo(4, 0);
    expect(shapes['frame text']).toEqual({ type: 'string', content: 'string' });
    for (const value of [standIn.session, rig.home, 'user@example.com', 'Glimmerfin', standIn.turns[0].thread.id])
      expect(out).not.toContain(value);
  });

  test('finds a forgetful thread, and what Hyperagent lacks', async ({ rig, standIn }) => {
    Object.assign(standIn.facts, {
      status: false,
      fastMode: false,
      cacheCounts: false,
      toolSettings: false,
      search: false,
    });
    standIn.script = (turn) => (turn.number === 1 ? /^\d+$/m.exec(turn.content)[0] : obedient(turn));
    const { out, status } = await rig.run(['doctor', '--live']);
    expect(status).toBe(1);
    expect(out).toMatch(/fail +live session fable-5 recall.*\n.*HYPERAGENT_THREAD_IDLE_SECONDS=0/);
    for (const topic of ['status', 'fastMode', 'cache counts', 'switches.*toolSettings', 'search'])
      expect(out).toMatch(new RegExp(`^warn .*${topic}`, 'm'));
  });
});
