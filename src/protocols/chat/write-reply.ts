import type { Caller } from '../../clients/habits.js';
import type { AnswerEnd, TokenCounts, ToolCall } from '../../conversation/conversation.js';
import { openAiError } from '../errors.js';
import { type StreamWriter, unixTime, type WholeAnswer } from '../protocol.js';
import type { ChatRequest } from './read-request.js';

function wireCall({ id, name, arguments: args }: ToolCall): object {
  return { id: `call_${id}`, type: 'function', function: { name, arguments: args } };
}

function wireUsage({ input, output }: TokenCounts): object {
  return { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
}

function finishReason({ calls }: AnswerEnd): string {
  return calls.length ? 'tool_calls' : 'stop';
}

export function wholeCompletion({ model }: ChatRequest, id: string, answer: WholeAnswer): object {
  const { text, reasoning, calls, tokens } = answer;
  const message = {
    role: 'assistant',
    content: text || (calls.length ? null : ''),
    refusal: null,
    ...(reasoning && { reasoning_content: reasoning }),
    ...(calls.length && { tool_calls: calls.map(wireCall) }),
  };
  const choices = [{ index: 0, message, logprobs: null, finish_reason: finishReason(answer) }];
  return {
    id: `chatcmpl-${id}`,
    object: 'chat.completion',
    created: unixTime(),
    model,
    choices,
    usage: wireUsage(tokens),
  };
}

export function chunkWriter({ model, usageChunk }: ChatRequest, id: string, caller: Caller): StreamWriter {
  const head = JSON.stringify({ id: `chatcmpl-${id}`, object: 'chat.completion.chunk', created: unixTime(), model });
  const frame = (rest: object): string => `data: ${head.slice(0, -1)},${JSON.stringify(rest).slice(1)}\n\n`;
  const chunk = (delta: object, finish: string | null = null, usage?: object): string =>
    frame({ choices: [{ index: 0, delta, finish_reason: finish }], usage });
  return {
    write(event) {
      if (event.type === 'start') return chunk({ role: 'assistant', content: '' });
      if (event.type !== 'done')
        return chunk({ [event.type === 'text' ? 'content' : 'reasoning_content']: event.text });
      const calls = event.calls.map((call, index) => chunk({ tool_calls: [{ index, ...wireCall(call) }] })).join('');
      const [usage, finish] = [wireUsage(event.tokens), finishReason(event)];
      const last = usageChunk ? chunk({}, finish) + frame({ choices: [], usage }) : chunk({}, finish, usage);
      return `${calls}${last}data: [DONE]\n\n`;
    },
    keepAlive: () => ': waiting\n\n',
    // OpenCode 2 sends the request again after an error frame of any type that it doesn't know.
    fail: (error) =>
      `data: ${JSON.stringify({ error: { ...openAiError(error, caller), type: 'invalid_request_error' } })}\n\n`,
  };
}
