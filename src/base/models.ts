import { BridgeError } from './errors.js';

export interface Model {
  alias: string;
  name: string;
  modelId: string;
  runtimeId: string;
  contextTokens: number;
  outputTokens: number;
  settings: { effort: string; maxThinkingTokens?: number };
}

/** The only place that knows Hyperagent's names for its models. */
export const MODELS: readonly Model[] = [
  {
    alias: 'fable-5',
    name: 'Fable 5',
    modelId: 'claude-fable-5',
    runtimeId: 'claude-agents-sdk',
    contextTokens: 1_000_000,
    outputTokens: 128_000,
    settings: { effort: 'max', maxThinkingTokens: 32_000 },
  },
  {
    alias: 'gpt-5.6-sol',
    name: 'GPT-5.6 Sol',
    modelId: 'openai/gpt-5.6-sol',
    runtimeId: 'langchain-deepagents',
    contextTokens: 950_000,
    outputTokens: 128_000,
    settings: { effort: 'max' },
  },
];

export const MODEL_ALIASES: readonly string[] = MODELS.map((model) => model.alias);

export function findModel(alias: string): Model {
  const model = MODELS.find((candidate) => candidate.alias === alias);
  if (model) return model;
  throw new BridgeError(
    'unknown_model',
    `There is no model ${JSON.stringify(alias.slice(0, 80))}.`,
    `Use ${MODEL_ALIASES.join(' or ')}.`,
  );
}
