import { BridgeError } from '../../src/base/errors.js';
import type { Bridge } from '../../src/bridge.js';
import { type RunState, summaryOf } from '../../src/runs/run.js';
import { cancelled, isInteractive, say, sayJson, sayTable } from '../terminal.js';

export function listRuns(
  bridge: Bridge,
  { json, state, limit }: { json: boolean; state?: RunState; limit: number },
): void {
  const runs = bridge.runs.recent(limit, state).map(summaryOf);
  if (json) sayJson({ runs });
  else if (!runs.length) say('There are no runs.');
  else sayTable(runs.map((run) => [run.run_id, run.state, run.model, run.created_at, run.thread_id ?? '']));
}

export function showRun({ runs }: Bridge, { id, json }: { id: string; json: boolean }): void {
  const summary = summaryOf(runs.get(id));
  const response = runs.responseOf(id);
  if (json) sayJson({ ...summary, response });
  else sayTable(Object.entries(summary).flatMap(([key, value]) => (value === null ? [] : [[key, String(value)]])));
  // A model's text must not be able to drive the terminal.
  if (response && !json) say(`\n${process.stdout.isTTY ? response.replace(/[^\P{Cc}\n\t]/gu, '') : response}`);
}

export async function cancelRun({ scheduler }: Bridge, { id }: { id: string }): Promise<void> {
  const { state } = await scheduler.cancel(id);
  say(state === 'cancelled' ? 'The run is cancelled.' : `The run had already ${state}.`);
}

export async function reset({ scheduler }: Bridge, { yes }: { yes: boolean }): Promise<void> {
  if (!yes) await confirmReset();
  const { runs, events, endpoints } = await scheduler.reset();
  say(`Deleted ${runs} runs, ${events} events and ${endpoints} endpoints.`);
}

async function confirmReset(): Promise<void> {
  if (!isInteractive()) throw new BridgeError('bad_request', 'reset deletes saved answers for good.', 'Add --yes.');
  const { confirm } = await import('@clack/prompts');
  const message = 'Delete all runs with their answers, all events and all endpoints?';
  if ((await confirm({ message, initialValue: false })) !== true) throw cancelled();
}
