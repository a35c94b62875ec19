import { type Effort, nearestEffort } from '../../base/models.js';
import type { Caller } from '../../clients/habits.js';
import { readFileData, readImage } from '../../conversation/attachments.js';
import type { Conversation, Message, Part } from '../../conversation/conversation.js';
import { History, type WireCall } from '../history.js';
import { readBlock, readCall, readResult } from '../messages/read-blocks.js';
import { readSearch, searchAmong } from '../search.js';
import { chooseTools, freeformArguments, readTool } from '../tools.js';
import { assistantText, parseAt } from '../wire.js';
import { messageSchema, requestSchema, type WirePart } from './request-schema.js';

export interface ChatRequest {
  model: string;
  effort: Effort | undefined;
  conversation: Conversation;
  isStreamed: boolean;
  usageChunk: boolean;
  freeformTools: Set<string>;
}

export function readRequest(body: unknown, caller: Caller): ChatRequest {
  const request = parseAt([], requestSchema, body);
  const { web_search_options: options } = request;
  const declared = (request.tools ?? []).flatMap((tool, at) => readTool(tool, ['tools', at]) ?? []);
  return {
    model: request.model,
    effort: caller.client?.sendsEffortUnasked ? undefined : nearestEffort(request.reasoning_effort),
    conversation: {
      messages: readMessages([request.system ?? []].flat(), request.messages, caller),
      ...chooseTools(
        declared.map(({ tool }) => tool),
        request.tool_choice,
        options ? readSearch(options, ['web_search_options']) : searchAmong(request.tools ?? []),
      ),
      parallelCalls: request.parallel_tool_calls ?? true,
      stopSequences: [request.stop ?? []].flat().filter(Boolean),
      format: request.response_format ?? undefined,
    },
    isStreamed: request.stream ?? false,
    usageChunk: request.stream_options?.include_usage ?? false,
    freeformTools: new Set(declared.filter(({ isFreeform }) => isFreeform).map(({ tool }) => tool.name)),
  };
}

function readMessages(system: string[], wire: unknown[], caller: Caller): Message[] {
  const history = new History(caller);
  if (system.some(Boolean)) history.say('system', system);
  for (const [at, given] of wire.entries()) {
    const message = parseAt(['messages', at], messageSchema, given);
    const parts: Part[] = typeof message.content === 'string' ? [message.content] : [];
    const uses: WireCall[] = [];
    let hasResults = false;
    for (const [index, part] of Array.isArray(message.content) ? message.content.entries() : []) {
      const place = ['messages', at, 'content', index];
      hasResults ||= part.type === 'tool_result';
      if (part.type === 'tool_use' && message.role === 'assistant') uses.push(readCall(part, place));
      else if (part.type === 'tool_result') readResult(part, place, history);
      else parts.push(...[readPart(part, place)].flat());
    }
    if (hasResults && !parts.length && !uses.length) continue;
    if (message.role === 'tool') history.result(message.tool_call_id, parts);
    else if (message.role !== 'assistant')
      history.say(message.role === 'user' ? 'user' : 'system', parts, message.name);
    else {
      const calls = (message.tool_calls ?? []).map((call) =>
        'function' in call
          ? { wireId: call.id, name: call.function.name, arguments: call.function.arguments ?? '' }
          : { wireId: call.id, name: call.custom.name, arguments: freeformArguments(call.custom.input) },
      );
      history.reply(
        assistantText(parts, ['messages', at]) || (message.refusal ?? ''),
        [...uses, ...calls],
        false,
        message.name,
      );
    }
  }
  return history.finish();
}

function readPart(part: WirePart, place: PropertyKey[]): Part | Part[] {
  if (part.type === 'text') return part.text;
  if (part.type === 'refusal') return part.refusal;
  if (part.type === 'image_url')
    return readImage(typeof part.image_url === 'string' ? part.image_url : part.image_url.url);
  if (part.type === 'reasoning') return [];
  if (part.type !== 'file') return readBlock(part, place);
  const { file_data, file_id, filename } = part.file;
  return file_data && !/^https?:/.test(file_data)
    ? readFileData(file_data, filename)
    : { kind: 'file', link: file_data ?? file_id ?? '' };
}
