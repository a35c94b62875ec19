// A scripted working day: 100 steps, with five presses of Esc, two side questions and one new tool.
import assert from 'node:assert/strict';
import { sleep, TOOLS, user } from '../support/rig.mjs';
import { report } from './report.mjs';

/** Assumed, from Anthropic's list prices: a byte that is written to the cache, and one that is read from it. */
const PRICE = { new: 1.25, held: 0.1 };
/** Assumed: Hyperagent's own prompt, which each thread starts with, at the 85,000 tokens of one report. */
const OWN_CONTEXT_BYTES = 4 * 85_000;
const ESC_AT = [10, 30, 50, 70, 90];
const ASIDE_AT = [25, 75];
const NEW_TOOL_AT = 60;

const text = (bytes) => 'const name = read("src/file.ts"); // a note\n'.repeat(bytes / 44 + 1).slice(0, bytes);
const costOf = ({ bytes, heldBytes, turns, threads }) =>
  PRICE.new * (bytes + threads * OWN_CONTEXT_BYTES) + PRICE.held * (heldBytes + (turns - threads) * OWN_CONTEXT_BYTES);

/** Gives the least that these turns could have sent: the client's own text, once, to one thread. */
async function runDay(client) {
  const messages = [{ role: 'system', content: text(90_000) }, user(`${Math.random()} [[call start]]`)];
  const [tools, seen, least] = [[...TOOLS], new Set(), { bytes: 0, heldBytes: 0, turns: 0, threads: 1 }];
  const ask = (history, options) => {
    least.turns++;
    least.heldBytes += least.bytes;
    for (const item of [...tools, ...history].filter((one) => one.role !== 'assistant' && !seen.has(one))) {
      least.bytes += Buffer.byteLength(item.content ?? JSON.stringify(item.function));
      seen.add(item);
    }
    return client.ask(history, { tools, ...options });
  };
  for (let step = 1; step <= 100; step++) {
    if (step === NEW_TOOL_AT) tools.push({ type: 'function', function: { ...TOOLS[0].function, name: 'search' } });
    if (ESC_AT.includes(step)) {
      messages.push(user('Explain it [[hang on]]'));
      await ask(messages, { leave: true });
      // Nobody types a correction faster than this.
      await sleep(100);
      messages.push(user(`No, just go on [[call f${step}]]`));
    }
    const { calls, error } = await ask(messages);
    assert.equal(error, undefined);
    messages.push(
      { role: 'assistant', content: '', tool_calls: calls },
      { role: 'tool', tool_call_id: calls[0].id, content: `${text(3000)}[[call f${step}]]` },
    );
    if (!ASIDE_AT.includes(step)) continue;
    messages.push(user('Sum up [[echo Done]]'));
    messages.push({ role: 'assistant', content: (await ask(messages)).text });
    await ask([...messages, user('<system-reminder>This is a side question.</system-reminder> Why? [[echo Because]]')]);
    messages.push(user(`Go on [[call g${step}]]`));
  }
  return least;
}

export async function workingDay(bridge, threadPerStep, upstream) {
  await upstream.takeCounts();
  const least = costOf(await runDay(bridge));
  const ours = await upstream.takeCounts();
  await runDay(threadPerStep);
  const naive = await upstream.takeCounts();
  report(
    `${bridge.dialect}: input cost of a working day`,
    `${ours.turns} turns on ${ours.threads} thread; ${(costOf(naive) / least).toFixed(1)} of the least on ${naive.threads} threads`,
    ['of the least', costOf(ours) / least, '≤', 1.05],
  );
}
