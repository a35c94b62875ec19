// Hyperagent's API is not published, so the product has to work whether or not each reported fact holds.
import { describe, expect } from 'vitest';
import { DIALECTS } from '../support/dialects.mjs';
import { eventually, TOOLS as tools, user } from '../support/rig.mjs';
import { FACTS } from '../support/stand-in.mjs';
import { test } from '../support/test.mjs';
import { COST_FAULTS, spendUnderCap } from '../support/under-fire.mjs';

const model = 'fable-5';

describe.concurrent('a tool loop stays on one thread', () => {
  test.for([...Object.keys(FACTS), 'any of them'])('without %s', async (fact, { rig, standIn }) => {
    for (const name of fact in FACTS ? [fact] : Object.keys(FACTS)) standIn.facts[name] = false;
    standIn.script = ({ isFirst, call }) => (isFirst ? call('read', { path: 'a' }) : 'It says hello.');
    await rig.serveWithClock();
    const { message } = await rig.ask('Go on', { tools });
    const result = { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'hello' };
    expect((await rig.ask([user('Go on'), message, result], { tools })).text).toBe('It says hello.');
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });
});

describe.concurrent('cached tokens', () => {
  test.for([
    ['chat', { prompt_tokens: 900, prompt_tokens_details: { cached_tokens: 600 } }],
    ['responses', { input_tokens: 900, input_tokens_details: { cached_tokens: 600 } }],
    ['messages', { input_tokens: 100, cache_read_input_tokens: 600, cache_creation_input_tokens: 200 }],
  ])("are booked, and reported in %s's own meaning", async ([dialect, usage], { rig }) => {
    await rig.serveWithClock();
    const { route, body } = DIALECTS[dialect];
    expect((await rig.post(route, { model, ...body([user('Hi')]) })).json.usage).toMatchObject(usage);
    expect(await rig.books()).toMatchObject([{ input_tokens: 900, cache_read_tokens: 600, cache_write_tokens: 200 }]);
  });
});

test.concurrent('a thread that Hyperagent has compacted is told the tools and the system prompt again', async ({
  rig,
  standIn,
}) => {
  const contexts = [90_000, 95_000, 20_000, 25_000, 30_000];
  standIn.override = ({ path, send }) => {
    const count = standIn.turns.length;
    const lastCapture = { input_tokens: contexts[count - 1], output_tokens: count };
    return path.endsWith('/usage') && send(200, { lastCapture, totals: { total_cost_usd: count } });
  };
  await rig.serveWithClock();
  const messages = [{ role: 'system', content: 'Speak like a pirate.' }];
  for (const _ of contexts) {
    messages.push(user('Go on'));
    messages.push((await rig.ask(messages, { tools })).message);
  }
  const isBriefed = standIn.turns.map(({ content }) => content.includes('Local tools:') && content.includes('pirate'));
  expect([standIn.counts.threads, isBriefed]).toEqual([1, [true, false, false, true, false]]);
});

test.concurrent.for(COST_FAULTS)(
  'a cap in dollars holds for many turns at once, with costs that come %s',
  async (fault, { rig, standIn }) => {
    expect(await spendUnderCap(rig, fault, 1)).toBe(1);
    expect(standIn.threads.size).toBe(4);
  },
);

test.concurrent('a total that rises after it was read is booked while the thread is still in use', async ({
  rig,
  standIn,
}) => {
  let total_cost_usd = 0.1;
  standIn.override = ({ path, send }) => path.endsWith('/usage') && send(200, { totals: { total_cost_usd } });
  const { clock } = await rig.serveWithClock();
  const costs = (usd) => eventually(async () => (await rig.books())[0].cost_usd === usd, 5);
  await rig.ask('Hi');
  await costs(0.1);
  total_cost_usd = 0.3;
  clock.wind(7000);
  await costs(0.3);
  expect(standIn.liveThreads).toHaveLength(1);
});
