// npm run soak [-- --scale 0.05 --seed 7 --no-status]. docs/performance.md gives the method.
import { parseArgs } from 'node:util';
import { playConversations } from '../support/conversations.mjs';
import { eventually, Rig } from '../support/rig.mjs';
import { Bills, COST_FAULTS, completionsUnderFire, runsUnderFire, spendUnderCap } from '../support/under-fire.mjs';

const { values } = parseArgs({
  options: {
    scale: { type: 'string', default: '1' },
    seed: { type: 'string', default: '1' },
    'no-status': { type: 'boolean' },
  },
});
const seed = Number(values.seed);
const scaled = (count) => Math.ceil(count * Number(values.scale));

function report(part, figures, holds) {
  const text = Object.entries(figures).map(([name, value]) => `${name} ${value}`);
  console.log(`${holds ? 'ok  ' : 'FAIL'} ${part}: ${text.join(', ')}`);
  if (!holds) process.exitCode = 1;
}

const modelled = await Rig.create();
try {
  const size = { conversations: 12, actions: Math.max(30, scaled(400)) };
  const { faults, books } = await playConversations(modelled, { ...size, seed });
  for (const fault of faults) console.error(JSON.stringify(fault));
  report(
    `${size.conversations} conversations of ${size.actions} random actions`,
    { faults: faults.length, ...books },
    !faults.length && books.addUp,
  );
} finally {
  await modelled.close();
}

for (const fault of COST_FAULTS) {
  const capped = await Rig.create();
  const cap = Math.max(25, scaled(500));
  const billed = await spendUnderCap(capped, fault, cap).finally(() => capped.close());
  report(`a cap in dollars, with costs that come ${fault}`, { cap, billed }, billed === cap);
}

const rig = await Rig.create();
try {
  rig.standIn.facts.status = !values['no-status'];
  const bills = new Bills(rig.standIn);
  const fire = async (part, work, options) => {
    const { service, memory = [], ...tally } = await work(rig, bills, { ...options, seed });
    report(`${options.count} ${part}`, tally, !tally.crossed && !tally.lost && !tally.unreported);
    if (memory.length) report('memory', { 'MiB at each tenth': memory.join(' ') }, memory.at(-1) <= 1.15 * memory[2]);
    return service;
  };
  // The kills come first, since what they leave is kept for 10 minutes.
  await (
    await fire('completions, with kills', completionsUnderFire, { count: scaled(5000), kills: scaled(25) })
  ).crash();
  await (await fire('completions in one process', completionsUnderFire, { count: scaled(95_000), kills: 0 })).crash();
  const ours = rig.standIn.liveThreads;
  await (await fire('runs', runsUnderFire, { count: scaled(10_000), killsInThousand: 10, longestMs: 100 })).crash();

  await rig.serve({ HYPERAGENT_THREAD_IDLE_SECONDS: '2' });
  const left = () => ours.filter(({ id }) => rig.standIn.threads.has(id));
  const used = () => left().filter(({ cost }) => cost).length;
  await eventually(() => !used(), 700).catch(() => {});
  report("the provider's threads left", { used: used(), empty: left().length - used() }, !used());
  await eventually(() => bills.beside(rig).match).catch(() => {});
  const { match, ...books } = bills.beside(rig);
  report('the books', { ...books, 'billed twice': bills.twice }, match && !bills.twice);
} finally {
  await rig.close();
}
