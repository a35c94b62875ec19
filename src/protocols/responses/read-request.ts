import { BridgeError } from '../../base/errors.js';
import { isObject, type JsonObject } from '../../base/json.js';
import { type Effort, nearestEffort } from '../../base/models.js';
import { readFileData, readImage } from '../../conversation/attachments.js';
import { type Conversation, type Message, type Part, textsOf } from '../../conversation/conversation.js';
import { History } from '../history.js';
import { chooseTools, parseAt } from '../wire.js';
import type { ResponseMemory, StoredResponse } from './memory.js';
import { ITEM_SCHEMAS, requestSchema, type WirePart } from './request-schema.js';
import { ToolNames } from './tools.js';

export interface ResponsesRequest {
  model: string;
  effort: Effort | undefined;
  conversation: Conversation;
  isStreamed: boolean;
  names: ToolNames;
  /** The request's own fields that a response repeats. */
  echo: JsonObject;
  /** Undefined if the client wants nothing stored. */
  toStore: Omit<StoredResponse, 'output'> | undefined;
}

export function readRequest(body: unknown, memory: ResponseMemory): ResponsesRequest {
  const request = parseAt([], requestSchema, body);
  const previous = request.previous_response_id || undefined;
  const given: JsonObject[] =
    typeof request.input === 'string' ? [{ role: 'user', content: request.input }] : (request.input ?? []);
  const input = withReferencesResolved(given, memory);
  const past = previous ? memory.itemsThrough(previous) : [];
  const items = [...past, ...input];
  const added = items.flatMap((item, at) =>
    item.type === 'additional_tools' ? parseAt(['input', at], ITEM_SCHEMAS.additional_tools, item).tools : [],
  );
  const names = new ToolNames([...(request.tools ?? []), ...added]);
  const { tool_choice: wanted } = request;
  const choice =
    isObject(wanted) && typeof wanted.name === 'string'
      ? { ...wanted, name: names.flatName(wanted as { name: string }) }
      : wanted;
  const parallelCalls = request.parallel_tool_calls ?? true;
  return {
    model: request.model,
    effort: nearestEffort(request.reasoning?.effort),
    conversation: {
      messages: readItems(request.instructions, items, past.length, names),
      ...chooseTools(names.tools, choice),
      parallelCalls,
      stopSequences: [],
      format: request.text?.format ?? undefined,
    },
    isStreamed: request.stream ?? false,
    names,
    echo: {
      previous_response_id: previous ?? null,
      parallel_tool_calls: parallelCalls,
      tool_choice: wanted ?? 'auto',
      store: request.store ?? true,
    },
    toStore: request.store === false ? undefined : { previous, input },
  };
}

/** Each item counts once, or a small request could stand for one of any size. */
function withReferencesResolved(items: JsonObject[], memory: ResponseMemory): JsonObject[] {
  const seen = new Set<unknown>();
  return items.map((item) => {
    if (typeOf(item) !== 'item_reference') return item;
    if (seen.has(item.id))
      throw new BridgeError('bad_request', 'input: one item is referred to twice.', 'Name each item once.');
    seen.add(item.id);
    return memory.item(String(item.id));
  });
}

/** A message and a reference may leave out their type. */
function typeOf({ type, role, id }: JsonObject): unknown {
  return type ?? (role === undefined && id !== undefined ? 'item_reference' : 'message');
}

function readItems(
  instructions: string | null | undefined,
  items: JsonObject[],
  fromMemory: number,
  names: ToolNames,
): Message[] {
  const history = new History();
  if (instructions) history.say('system', [instructions]);
  for (const [at, item] of items.entries()) {
    const [type, place] = [typeOf(item), ['input', at - fromMemory]];
    if (type === 'message') {
      const { role, content } = parseAt(place, ITEM_SCHEMAS.message, item);
      if (role === 'assistant') history.reply(textsOf(readParts(content)).join(''), [], true);
      else history.say(role === 'user' ? 'user' : 'system', readParts(content));
    } else if (type === 'function_call' || type === 'custom_tool_call') {
      const call = parseAt<{ call_id?: string | null; name: string; arguments?: string | null; input?: string }>(
        place,
        ITEM_SCHEMAS[type],
        item,
      );
      const json = call.input === undefined ? (call.arguments ?? '') : JSON.stringify({ input: call.input });
      history.reply('', [{ wireId: call.call_id, name: names.flatName(call), arguments: json }], true);
    } else if (type === 'function_call_output' || type === 'custom_tool_call_output') {
      const { call_id, output } = parseAt(place, ITEM_SCHEMAS.output, item);
      history.result(call_id, readParts(output ?? ''));
    }
  }
  return history.finish();
}

function readParts(content: string | WirePart[]): Part[] {
  if (typeof content === 'string') return [content];
  return content.map((part) => {
    if (part.type === 'refusal') return part.refusal;
    if (part.type === 'input_image') return readImage(part.image_url ?? part.file_id ?? '');
    if (part.type !== 'input_file') return part.text;
    return part.file_data
      ? readFileData(part.file_data, part.filename)
      : { kind: 'file', link: part.file_url ?? part.file_id ?? '' };
  });
}
