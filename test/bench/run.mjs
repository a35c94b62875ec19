// docs/performance.md gives the method. Every figure is a ratio within this one run.
import assert from 'node:assert/strict';
import os from 'node:os';
import { eventually, Rig, sleep, TOOLS as tools, user } from '../support/rig.mjs';
import { startBridge, startPeer, startPipe, startUpstream } from './contestants.mjs';

const assistant = (content) => ({ role: 'assistant', content });
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const shown = (value) => Number(value.toPrecision(3)).toLocaleString('en-US');
const code = (bytes) => 'const name = read("src/file.ts"); // a note\n'.repeat(bytes / 44 + 1).slice(0, bytes);
const history = (bytes, label = '') =>
  Array.from({ length: 40 }, (_, step) => [user(`${label}${step} ${code(bytes / 40)}`), assistant('Noted.')]).flat();

function report(measure, figures, ...goals) {
  const verdicts = goals.map(([name, ratio, sign, target]) => {
    const met = sign === '≤' ? ratio <= target : ratio >= target;
    return `${ratio.toFixed(2)} ${name} (${sign} ${target}: ${met ? 'met' : 'MISSED'})`;
  });
  console.log(`| ${measure} | ${figures} | ${verdicts.join('; ')} |`);
}

/** The contestants take turns, so that a slow moment of the machine hits them alike. */
async function medians(contestants, warmUps, rounds, measure) {
  const samples = contestants.map(() => []);
  for (let round = -warmUps; round < rounds; round++) {
    for (const [at, contestant] of contestants.entries()) {
      const value = await measure(contestant, at);
      if (round >= 0) samples[at].push(value);
      await sleep(3);
    }
  }
  return samples.map(median);
}

const three = (values, unit) =>
  ['bridge', 'pipe', 'peer'].map((name, at) => `${name} ${shown(values[at])}`).join(', ') + unit;

async function idleMemory(all) {
  for (const contestant of all) await contestant.ask([user('Hi')]);
  await sleep(20_000);
  const sizes = all.map((contestant) => contestant.memoryMiB());
  const [bridge, pipe, peer] = sizes;
  report(
    'idle memory',
    three(sizes, ' MiB'),
    ['of the pipe', bridge / pipe, '≤', 2.5],
    ['of the peer', bridge / peer, '≤', 0.7],
  );
}

async function bytesSent(bridge, upstream) {
  await upstream.takeCounts();
  const messages = [{ role: 'system', content: code(30_000) }, user('[[call start]]')];
  let fresh = Buffer.byteLength(JSON.stringify(tools));
  for (let step = 0, counted = 0; step < 30; step++) {
    for (; counted < messages.length; counted++) fresh += Buffer.byteLength(messages[counted].content);
    const { calls } = await bridge.ask(messages, { tools });
    messages.push(
      { ...assistant(''), tool_calls: calls },
      { role: 'tool', tool_call_id: calls[0].id, content: `${code(4000)}[[call f${step}]]` },
    );
  }
  const { bytes, threads, turns } = await upstream.takeCounts();
  assert.deepEqual([threads, turns], [1, 30]);
  report('bytes sent for 30 steps', `${bytes} for ${fresh} new, on ${threads} thread, in ${turns} turns`, [
    'of the new bytes',
    bytes / fresh,
    '≤',
    1.05,
  ]);
}

async function firstToken(all) {
  const small = await medians(all, 300, 300, async (contestant) => (await contestant.ask([user('Hi')])).firstMs);
  report('first token, small prompt', three(small, ' ms'), ['of the pipe', small[0] / small[1], '≤', 2.5]);

  const histories = all.map(() => history(400_000));
  const large = await medians(all, 30, 50, async (contestant, at) => {
    const { firstMs, text } = await contestant.ask([...histories[at], user('Next')]);
    histories[at].push(user('Next'), assistant(text));
    return firstMs;
  });
  const goals = [
    ['of the pipe', large[0] / large[1], '≤', 2],
    ['of the peer', large[0] / large[2], '≤', 0.2],
  ];
  report('first token, a step on 400 KB', three(large, ' ms'), ...goals);
}

