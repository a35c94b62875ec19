import { z } from 'zod';
import { SECOND } from '../../base/time.js';
import { RUN_STATES, summaryOf } from '../../runs/run.js';
import { DESTROYS, READS, SPENDS } from '../tool.js';
import { argumentsNote, chatInput, modelChoices, newRunOf } from './chat.js';
import { defineTool, type HyperagentTool } from './define.js';
import { pageInput, pageOf, pageOutput, recoveryOutput } from './paging.js';

/** Most hosts give up on a call after 60 s. */
export const waitSeconds = z.int().min(0).max(45);

const runId = z.string().max(200);
const runHead = { run_id: z.string(), state: z.enum(RUN_STATES), thread_id: z.string().nullable() };

const start = defineTool({
  name: 'hyperagent_run_start',
  description: 'Start a billed Hyperagent turn in the background and return at once. Read it with the run_get tool.',
  annotations: SPENDS,
  input: chatInput.extend({
    request_key: z.string().min(1).max(500).optional().describe('the same key gives the same run'),
  }),
  output: z.object({ run_id: z.string(), state: z.enum(RUN_STATES), note: z.string().optional() }),
  choices: modelChoices,
  async run(args, context) {
    const newRun = newRunOf('run', args, context);
    const { run, differs } = await context.runs.start({ ...newRun, key: args.request_key });
    const note = differs
      ? 'This request_key belongs to an earlier run with other arguments. Nothing new was started.'
      : argumentsNote(newRun, run, context);
    return { run_id: run.id, state: run.state, ...(note && { note }) };
  },
});

const get = defineTool({
  name: 'hyperagent_run_get',
  description: "Get a run's state and its answer so far, optionally waiting for its end.",
  annotations: READS,
  input: z.object({ run_id: runId, wait_seconds: waitSeconds.default(0), ...pageInput }),
  output: z.object({ ...runHead, ...recoveryOutput, error: z.string().nullable(), ...pageOutput }),
  async run({ run_id, wait_seconds, offset, max_chars }, { runs, signal }) {
    const run = await runs.awaitEnd(run_id, wait_seconds * SECOND, signal);
    return { ...summaryOf(run), ...pageOf(runs.responseOf(run_id), offset, max_chars) };
  },
});

const cancel = defineTool({
  name: 'hyperagent_run_cancel',
  description: 'Stop a run.',
  annotations: { ...DESTROYS, openWorldHint: true },
  input: z.object({ run_id: runId }),
  output: z.object(runHead),
  run: async ({ run_id }, { scheduler }) => summaryOf(await scheduler.cancel(run_id)),
});

const list = defineTool({
  name: 'hyperagent_runs_list',
  description: 'List recent runs and chats, newest first.',
  annotations: READS,
  input: z.object({ state: z.enum(RUN_STATES).optional(), limit: z.int().min(1).max(1000).default(20) }),
  output: z.object({
    runs: z.array(
      z.object({ ...runHead, model: z.string(), created_at: z.string(), finished_at: z.string().nullable() }),
    ),
  }),
  run: ({ state, limit }, { runs }) => ({ runs: runs.recent(limit, state).map(summaryOf) }),
});

export const runTools: HyperagentTool[] = [start, get, cancel, list];
