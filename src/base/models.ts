import { ourCommand } from './advice.js';
import { BridgeError } from './errors.js';

export const EFFORTS = ['low', 'medium', 'high', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

export interface Model {
  alias: string;
  name: string;
  modelId: string;
  runtimeId: string;
  contextTokens: number;
  outputTokens: number;
  /** For a model that takes a thinking budget beside its effort. */
  thinkingTokens?: Record<Effort, number>;
}

export interface ModelAtEffort extends Model {
  effort: Effort;
}

/** The first is the one that clients start with. */
export type Models = [Model, ...Model[]];

/** What a profile allows until its user adds others. */
export const DEFAULT_MODELS: [Model, Model] = [
  {
    alias: 'fable-5',
    name: 'Fable 5',
    modelId: 'claude-fable-5',
    runtimeId: 'claude-agents-sdk',
    contextTokens: 1_000_000,
    outputTokens: 128_000,
    thinkingTokens: { low: 8192, medium: 16_000, high: 32_000, max: 32_000 },
  },
  {
    alias: 'gpt-5.6-sol',
    name: 'GPT-5.6 Sol',
    modelId: 'openai/gpt-5.6-sol',
    runtimeId: 'langchain-deepagents',
    contextTokens: 950_000,
    outputTokens: 128_000,
  },
];

/** Other providers' levels that Hyperagent lacks. */
const NEAREST_EFFORT = new Map<string, Effort>([
  ['none', 'low'],
  ['minimal', 'low'],
  ['xhigh', 'max'],
  ['ultra', 'max'],
]);

/** Undefined for a word that names no level. */
export function nearestEffort(level: unknown): Effort | undefined {
  return EFFORTS.find((effort) => effort === level) ?? NEAREST_EFFORT.get(String(level));
}

/** Reads a name such as `fable-5` or `fable-5:low`. A suffix outranks `effort`. */
export function findModel(models: Models, name: string, effort: Effort): ModelAtEffort {
  const [alias, suffix = effort, ...rest] = name.slice(0, 80).split(':');
  const model = models.find((candidate) => candidate.alias === alias);
  const chosen = EFFORTS.find((candidate) => candidate === suffix);
  if (model && chosen && !rest.length) return { ...model, effort: chosen };
  throw new BridgeError(
    'unknown_model',
    `There is no model ${JSON.stringify(name.slice(0, 80))}.`,
    `Use ${aliasesOf(models).join(' or ')}, with one of :${EFFORTS.join(', :')} after it to choose the effort. ${ourCommand('models add')} allows others.`,
  );
}

/** What a thread is told of its effort. */
export function effortSettings({ effort, thinkingTokens }: ModelAtEffort): {
  effort: Effort;
  maxThinkingTokens?: number;
} {
  return { effort, ...(thinkingTokens && { maxThinkingTokens: thinkingTokens[effort] }) };
}

/** For a picker that lists only models: each model, and after it each effort as one more, such as `fable-5:low`. */
export function atEachEffort(models: Models): Model[] {
  return models.flatMap((model) => [
    model,
    ...EFFORTS.map((effort) => ({
      ...model,
      alias: `${model.alias}:${effort}`,
      name: `${model.name} (${effort} effort)`,
    })),
  ]);
}

export function aliasesOf(models: Models): string[] {
  return models.map(({ alias }) => alias);
}

/** With or without a suffix, ours or a client's own. */
export function isOurModel(models: Models, name: unknown): boolean {
  return typeof name === 'string' && aliasesOf(models).includes(name.split(/[:[]/, 1).join());
}

/** As `models --json` and the MCP tool show it. */
export function describeModel(
  model: Model,
): Record<'alias' | 'name' | 'model_id' | 'runtime_id', string> & Record<'context_tokens' | 'output_tokens', number> {
  const { alias, name, modelId, runtimeId, contextTokens, outputTokens } = model;
  return {
    alias,
    name,
    model_id: modelId,
    runtime_id: runtimeId,
    context_tokens: contextTokens,
    output_tokens: outputTokens,
  };
}

export const MODEL_ID = /^[\w][\w.:/@[\]-]{0,99}$/;

/**
 * Whether `running` is the model that was asked for. A vendor, a date, a context size such as `[1m]` and the choice of
 * `.` or `-` are only spelling. A minor version is another model, and a `-latest` id may stand for any version.
 */
export function isSameModel(asked: string, running: string): boolean {
  const wanted = bareName(asked);
  const found = bareName(running);
  if (wanted.endsWith('-latest')) return true;
  return found.endsWith('-latest') ? wanted.startsWith(found.slice(0, -'latest'.length)) : found === wanted;
}

function bareName(id: string): string {
  return id
    .toLowerCase()
    .replace(/^.*(?:\/|claude-|openai[.:])/, '')
    .replace(/\[\w+\]$/, '')
    .replace(/-v\d+:\d+$/, '')
    .replace(/[-@]20\d\d-?\d\d-?\d\d$/, '')
    .replace(/[._ ]/g, '-');
}
