import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect } from 'vitest';
import { eventually, sleep } from './support/rig.mjs';
import { SEEDED, test } from './support/test.mjs';

const RUNS = 200;

test('200 runs across three processes that are killed at random all end, are sent once, and are reported', {
  timeout: 400_000,
}, async ({ rig, standIn }) => {
  const dice = fc.sample(fc.noBias(fc.nat(999)), { seed: SEEDED.seed, numRuns: 3 * RUNS });
  const delivered = new Set();
  const receiver = await rig.server(({ headers, send }) => delivered.add(headers['webhook-id']) && send(200));
  await rig.run(['endpoints', 'add', 'all', '--kind', 'webhook', '--url', receiver.url], {
    input: `whsec_${randomBytes(24).toString('base64')}`,
  });
  standIn.script = ({ content }) => sleep(dice[Number(content)], `answer ${content}`);

  const launch = [() => rig.serve(), () => rig.mcp(), () => rig.mcp()];
  const processes = await Promise.all(launch.map((begin) => begin()));
  let kills = 0;
  for (let number = 0; number < RUNS; number++) {
    const args = { model: 'fable-5', prompt: String(number), request_key: String(number), timeout_seconds: 45 };
    const host = 1 + (number % 2);
    const starting = processes[host].call('run_start', args).catch(() => {});
    if (dice[RUNS + number] < 120) {
      const victim = dice[2 * RUNS + number] % 3;
      await sleep(dice[2 * RUNS + number] / 4);
      await processes[victim].crash();
      processes[victim] = await launch[victim]();
      kills++;
    }
    // A host that lost its reply asks again under the same key.
    if (!(await starting)) await processes[host].call('run_start', args);
  }
  expect(kills).toBeGreaterThan(15);

  const host = processes[1];
  const list = async (state) => (await host.call('runs_list', { limit: 1000, state })).runs;
  await eventually(async () => !(await list('running')).length, 120);
  const runs = (await list()).reverse();
  expect(runs).toHaveLength(RUNS);
  const sent = standIn.turns.map(({ content }) => content);
  expect(new Set(sent).size).toBe(sent.length);
  // Only a run that was killed between its mark and its message may fail.
  for (const [number, { run_id }] of runs.entries()) {
    const expected = sent.includes(String(number))
      ? { state: 'completed', response: `answer ${number}` }
      : { state: 'failed' };
    expect(await host.call('run_get', { run_id })).toMatchObject(expected);
  }
  expect(sent.length).toBeGreaterThan(0.9 * RUNS);

  const { events } = await host.call('events_claim', { limit: 1000 });
  expect(events.map(({ run_id }) => run_id).sort()).toEqual(runs.map(({ run_id }) => run_id).sort());
  await eventually(() => events.every(({ event_id }) => delivered.has(event_id)));
});
