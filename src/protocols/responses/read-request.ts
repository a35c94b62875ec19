import { BridgeError } from '../../base/errors.js';
import { exactJson } from '../../base/exact-json.js';
import { isObject, type JsonObject } from '../../base/json.js';
import { type Effort, nearestEffort } from '../../base/models.js';
import type { Caller } from '../../clients/habits.js';
import { readFileData, readImage } from '../../conversation/attachments.js';
import type { Conversation, Part } from '../../conversation/conversation.js';
import { History } from '../history.js';
import { chooseTools, freeformArguments } from '../tools.js';
import { assistantText, hostedRecord, notSupported, parseAt, typeName } from '../wire.js';
import { ITEM_SCHEMAS, requestSchema, type WireCallItem, type WirePart } from './request-schema.js';
import { type Echo, echoOf } from './response.js';
import type { StoredResponses } from './stored-responses.js';
import { type FlatTools, ToolSet } from './tools.js';

const HOSTED_RECORD = /^(?:web_search|file_search|code_interpreter|tool_search|clock|mcp)_/;

export interface ResponsesRequest {
  model: string;
  effort: Effort | undefined;
  conversation: Conversation;
  isStreamed: boolean;
  tools: FlatTools;
  echo: Echo;
  /** The request's own items, or undefined if the client wants nothing stored. */
  toStore: JsonObject[] | undefined;
}

/** An item with the place at which an error finds it. Items from earlier responses have negative numbers. */
type Placed = [item: JsonObject, place: PropertyKey[]];

export function readRequest(body: unknown, stored: StoredResponses, caller: Caller): ResponsesRequest {
  const request = parseAt([], requestSchema, body);
  const given: JsonObject[] =
    typeof request.input === 'string' ? [{ role: 'user', content: request.input }] : (request.input ?? []);
  const input = withReferencesResolved(given, stored);
  const past = request.previous_response_id ? stored.itemsThrough(request.previous_response_id) : [];
  const items = [...past, ...input].map((item, at): Placed => [item, ['input', at - past.length]]);

  const toolSet = new ToolSet();
  toolSet.add(request.tools ?? [], ['tools']);
  let effort = request.reasoning?.effort;
  let format = request.text?.format;
  for (const [item, place] of items) {
    if (item.type === 'additional_tools' || item.type === 'tool_search_output')
      toolSet.add(parseAt(place, ITEM_SCHEMAS.tools, item).tools, [...place, 'tools']);
    if (item.type !== 'configuration_update') continue;
    const { reasoning, text, tools: change } = parseAt(place, ITEM_SCHEMAS.configuration_update, item);
    effort = reasoning?.effort ?? effort;
    if (text && 'format' in text) format = text.format;
    if (change?.replace) toolSet.removeAll();
    for (const key of ['replace', 'add'] as const) toolSet.add(change?.[key] ?? [], [...place, 'tools', key]);
    toolSet.remove(change?.remove ?? [], [...place, 'tools', 'remove']);
  }
  const tools = toolSet.flatten();
  const { tool_choice: wanted } = request;
  const choice = isObject(wanted) && wanted.name ? { ...wanted, name: tools.flatName(wanted) } : wanted;
  const chosen = chooseTools(tools.offered, choice, toolSet.hosted);
  const history = readItems(request.instructions, items, tools, caller);
  return {
    model: request.model,
    effort: nearestEffort(effort),
    conversation: {
      messages: history.finish(),
      ...chosen,
      notices: [...(chosen.notices ?? []), ...history.notices],
      parallelCalls: request.parallel_tool_calls ?? true,
      stopSequences: [],
      format: format ?? undefined,
    },
    isStreamed: request.stream ?? false,
    tools,
    echo: echoOf(body as Partial<Echo>),
    toStore: request.store === false ? undefined : input,
  };
}

/** Each item counts once, or a small request could stand for one of any size. */
function withReferencesResolved(items: JsonObject[], stored: StoredResponses): JsonObject[] {
  const seen = new Set<unknown>();
  return items.map((item) => {
    if (typeOf(item) !== 'item_reference') return item;
    if (seen.has(item.id))
      throw new BridgeError('bad_request', 'input: one item is referred to twice.', 'Name each item once.');
    seen.add(item.id);
    return stored.item(String(item.id));
  });
}

