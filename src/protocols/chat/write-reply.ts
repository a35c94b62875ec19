import { newId } from '../../base/ids.js';
import { MODELS, type Model } from '../../base/models.js';
import type { AnswerEvent, TokenCounts, ToolCall } from '../../conversation/conversation.js';
import type { ChatRequest } from './read-request.js';

const now = (): number => Math.floor(Date.now() / 1000);

function wireCall({ name, arguments: args }: ToolCall): object {
  return { id: newId('call_'), type: 'function', function: { name, arguments: args } };
}

function wireUsage({ input, output }: TokenCounts): object {
  return { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
}

function finishReason(calls: ToolCall[]): string {
  return calls.length ? 'tool_calls' : 'stop';
}

export function wireModel(model: Model): object {
  return { id: model.alias, object: 'model', created: 0, owned_by: 'hyperagent', name: model.name };
}

export function wireModels(): object {
  return { object: 'list', data: MODELS.map(wireModel) };
}

export async function wholeCompletion({ model }: ChatRequest, answer: AsyncIterable<AnswerEvent[]>): Promise<object> {
  const said = { text: '', reasoning: '' };
  let end = { calls: [] as ToolCall[], tokens: { input: 0, output: 0 } };
  for await (const events of answer) {
    for (const event of events) {
      if (event.type === 'done') end = event;
      else if (event.type !== 'taken') said[event.type] += event.text;
    }
  }
  const message = {
    role: 'assistant',
    content: said.text || (end.calls.length ? null : ''),
    refusal: null,
    ...(said.reasoning && { reasoning_content: said.reasoning }),
    ...(end.calls.length && { tool_calls: end.calls.map(wireCall) }),
  };
  const choices = [{ index: 0, message, logprobs: null, finish_reason: finishReason(end.calls) }];
  const head = { id: newId('chatcmpl-'), object: 'chat.completion', created: now(), model: model.alias };
  return { ...head, choices, usage: wireUsage(end.tokens) };
}

/** Gives a function that turns a batch of events into SSE text, to go out in one write. */
export function chunkEncoder({ model, usageChunk }: ChatRequest): (events: AnswerEvent[]) => string {
  const head = JSON.stringify({
    id: newId('chatcmpl-'),
    object: 'chat.completion.chunk',
    created: now(),
    model: model.alias,
  });
  const frame = (rest: object): string => `data: ${head.slice(0, -1)},${JSON.stringify(rest).slice(1)}\n\n`;
  const chunk = (delta: object, finish: string | null = null, usage?: object): string =>
    frame({ choices: [{ index: 0, delta, finish_reason: finish }], usage });

  const encode = (event: AnswerEvent): string => {
    if (event.type === 'taken') return chunk({ role: 'assistant', content: '' });
    if (event.type !== 'done') return chunk({ [event.type === 'text' ? 'content' : 'reasoning_content']: event.text });
    const calls = event.calls.map((call, index) => chunk({ tool_calls: [{ index, ...wireCall(call) }] })).join('');
    const usage = wireUsage(event.tokens);
    const finish = finishReason(event.calls);
    const last = usageChunk ? chunk({}, finish) + frame({ choices: [], usage }) : chunk({}, finish, usage);
    return `${calls}${last}data: [DONE]\n\n`;
  };
  return (events) => events.map(encode).join('');
}
