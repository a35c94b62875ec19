// What a task costs in turns, and what a step costs in time.
import assert from 'node:assert/strict';
import { TOOLS, user } from '../support/rig.mjs';
import { medians, report, shown } from './report.mjs';

const tools = [...TOOLS, { type: 'function', function: { ...TOOLS[0].function, name: 'bash' } }];
const CODING_CLIENT = { chat: 'opencode/1.19.5', responses: 'codex-tui/0.177.4', messages: 'claude-cli/2.1.358' };

/** Gives a function that sends the next request of one conversation. Each result is `directive`. */
function conversation(client, userAgent, directive) {
  const messages = [user(`${Math.random()} ${directive}`)];
  return async () => {
    const reply = await client.ask(messages, { tools, headers: { 'user-agent': userAgent } });
    assert.equal(reply.error, undefined);
    const results = reply.calls.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: directive }));
    messages.push({ role: 'assistant', content: reply.text, tool_calls: reply.calls }, ...results);
    return reply;
  };
}

export async function billedTurns(client, upstream) {
  const turnsOf = async (userAgent) => {
    await upstream.takeCounts();
    const next = conversation(client, userAgent, '[[task on]]');
    while ((await next()).calls.length);
    return (await upstream.takeCounts()).turns;
  };
  const [ours, atOnce] = [await turnsOf(CODING_CLIENT[client.dialect]), await turnsOf('OpenAI/JS')];
  report(
    `${client.dialect}: billed turns for two reads, two edits and a test`,
    `${ours}; ${atOnce} if calls may run at once`,
    ['of the least', ours / 3, '≤', 1],
  );
}

export async function freeStep(client) {
  const steps = ['[[calls 120]]', '[[calls 1]]'].map((directive) => conversation(client, 'opencode/1.19.5', directive));
  const [free, billed] = await medians(steps, 20, 100, async (next) => (await next()).totalMs);
  report(`${client.dialect}: a free step`, `${shown(free)} ms, a step on a reused thread ${shown(billed)} ms`, [
    'of that step',
    free / billed,
    '≤',
    1,
  ]);
}
