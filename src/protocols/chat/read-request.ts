import { z } from 'zod';
import { BridgeError } from '../../base/errors.js';
import { nestsTooDeep } from '../../base/json.js';
import { LIMITS } from '../../base/limits.js';
import { findModel, type Model } from '../../base/models.js';
import { readImage } from '../../conversation/attachments.js';
import {
  type Conversation,
  imagesOf,
  type Message,
  type Part,
  type Tool,
  type ToolResult,
} from '../../conversation/conversation.js';
import { messageSchema, requestSchema, type WireMessage, type WirePart, type WireRequest } from './request-schema.js';

export interface ChatRequest {
  model: Model;
  conversation: Conversation;
  stream: boolean;
  usageChunk: boolean;
}

function badRequest(reason: string): BridgeError {
  return new BridgeError('bad_request', `${reason}.`, 'Correct the request; nothing was sent.');
}

function parseAt<T>(place: PropertyKey[], schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [{ path, message }] = parsed.error.issues as [z.core.$ZodIssue];
  throw badRequest(`${z.core.toDotPath([...place, ...path]) || 'The body'}: ${message}`);
}

export function readRequest(body: unknown): ChatRequest {
  const request = parseAt([], requestSchema, body);
  const model = findModel(request.model);
  const messages = readMessages(
    request.messages.map((message, at) => parseAt(['messages', at], messageSchema, message)),
  );
  if (imagesOf(messages).length > LIMITS.images) throw badRequest(`There are more than ${LIMITS.images} images`);
  return {
    model,
    conversation: {
      messages,
      ...readTools(request),
      parallelCalls: request.parallel_tool_calls ?? true,
      stopSequences: [request.stop ?? []].flat().filter(Boolean),
    },
    stream: request.stream ?? false,
    usageChunk: request.stream_options?.include_usage ?? false,
  };
}

function readTools({ tools: given, tool_choice: wanted }: WireRequest): Pick<Conversation, 'tools' | 'choice'> {
  const tools = (given ?? []).map(({ function: { name, description, parameters } }): Tool => {
    return { name, description: description ?? '', parameters: parameters ?? { type: 'object', properties: {} } };
  });
  const names = new Set(tools.map((tool) => tool.name));
  if (names.size < tools.length) throw badRequest('tools: two tools have the same name');
  if (wanted === 'none') return { tools: [], choice: 'auto' };
  if (!wanted || wanted === 'auto') return { tools, choice: 'auto' };
  if (wanted === 'required' ? !tools.length : !names.has(wanted.function.name)) {
    throw badRequest('tool_choice asks for a tool that is not in tools');
  }
  return { tools, choice: wanted === 'required' ? wanted : { name: wanted.function.name } };
}

/** Call ids are the client's spelling. A result is known by its call's name and position, and put in that order. */
function readMessages(wire: WireMessage[]): Message[] {
  const messages: Message[] = [];
  const calls = new Map<string, Pick<ToolResult, 'name' | 'position'>>();
  let results: ToolResult[] = [];
  const endResults = (): void => {
    for (const result of results.sort((a, b) => a.position - b.position)) messages.push(result);
    results = [];
  };
  for (const message of wire) {
    const parts = readParts(message.content ?? []);
    if (message.role === 'tool') {
      const call = calls.get(message.tool_call_id) ?? { name: 'unknown', position: results.length };
      results.push({ role: 'result', ...call, parts });
      continue;
    }
    endResults();
    if (message.role !== 'assistant') {
      messages.push({ role: message.role === 'user' ? 'user' : 'system', parts });
      continue;
    }
    const made = (message.tool_calls ?? []).map(({ id, function: call }, position) => {
      if (nestsTooDeep(call.arguments))
        throw badRequest(`A call's arguments nest deeper than ${LIMITS.nesting} levels`);
      calls.set(id, { name: call.name, position });
      return { name: call.name, arguments: call.arguments || '{}' };
    });
    messages.push({ role: 'assistant', text: parts.filter((part) => typeof part === 'string').join(''), calls: made });
  }
  endResults();
  return messages;
}

function readParts(wire: string | WirePart[]): Part[] {
  if (typeof wire === 'string') return [wire];
  const parts: Part[] = [];
  for (const part of wire) {
    if (part.type === 'text') parts.push(part.text);
    else if (part.type === 'refusal') parts.push(part.refusal);
    else if (part.type === 'image_url') {
      parts.push(readImage(typeof part.image_url === 'string' ? part.image_url : part.image_url.url));
    }
  }
  return parts;
}
