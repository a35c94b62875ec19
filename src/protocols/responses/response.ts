// The Response object. OpenAI's schema and the Open Responses specification require every one of these fields.
import type { Response, ResponseUsage } from 'openai/resources/responses/responses';
import type { TokenCounts } from '../../conversation/conversation.js';
import { unixTime } from '../protocol.js';

/** The SDK makes `output_text` itself, and lacks what only Open Responses has. */
export type WireResponse = Omit<Response, 'output_text' | 'usage'> & {
  usage: ResponseUsage | null;
  max_tool_calls: number | null;
  store: boolean;
  presence_penalty: number;
  frequency_penalty: number;
};

/** The fields of a request that its response repeats. */
export type Echo = Omit<
  WireResponse,
  'id' | 'object' | 'created_at' | 'error' | 'incomplete_details' | 'output' | 'usage'
>;

export function echoOf(request: Partial<Echo>): Echo {
  return {
    model: String(request.model),
    previous_response_id: request.previous_response_id || null,
    instructions: request.instructions ?? null,
    tools: (request.tools ?? []).map((tool) =>
      tool.type === 'function'
        ? {
            ...tool,
            description: tool.description ?? null,
            parameters: tool.parameters ?? null,
            strict: tool.strict ?? null,
          }
        : tool,
    ),
    tool_choice: request.tool_choice ?? 'auto',
    parallel_tool_calls: request.parallel_tool_calls ?? true,
    text: { ...request.text, format: request.text?.format ?? { type: 'text' } },
    reasoning: { effort: request.reasoning?.effort ?? null, summary: request.reasoning?.summary ?? null },
    temperature: request.temperature ?? 1,
    top_p: request.top_p ?? 1,
    presence_penalty: request.presence_penalty ?? 0,
    frequency_penalty: request.frequency_penalty ?? 0,
    max_output_tokens: request.max_output_tokens ?? null,
    max_tool_calls: request.max_tool_calls ?? null,
    store: request.store ?? true,
    metadata: request.metadata ?? {},
    safety_identifier: request.safety_identifier ?? null,
    prompt_cache_key: request.prompt_cache_key ?? null,
  };
}

export function beginResponse(answerId: string, echo: Echo): WireResponse {
  return {
    id: `resp_${answerId}`,
    object: 'response',
    created_at: unixTime(),
    completed_at: null,
    status: 'in_progress',
    error: null,
    incomplete_details: null,
    output: [],
    usage: null,
    background: false,
    service_tier: 'default',
    top_logprobs: 0,
    truncation: 'disabled',
    ...echo,
  };
}

export function usageOf({ input, output, cacheRead = 0, cacheWrite = 0 }: TokenCounts): ResponseUsage {
  const cache = { cached_tokens: cacheRead, cache_write_tokens: cacheWrite };
  return {
    input_tokens: input,
    input_tokens_details: cache,
    output_tokens: output,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: input + output,
  };
}
