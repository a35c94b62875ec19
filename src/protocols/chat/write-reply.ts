import type { ChatCompletion, ChatCompletionChunk, ChatCompletionMessageToolCall } from 'openai/resources/chat';
import type { CompletionUsage } from 'openai/resources/completions';
import type { Caller } from '../../clients/habits.js';
import type { AnswerEnd, TokenCounts, ToolCall } from '../../conversation/conversation.js';
import { openAiError } from '../errors.js';
import { type StreamWriter, unixTime, type WholeAnswer } from '../protocol.js';
import { citationsIn } from '../search.js';
import { freeformInput } from '../tools.js';
import type { ChatRequest } from './read-request.js';

type Annotation = NonNullable<ChatCompletion.Choice['message']['annotations']>[number];
type Choice = ChatCompletionChunk.Choice;
/** OpenAI has no field for reasoning here. This is the one that other providers and their clients use. */
type Delta = Omit<Choice['delta'], 'tool_calls'> & {
  reasoning_content?: string;
  annotations?: Annotation[];
  tool_calls?: (ChatCompletionMessageToolCall & { index: number })[];
};

function wireCall({ freeformTools }: ChatRequest, call: ToolCall): ChatCompletionMessageToolCall {
  const id = `call_${call.id}`;
  const { name } = call;
  return freeformTools.has(name)
    ? { id, type: 'custom', custom: { name, input: freeformInput(call) } }
    : { id, type: 'function', function: { name, arguments: call.arguments } };
}

/** The protocol has no field for a query, so it goes in the reasoning. */
function searchLine(query: string): string {
  return `[Searched the web for ${JSON.stringify(query)}.]\n`;
}

function annotationsOf(text: string): Annotation[] {
  return citationsIn(text).map(({ type, ...url_citation }) => ({ type, url_citation }));
}

function wireUsage({ input, output, cacheRead, cacheWrite }: TokenCounts): CompletionUsage {
  const cache = { cached_tokens: cacheRead, cache_write_tokens: cacheWrite };
  return {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    ...(cacheRead !== undefined && { prompt_tokens_details: cache }),
  };
}

function finishReason({ calls }: AnswerEnd): 'tool_calls' | 'stop' {
  return calls.length ? 'tool_calls' : 'stop';
}

export function wholeCompletion(request: ChatRequest, id: string, answer: WholeAnswer): ChatCompletion {
  const { text, searches, calls, tokens } = answer;
  const reasoning = searches.map(searchLine).join('') + answer.reasoning;
  const message: ChatCompletion.Choice['message'] = {
    role: 'assistant',
    content: text || (calls.length ? null : ''),
    refusal: null,
    ...(reasoning && { reasoning_content: reasoning }),
    ...(searches.length && { annotations: annotationsOf(text) }),
    ...(calls.length && { tool_calls: calls.map((call) => wireCall(request, call)) }),
  };
  return {
    id: `chatcmpl-${id}`,
    object: 'chat.completion',
    created: unixTime(),
    model: request.model,
    choices: [{ index: 0, message, logprobs: null, finish_reason: finishReason(answer) }],
    usage: wireUsage(tokens),
  };
}

export function chunkWriter(request: ChatRequest, id: string, caller: Caller): StreamWriter {
  const head = JSON.stringify({
    id: `chatcmpl-${id}`,
    object: 'chat.completion.chunk',
    created: unixTime(),
    model: request.model,
  } satisfies Omit<ChatCompletionChunk, 'choices'>);
  const frame = (choices: (Omit<Choice, 'delta'> & { delta: Delta })[], usage?: CompletionUsage): string =>
    `data: ${head.slice(0, -1)},${JSON.stringify({ choices, usage }).slice(1)}\n\n`;
  const chunk = (delta: Delta, finish: Choice['finish_reason'] = null, usage?: CompletionUsage): string =>
    frame([{ index: 0, delta, finish_reason: finish }], usage);
  let text = '';
  let hasSearched = false;
  return {
    write(event) {
      hasSearched ||= event.type === 'search';
      if (event.type === 'text' && request.conversation.search) text += event.text;
      if (event.type === 'search') return chunk({ reasoning_content: searchLine(event.query) });
      if (event.type === 'start') return chunk({ role: 'assistant', content: '' });
      if (event.type === 'text') return chunk({ content: event.text });
      if (event.type === 'reasoning') return chunk({ reasoning_content: event.text });
      const calls = event.calls.map((call, index) => chunk({ tool_calls: [{ index, ...wireCall(request, call) }] }));
      const usage = wireUsage(event.tokens);
      const finish = finishReason(event);
      const last = request.usageChunk ? chunk({}, finish) + frame([], usage) : chunk({}, finish, usage);
      const sources = hasSearched ? chunk({ annotations: annotationsOf(text) }) : '';
      return `${sources}${calls.join('')}${last}data: [DONE]\n\n`;
    },
    keepAlive: () => ': waiting\n\n',
    // OpenCode 2 sends the request again after an error frame of any type that it doesn't know.
    fail: (error) =>
      `data: ${JSON.stringify({ error: { ...openAiError(error, caller), type: 'invalid_request_error' } })}\n\n`,
  };
}
