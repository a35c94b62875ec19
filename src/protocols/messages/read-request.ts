import type { JsonObject } from '../../base/json.js';
import { type Effort, nearestEffort } from '../../base/models.js';
import { claudeCode } from '../../clients/claude-code.js';
import type { Caller } from '../../clients/habits.js';
import { readBase64 } from '../../conversation/attachments.js';
import { type Conversation, type Part, textsOf } from '../../conversation/conversation.js';
import { History, type WireCall } from '../history.js';
import { badRequest, chooseTools, parseAt, toolOf } from '../wire.js';
import { BLOCK_SCHEMAS, messageSchema, requestSchema } from './request-schema.js';

export const CALL_PREFIX = 'toolu_';
const OUR_CALL = new RegExp(`^${CALL_PREFIX}([\\da-f]{24})$`);

export interface MessagesRequest {
  model: string;
  effort: Effort | undefined;
  maxTokens: number | undefined;
  conversation: Conversation;
  isStreamed: boolean;
  /** A program that has not asked for thinking expects its text in the first block. */
  showsThinking: boolean;
}

export function readRequest(body: unknown, caller: Caller): MessagesRequest {
  const request = parseAt([], requestSchema, body);
  const history = new History();
  const system = typeof request.system === 'string' ? [request.system] : (request.system ?? []).map(({ text }) => text);
  if (system.some(Boolean)) history.say('system', system);
  for (const [at, message] of request.messages.entries()) readMessage(message, ['messages', at], history);

  // A tool with a type of its own is Anthropic's, and comes with no schema.
  const given = request.tools ?? [];
  const tools = given.flatMap(({ type, name, description, input_schema }) =>
    name && (!type || type === 'custom') ? toolOf({ name, description, parameters: input_schema }) : [],
  );
  // Claude Code's WebSearch would pass off the model's guesses as search results.
  if (given.length && !tools.length && caller.client === claudeCode)
    throw badRequest("The request needs a hosted tool, which can't run here");
  return {
    model: request.model,
    effort: nearestEffort(request.output_config?.effort),
    maxTokens: request.max_tokens ?? undefined,
    conversation: {
      messages: history.finish(),
      ...chooseTools(tools, request.tool_choice),
      parallelCalls: Object(request.tool_choice).disable_parallel_tool_use !== true,
      stopSequences: (request.stop_sequences ?? []).filter(Boolean),
      format: request.output_config?.format ?? request.output_format ?? undefined,
      knowsCallsById: true,
    },
    isStreamed: request.stream ?? false,
    showsThinking: (request.thinking?.type ?? 'disabled') !== 'disabled',
  };
}

function readMessage(given: unknown, place: PropertyKey[], history: History): void {
  const { role, content } = parseAt(place, messageSchema, given);
  const parts: Part[] = typeof content === 'string' ? [content] : [];
  const calls: WireCall[] = [];
  for (const [at, block] of typeof content === 'string' ? [] : content.entries()) {
    const blockPlace = [...place, 'content', at];
    if (block.type === 'tool_use') {
      const { id, name, input } = parseAt(blockPlace, BLOCK_SCHEMAS.tool_use, block);
      calls.push({ wireId: id, id: OUR_CALL.exec(id ?? '')?.[1], name, arguments: JSON.stringify(input ?? {}) });
    } else if (block.type === 'tool_result') {
      const { tool_use_id, content: output, is_error } = parseAt(blockPlace, BLOCK_SCHEMAS.tool_result, block);
      const outputParts =
        typeof output === 'string'
          ? [output]
          : (output ?? []).flatMap((inner, n) => readBlock(inner, [...blockPlace, 'content', n]));
      history.result(tool_use_id, outputParts, is_error ?? false);
    } else parts.push(...readBlock(block, blockPlace));
  }
  if (role === 'assistant') history.reply(textsOf(parts).join(''), calls, true);
  else if (parts.length) history.say(role, parts);
}

function readBlock(block: JsonObject, place: PropertyKey[]): Part[] {
  if (block.type === 'text') return [parseAt(place, BLOCK_SCHEMAS.text, block).text];
  if (block.type === 'tool_reference') return [`[The tool ${JSON.stringify(block.tool_name)} is loaded.]`];
  if (block.type === 'search_result') {
    const { source, title, content } = parseAt(place, BLOCK_SCHEMAS.search_result, block);
    return [asDocument(`${title} (${source})`, content.map(({ text }) => text).join('\n'))];
  }
  if (block.type !== 'image' && block.type !== 'document') {
    if (typeof block.type === 'string') return [];
    throw badRequest(`${place.join('.')} has no type`);
  }
  const { source, title } = parseAt(place, BLOCK_SCHEMAS.file, block);
  if ('data' in source)
    return [
      source.type === 'text' ? asDocument(title, source.data) : readBase64(source.media_type, source.data, title),
    ];
  if (source.type !== 'content')
    return [{ kind: block.type === 'image' ? 'image' : 'file', link: source.url ?? source.file_id ?? '' }];
  return [
    asDocument(
      title,
      typeof source.content === 'string' ? source.content : source.content.map(({ text }) => text).join('\n'),
    ),
  ];
}

/** A document that comes as plain text goes in the message, set off from the user's words. */
function asDocument(title: string | null | undefined, text: string): string {
  return `<document${title ? ` title=${JSON.stringify(title.replace(/[<>]/g, ''))}` : ''}>\n${text}\n</document>`;
}
