import type { ModelInfo } from '@anthropic-ai/sdk/resources/models';
import type { Model as OpenAiModel } from 'openai/resources/models';
import type { JsonObject } from '../base/json.js';
import type { Model, Models } from '../base/models.js';

/** With the fields of both OpenAI's list and Anthropic's, since the two share a path. */
export function wireModel({ alias, name, contextTokens, outputTokens }: Model): OpenAiModel & ModelInfo & JsonObject {
  return {
    id: alias,
    object: 'model',
    created: 0,
    owned_by: 'hyperagent',
    name,
    context_length: contextTokens,
    max_output_tokens: outputTokens,
    type: 'model',
    display_name: name,
    created_at: new Date(0).toISOString(),
    max_input_tokens: contextTokens,
    max_tokens: outputTokens,
    capabilities: null,
    lifecycle: 'active',
    line: null,
    deprecated_at: null,
    retires_at: null,
  };
}

export function wireModels(models: Models): object {
  return {
    object: 'list',
    data: models.map(wireModel),
    has_more: false,
    first_id: models[0].alias,
    last_id: models.at(-1)?.alias,
  };
}
