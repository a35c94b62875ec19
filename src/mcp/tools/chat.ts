import { z } from 'zod';
import { BridgeError, tryOr } from '../../base/errors.js';
import { LIMITS, MIB } from '../../base/limits.js';
import { aliasesOf, DEFAULT_MODELS, describeModel, EFFORTS, effortSettings, findModel } from '../../base/models.js';
import { clientName } from '../../clients/caller.js';
import { AGENT_DECIDES_ON_SEARCH } from '../../hyperagent/upstream.js';
import { type Run, recoveryOf, summaryOf } from '../../runs/run.js';
import type { NewRun } from '../../runs/runs.js';
import { type CallContext, READS, SPENDS } from '../tool.js';
import { defineTool, type HyperagentTool, type ToolDeps } from './define.js';
import { pageOf, pageOutput, recoveryOutput } from './paging.js';

export const chatInput = z.object({
  model: z.string(),
  prompt: z
    .string()
    .min(1)
    .max(4 * MIB)
    .regex(/\S/, 'must not be empty'),
  thread_id: z
    .string()
    .max(200)
    .regex(/^[\w-]+$/)
    .optional()
    .describe('continue this thread'),
  system_prompt: z.string().max(MIB).optional(),
  clear_system_prompt: z.boolean().optional().describe("remove the thread's system prompt"),
  effort: z.enum(EFFORTS).optional().describe('for a new thread; lower costs less'),
  web_search: z.boolean().optional(),
  timeout_seconds: z.int().min(10).max(LIMITS.runSeconds).default(600),
});

type ChatArguments = z.output<typeof chatInput>;

export function modelChoices({ models }: ToolDeps): { model: string[] } {
  // A damaged list must not hide the tools. A call names the fault.
  return { model: aliasesOf(tryOr(DEFAULT_MODELS, models)) };
}

export function newRunOf(
  kind: Run['kind'],
  args: ChatArguments,
  { models, defaultEffort, host }: ToolDeps & CallContext,
): NewRun {
  const { prompt, thread_id: threadId, system_prompt, clear_system_prompt } = args;
  const model = findModel(models(), args.model, defaultEffort);
  const effort = args.model.includes(':') ? model.effort : args.effort;
  const systemPrompt = system_prompt ?? (clear_system_prompt && threadId ? '' : undefined);
  return {
    kind,
    request: {
      model: model.alias,
      prompt,
      threadId,
      systemPrompt,
      effort,
      ...(args.web_search && { webSearch: true }),
    },
    client: clientName(host),
    timeoutSeconds: args.timeout_seconds,
  };
}

/** Says which of the arguments had no effect. */
export function argumentsNote({ request }: NewRun, run: Run, { route }: ToolDeps): string {
  const { effort, threadId, webSearch } = request;
  const notes = [
    effort &&
      threadId &&
      effort !== run.effort &&
      `The thread keeps its own effort, ${run.effort}. Leave out thread_id to get another.`,
    webSearch && !threadId && route() === 'official' && AGENT_DECIDES_ON_SEARCH,
  ];
  return notes.filter(Boolean).join(' ');
}

const listModels = defineTool({
  name: 'hyperagent_models',
  description: 'List the Hyperagent models and their limits. Free.',
  annotations: READS,
  input: z.object({}),
  output: z.object({
    models: z.array(
      z.object({
        alias: z.string(),
        name: z.string(),
        model_id: z.string(),
        runtime_id: z.string(),
        context_tokens: z.int(),
        output_tokens: z.int(),
        settings: z.object({ effort: z.string(), maxThinkingTokens: z.int().optional() }),
      }),
    ),
  }),
  run: (_args, { models, defaultEffort }) => ({
    models: models().map((model) => ({
      ...describeModel(model),
      settings: effortSettings({ ...model, effort: defaultEffort }),
    })),
  }),
});

const chat = defineTool({
  name: 'hyperagent_chat',
  description: "Ask a Hyperagent model and wait for its answer. Billed; can take minutes. It can't see local files.",
  annotations: SPENDS,
  input: chatInput,
  choices: modelChoices,
  output: z.object({
    thread_id: z.string(),
    run_id: z.string(),
    created_thread: z.boolean(),
    model: z.string(),
    model_id: z.string(),
    ...recoveryOutput,
    ...pageOutput,
  }),
  async run(args, context) {
    const { runs, scheduler, events, models, defaultEffort, signal, wasCancelled, whenReplied } = context;
    signal.throwIfAborted();
    const { modelId } = findModel(models(), args.model, defaultEffort);
    const newRun = newRunOf('chat', args, context);
    const { id } = (await runs.start(newRun)).run;
    const ended = await runs.awaitEnd(id, Number.POSITIVE_INFINITY, signal);
    const run = wasCancelled() ? await scheduler.cancel(id) : ended;
    if (run.state === 'running') {
      const reason = `The server is stopping. The run ${id} goes on${run.thread_id ? ` in thread ${run.thread_id}` : ''}.`;
      throw new BridgeError('shutting_down', reason, 'Read its answer later with the run_get tool.');
    }
    if (!signal.aborted) whenReplied(() => events.dropHeld(id));
    if (run.state !== 'completed') throw new BridgeError('turn_failed', `Run ${id}. ${summaryOf(run).error}`, '');
    const page = pageOf(runs.responseOf(id));
    const note = [argumentsNote(newRun, run, context), page.note].filter(Boolean).join(' ');
    return {
      thread_id: run.thread_id as string,
      run_id: id,
      created_thread: run.created_thread > 0,
      model: run.model,
      model_id: modelId,
      ...recoveryOf(run),
      ...page,
      ...(note && { note }),
    };
  },
});

export const chatTools: HyperagentTool[] = [listModels, chat];
