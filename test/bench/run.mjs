// docs/performance.md gives the method. Every figure is a ratio within this one run.
import assert from 'node:assert/strict';
import os from 'node:os';
import { DIALECTS, DialectClient } from '../support/dialects.mjs';
import { Rig, sleep, TOOLS as tools, user } from '../support/rig.mjs';
import { fillBooks } from '../support/sample-books.mjs';
import { atRest } from './at-rest.mjs';
import { commands } from './commands.mjs';
import { startBridge, startPeer, startPipe, startUpstream } from './contestants.mjs';
import { workingDay } from './day.mjs';
import { medians, report, shown } from './report.mjs';
import { billedTurns, freeStep } from './steps.mjs';

const assistant = (content) => ({ role: 'assistant', content });
const code = (bytes) => 'const name = read("src/file.ts"); // a note\n'.repeat(bytes / 44 + 1).slice(0, bytes);
const history = (bytes, label = '') =>
  Array.from({ length: 40 }, (_, step) => [user(`${label}${step} ${code(bytes / 40)}`), assistant('Noted.')]).flat();

const three = (values, unit) =>
  ['bridge', 'pipe', 'peer'].map((name, at) => `${name} ${shown(values[at])}`).join(', ') + unit;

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
  report(
    `${bridge.dialect}: bytes sent for 30 steps`,
    `${bytes} for ${fresh} new, on ${threads} thread, in ${turns} turns`,
    ['of the new bytes', bytes / fresh, '≤', 1.05],
  );
}

async function firstToken(all) {
  const small = await medians(all, 300, 300, async (contestant) => (await contestant.ask([user('Hi')])).firstMs);
  report(`${all[0].dialect}: first token, a new thread`, three(small, ' ms'), [
    'of the pipe',
    small[0] / small[1],
    '≤',
    1.5,
  ]);

  /** Each step has new words. After `most` of them the conversation starts again, in a request that is not timed. */
  const steps = (start, warmUps, rounds, most) => {
    const histories = all.map(() => []);
    let count = 0;
    return medians(all, warmUps, rounds, async (contestant, at) => {
      const step = async () => {
        const next = user(`Step ${count++}`);
        const { firstMs, text } = await contestant.ask([...histories[at], next]);
        histories[at].push(next, assistant(text));
        return firstMs;
      };
      if (!histories[at].length || histories[at].length > start.length + 2 * most) {
        histories[at] = [...start];
        await step().then(() => sleep(3));
      }
      return step();
    });
  };
  const reused = await steps([], 300, 300, 10);
  report(
    `${all[0].dialect}: first token, a small step`,
    three(reused, ' ms'),
    ['of the pipe', reused[0] / reused[1], '≤', 1.5],
    ['of the peer', reused[0] / reused[2], '≤', 1],
  );
  const large = await steps(history(400_000, all[0].dialect), 30, 50, 80);
  report(
    `${all[0].dialect}: first token, a step on 400 KB`,
    three(large, ' ms'),
    ['of the pipe', large[0] / large[1], '≤', 2],
    ['of the peer', large[0] / large[2], '≤', 0.2],
  );
}

async function chunkRate(all) {
  const count = 50_000;
  const rates = await medians(all, 2, 7, async (contestant) => {
    const { text, totalMs } = await contestant.ask([user(`[[words ${count}]]`)]);
    assert.equal(text.length, 5 * count);
    return count / (totalMs / 1000);
  });
  report(
    `${all[0].dialect}: upstream chunks a second`,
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

async function reports(rig) {
  await rig.serve();
  const jobs = {
    'the dashboard': [3, async () => (await fetch(rig.url)).text()],
    '`show`': [1.5, async () => assert.equal((await rig.run(['show'])).status, 0)],
    '`usage --by project`': [3, () => rig.run(['usage', '--by', 'project', '--days', '90'])],
  };
  const timesWith = async (moreRows) => {
    fillBooks(rig, moreRows, 89);
    await rig.ask('Hi');
    return medians(Object.values(jobs), 1, 5, async ([, job]) => {
      const begun = performance.now();
      await job();
      return performance.now() - begun;
    });
  };
  const [few, many] = [await timesWith(1000), await timesWith(99_000)];
  for (const [at, [name, [target]]] of Object.entries(jobs).entries())
    report(`${name} on 100,000 rows`, `${shown(many[at])} ms, on 1,000 ${shown(few[at])} ms`, [
      'times the time',
      many[at] / few[at],
      '≤',
      target,
    ]);
}

const rig = await Rig.create();
try {
  const upstream = await startUpstream(rig);
  const wanted = process.argv.slice(2);
  const isWanted = (name) => !wanted.length || wanted.includes(name);
  console.log(
    `Node ${process.version}, ${os.cpus().length} × ${os.cpus()[0].model}\n\n| measure | figures | against the target |\n|---|---|---|`,
  );
  if (isWanted('rest')) await atRest(rig, upstream);
  if (isWanted('commands')) await commands(rig);
  const [bridge, ...others] = [await startBridge(rig), await startPipe(rig, upstream), await startPeer(rig, upstream)];
  const threadPerStep = isWanted('day') && (await startBridge(rig, { HYPERAGENT_THREAD_IDLE_SECONDS: '0' }));
  for (const dialect of Object.keys(DIALECTS)) {
    const all = [new DialectClient(bridge.port, dialect), ...others];
    if (threadPerStep) await workingDay(all[0], new DialectClient(threadPerStep.port, dialect), upstream);
    if (isWanted('bytes')) await bytesSent(all[0], upstream);
    if (isWanted('steps')) await billedTurns(all[0], upstream).then(() => freeStep(all[0]));
    if (isWanted('latency')) await firstToken(all);
    if (isWanted('rate')) await chunkRate(all);
  }
  if (isWanted('reports')) await reports(rig);
  if (isWanted('scaling')) await scaling(bridge);
} finally {
  await rig.close();
}