async function chunkRate(all) {
  const count = 50_000;
  const rates = await medians(all, 2, 7, async (contestant) => {
    const { text, totalMs } = await contestant.ask([user(`[[words ${count}]]`)]);
    assert.equal(text.length, 5 * count);
    return count / (totalMs / 1000);
  });
  report(
    'upstream chunks a second',
    three(rates, ''),
    ['of the pipe', rates[0] / rates[1], '≥', 0.7],
    ['of the peer', rates[0] / rates[2], '≥', 1.5],
  );
}

async function scaling(bridge) {
  const jobs = {
    history: (bytes) => bridge.ask([...history(bytes, Math.random()), user('Next')]),
    reply: (bytes) => bridge.ask([user(`[[prose ${bytes}]]`)]),
    'tool argument': (bytes) => bridge.ask([user(`[[argument ${bytes}]]`)], { tools }),
  };
  for (const [name, job] of Object.entries(jobs)) {
    const [small, large] = await medians([400_000, 4_000_000], 2, 9, async (bytes) => {
      const { error, totalMs } = await job(bytes);
      assert.equal(error, undefined);
      return totalMs;
    });
    report(`10 times the ${name}`, `${shown(small)} ms, then ${shown(large)} ms`, [
      'times the time',
      large / small,
      '≤',
      12,
    ]);
  }
}

/** Each of 20 clients holds conversations of five steps, so that threads are reused, dropped and swept all the while. */
async function soak(rig, upstream) {
  const bridge = await startBridge(rig, { HYPERAGENT_THREAD_IDLE_SECONDS: '2' });
  const before = (await upstream.takeCounts()).alive;
  const memory = [];
  let [started, crossed] = [0, 0];
  const client = async () => {
    for (let messages = []; started < 5000; messages = messages.length < 10 ? messages : []) {
      const number = ++started;
      if (number % 1000 === 0) memory.push(bridge.memoryMiB());
      const kind = number % 10 ? 'echo' : ['reset', 'cut', 'fail', 'hang'][(number / 10) % 4];
      const asked = user(`[[${kind} n${number}]]`);
      const { text, error } = await bridge.ask([...messages, asked], { leave: kind === 'hang' });
      if (text !== `n${number}`) crossed++;
      assert.equal(Boolean(error), !['echo', 'hang'].includes(kind));
      if (kind === 'echo') messages.push(asked, assistant(text));
    }
  };
  await Promise.all(Array.from({ length: 20 }, client));
  const left = async () => (await upstream.takeCounts()).alive - before;
  await eventually(async () => !(await left())).catch(() => {});
  const goals = [
    ['crossed', crossed, '≤', 0],
    ['threads left', await left(), '≤', 0],
    ['times the memory at 2,000', memory[4] / memory[1], '≤', 1.1],
  ];
  report(
    '5,000 completions, 20 at once, a tenth cut off',
    `${memory.map(shown).join(', ')} MiB at each 1,000`,
    ...goals,
  );
}

const rig = await Rig.create();
try {
  const upstream = await startUpstream(rig);
  const all = [await startBridge(rig), await startPipe(rig, upstream), await startPeer(rig, upstream)];
  const [bridge] = all;
  const measures = {
    memory: () => idleMemory(all),
    bytes: () => bytesSent(bridge, upstream),
    latency: () => firstToken(all),
    rate: () => chunkRate(all),
    scaling: () => scaling(bridge),
    soak: () => bridge.child.crash().then(() => soak(rig, upstream)),
  };
  const wanted = process.argv.slice(2);
  console.log(
    `Node ${process.version}, ${os.cpus().length} × ${os.cpus()[0].model}\n\n| measure | figures | against the target |\n|---|---|---|`,
  );
  for (const [name, measure] of Object.entries(measures)) if (!wanted.length || wanted.includes(name)) await measure();
} finally {
  await rig.close();
}
