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

/** The only place that knows Hyperagent's names for its models. */
export const MODELS: readonly [Model, Model] = [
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

export const MODEL_ALIASES: readonly string[] = MODELS.map((model) => model.alias);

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
export function findModel(name: string, effort: Effort): ModelAtEffort {
  const [alias, suffix = effort, ...rest] = name.slice(0, 80).split(':');
  const model = MODELS.find((candidate) => candidate.alias === alias);
  const chosen = EFFORTS.find((candidate) => candidate === suffix);
  if (model && chosen && !rest.length) return { ...model, effort: chosen };
  throw new BridgeError(
    'unknown_model',
    `There is no model ${JSON.stringify(name.slice(0, 80))}.`,
    `Use ${MODEL_ALIASES.join(' or ')}, with one of :${EFFORTS.join(', :')} after it if you want to choose the effort.`,
  );
}

/** What a thread is told of its effort. */
export function effortSettings({ effort, thinkingTokens }: ModelAtEffort): {
  effort: Effort;
  maxThinkingTokens?: number;
} {
  return { effort, ...(thinkingTokens && { maxThinkingTokens: thinkingTokens[effort] }) };
}

/** With or without a suffix, ours or a client's own. */
export function isOurModel(name: unknown): boolean {
  return typeof name === 'string' && MODEL_ALIASES.includes(name.replace(/[:[].*/, ''));
}

export const MODEL_ID = /^[\w][\w.:/@[\]-]{0,99}$/;

/**
 * Whether `running` is the model that was asked for. A vendor, a date, a context size such as `[1m]` and the choice of
 * `.` or `-` are only spelling. A minor version is another model, and a `-latest` id may stand for any version.
 */
export function isSameModel(asked: string, running: string): boolean {
  const [wanted, found] = [bareName(asked), bareName(running)];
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
