// What the processes cost while nobody uses them.
import fs from 'node:fs';
import { eventually, memoryMiB, sleep } from '../support/rig.mjs';
import { startBridge, startPipe } from './contestants.mjs';
import { medians, report, shown } from './report.mjs';

const WATCH_SECONDS = 20;

/** How often the main thread has gone back to sleep. Only Linux tells. */
const wakeUps = (pid) =>
  Number(/^voluntary_ctxt_switches:\s+(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

async function memory(rig, upstream) {
  const twoSecondsIn = async ({ child }) => {
    const size = await sleep(2000).then(() => memoryMiB(child.pid));
    await child.crash();
    return size;
  };
  const measures = [
    () => startPipe(rig, upstream).then(twoSecondsIn),
    () => startBridge(rig).then(twoSecondsIn),
    async () => {
      const host = await rig.mcp();
      const size = memoryMiB(host.pid);
      await host.crash();
      return size;
    },
  ];
  const [pipe, service, stdio] = await medians(measures, 0, 3, (measure) => measure());
  report("the service's memory", `${shown(service)} MiB, pipe ${shown(pipe)}`, [
    'of the pipe',
    service / pipe,
    '≤',
    1.9,
  ]);
  report("the stdio server's memory", `${shown(stdio)} MiB`, ['of the pipe', stdio / pipe, '≤', 1.8]);
}

async function sleepAndWake(rig, upstream) {
  const [service, host] = [await rig.serve(), await rig.mcp()];
  if (process.platform === 'linux') {
    await sleep(10_000);
    const before = [service.pid, host.pid].map(wakeUps);
    await sleep(WATCH_SECONDS * 1000);
    const counts = [service.pid, host.pid].map((pid, at) => wakeUps(pid) - before[at]);
    const figures = `service ${counts[0]}, stdio server ${counts[1]} in ${WATCH_SECONDS} s`;
    report('wake-ups at rest', figures, ['a second', Math.max(...counts) / WATCH_SECONDS, '≤', 1]);
  }
  const [ms] = await medians([host], 1, 7, async () => {
    await sleep(1000).then(upstream.takeCounts);
    const begun = Date.now();
    await host.call('run_start', { model: 'fable-5', prompt: 'Hi' });
    return (await eventually(async () => (await upstream.takeCounts()).lastAt)) - begun;
  });
  report('a new run starts', `after ${ms} ms`, ['of 250 ms', ms / 250, '≤', 1]);
  await Promise.all([service.crash(), host.crash()]);
}

export async function atRest(rig, upstream) {
  await memory(rig, upstream);
  await sleepAndWake(rig, upstream);
}