/** A message and a reference may leave out their type. */
function typeOf({ type, role, id }: JsonObject): unknown {
  return type ?? (role === undefined && id !== undefined ? 'item_reference' : 'message');
}

function readItems(
  instructions: string | null | undefined,
  items: Placed[],
  tools: FlatTools,
  caller: Caller,
): History {
  const history = new History(caller);
  if (instructions) history.say('system', [instructions]);
  let lastAnswer: string | undefined;
  for (const [item, place] of items) {
    // The ids of our items name their answer. Two answers in a row, as of two agents, stay two replies.
    const answer = item.role === 'assistant' && item.id ? String(item.id).replace(/_\d+$/, '') : undefined;
    if (answer && lastAnswer && answer !== lastAnswer && !caller.client) history.reply('', []);
    if (answer || item.type !== 'reasoning') lastAnswer = answer;
    readItem(item, place, tools, history);
  }
  return history;
}

function readItem(item: JsonObject, place: PropertyKey[], tools: FlatTools, history: History): void {
  const type = typeOf(item);
  switch (type) {
    case 'message': {
      const { role, content } = parseAt(place, ITEM_SCHEMAS.message, item);
      if (role === 'assistant') history.reply(assistantText(readParts(content, history), place), [], true);
      else history.say(role === 'user' ? 'user' : 'system', readParts(content, history));
      break;
    }
    case 'agent_message': {
      const { author, content } = parseAt(place, ITEM_SCHEMAS.agent_message, item);
      history.say('user', readParts(content, history), author);
      break;
    }
    case 'function_call':
    case 'custom_tool_call': {
      const call = parseAt<WireCallItem>(place, ITEM_SCHEMAS[type], item);
      const json = 'input' in call ? freeformArguments(call.input) : (call.arguments ?? '');
      history.reply('', [{ wireId: call.call_id, name: tools.flatName(call), arguments: json }], true);
      break;
    }
    case 'function_call_output':
    case 'local_shell_call_output':
    case 'custom_tool_call_output': {
      const { call_id, output } = parseAt(place, ITEM_SCHEMAS.output, item);
      history.result(call_id, readParts(output ?? '', history));
      break;
    }
    case 'current_time_reminder':
      history.say('system', [`The time is now ${item.current_time}.`]);
      break;
    // Reasoning is only an echo, and the others have been read for their settings.
    case 'reasoning':
    case 'additional_tools':
    case 'tool_search_output':
    case 'configuration_update':
      break;
    case 'compaction':
    case 'compaction_summary':
      history.say('user', [`<system-reminder>${history.lack('compaction')}</system-reminder>`]);
      break;
    case 'image_generation_call':
      history.record(`${hostedRecord({ ...item, result: undefined })}\n${history.lack('picture')}`);
      break;
    case 'local_shell_call': {
      const { call_id, action } = parseAt(place, ITEM_SCHEMAS.local_shell_call, item);
      history.reply('', [{ wireId: call_id, name: 'shell', arguments: exactJson(action) }], true);
      break;
    }
    default:
      if (!HOSTED_RECORD.test(String(type))) throw notSupported(place, `an item of ${typeName(type)}`);
      history.record(hostedRecord(item));
  }
}

function readParts(content: string | WirePart[], history: History): Part[] {
  if (typeof content === 'string') return [content];
  return content.map((part) => {
    if (part.type === 'refusal') return part.refusal;
    // Codex puts plain text here when its provider is not OpenAI. OpenAI's own is a Fernet token.
    if (part.type === 'encrypted_content')
      return part.encrypted_content.startsWith('gAAAAA') ? history.lack('message') : part.encrypted_content;
    if (part.type === 'input_image') return readImage(part.image_url ?? part.file_id ?? '');
    if (part.type !== 'input_file') return part.text;
    return part.file_data
      ? readFileData(part.file_data, part.filename)
      : { kind: 'file', link: part.file_url ?? part.file_id ?? '' };
  });
}
