import { z } from 'zod';
import { BridgeError } from '../../base/errors.js';
import { LIMITS, MIB } from '../../base/limits.js';
import { findModel, MODEL_ALIASES, MODELS } from '../../base/models.js';
import { pollFor } from '../../base/time.js';
import { type RunRequest, summaryOf } from '../../runs/runs.js';
import { defineTool, type OwnTool, READS, SPENDS } from '../tool.js';
import { partOf, partOutput } from './parts.js';

export const chatInput = z.strictObject({
  model: z.enum(MODEL_ALIASES),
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
  timeout_seconds: z.int().min(10).max(LIMITS.runSeconds).default(600),
});

export function runRequestOf({ model, prompt, thread_id, system_prompt }: z.output<typeof chatInput>): RunRequest {
  return { model, prompt, threadId: thread_id, systemPrompt: system_prompt };
}

const models = defineTool({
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
  run: () => ({
    models: MODELS.map((model) => ({
      ...model,
      model_id: model.modelId,
      runtime_id: model.runtimeId,
      context_tokens: model.contextTokens,
      output_tokens: model.outputTokens,
    })),
  }),
});

const chat = defineTool({
  name: 'hyperagent_chat',
  description: "Ask a Hyperagent model and wait for its answer. Billed; can take minutes. It can't see local files.",
  annotations: SPENDS,
  input: chatInput,
  output: z.object({
    thread_id: z.string(),
    run_id: z.string(),
    created_thread: z.boolean(),
    model: z.string(),
    model_id: z.string(),
    recovered: z.boolean().optional(),
    ...partOutput,
  }),
  async run(args, { bridge: { runs, carrier, events }, signal, wasCancelled, whenReplied }) {
    signal.throwIfAborted();
    const { id } = runs.start('chat', runRequestOf(args), args.timeout_seconds).run;
    carrier.tick();
    await pollFor(Number.POSITIVE_INFINITY, () => runs.get(id).state !== 'running', signal);
    const run = wasCancelled() ? await carrier.cancel(id) : runs.get(id);
    if (run.state === 'running') {
      const reason = `The server is stopping. The run ${id} goes on${run.thread_id ? ` in thread ${run.thread_id}` : ''}.`;
      throw new BridgeError('shutting_down', reason, 'Read its answer later with hyperagent_run_get.');
    }
    if (!signal.aborted) whenReplied(() => events.dropHeld(id));
    if (run.state !== 'completed') throw new BridgeError('turn_failed', `Run ${id}. ${summaryOf(run).error}`, '');
    return {
      thread_id: run.thread_id as string,
      run_id: id,
      created_thread: run.created_thread > 0,
      model: run.model,
      model_id: findModel(run.model).modelId,
      ...(run.recovered > 0 && { recovered: true }),
      ...partOf(runs.responseOf(id)),
    };
  },
});

export const chatTools: OwnTool[] = [models, chat];
