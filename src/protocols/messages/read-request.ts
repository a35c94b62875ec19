import { BridgeError } from '../../base/errors.js';
import type { JsonObject } from '../../base/json.js';
import { type Effort, nearestEffort } from '../../base/models.js';
import type { Caller } from '../../clients/habits.js';
import type { Conversation, Message, Part, Tool } from '../../conversation/conversation.js';
import { History, type WireCall } from '../history.js';
import { searchAmong } from '../search.js';
import { chooseTools, readTool } from '../tools.js';
import { assistantText, hostedRecord, parseAt } from '../wire.js';
import { isHostedRecord, readBlock, readCall, readResult } from './read-blocks.js';
import { BLOCK_SCHEMAS, messageSchema, requestSchema } from './request-schema.js';

export const CALL_PREFIX = 'toolu_';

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
  if (request.thread != null) {
    const reason = 'thread: no conversation is kept under an id here.';
    throw new BridgeError('thread_unsupported', reason, 'Send the whole history; nothing was sent.');
  }
  const given = request.tools ?? [];
  const tools = given.flatMap((tool, at) => readTool(tool, ['tools', at])?.tool ?? []);
  const reader = new MessageReader(new History(caller), tools);
  const system = typeof request.system === 'string' ? [request.system] : (request.system ?? []).map(({ text }) => text);
  if (system.some(Boolean)) reader.history.say('system', system);
  for (const [at, message] of request.messages.entries()) reader.read(message, ['messages', at]);
  return {
    model: request.model,
    effort: reader.effort ?? nearestEffort(request.output_config?.effort),
    maxTokens: request.max_tokens ?? undefined,
    conversation: {
      messages: reader.history.finish(),
      transient: reader.transient.length ? reader.transient : undefined,
      ...chooseTools(reader.offeredTools(), request.tool_choice, searchAmong(given)),
      notices: [...reader.history.notices],
      parallelCalls: Object(request.tool_choice).disable_parallel_tool_use !== true,
      stopSequences: (request.stop_sequences ?? []).filter(Boolean),
      format: request.output_config?.format ?? request.output_format ?? undefined,
      knowsCallsById: true,
      takesPrefill: true,
    },
    isStreamed: request.stream ?? false,
    showsThinking: (request.thinking?.type ?? 'disabled') !== 'disabled',
  };
}

/** Reads the messages in order. Beside the history, they can change the tools and the effort. */
class MessageReader {
  /** System messages that hold until the next user message. */
  transient: Message[] = [];
  effort: Effort | undefined;
  readonly #added = new Map<string, Tool>();
  readonly #removed = new Set<string>();

  constructor(
    readonly history: History,
    private readonly declared: Tool[],
  ) {}

  offeredTools(): Tool[] {
    const tools = [...this.declared.filter(({ name }) => !this.#added.has(name)), ...this.#added.values()];
    return tools.filter(({ name }) => !this.#removed.has(name));
  }

  read(given: unknown, place: PropertyKey[]): void {
    const { role, content, clear_at, output_config } = parseAt(place, messageSchema, given);
    this.effort = nearestEffort(output_config?.effort) ?? this.effort;
    if (role === 'user') this.transient = [];
    const parts: Part[] = typeof content === 'string' ? [content] : [];
    const calls: WireCall[] = [];
    for (const [at, block] of Array.isArray(content) ? content.entries() : []) {
      const blockPlace = [...place, 'content', at];
      if (block.type === 'tool_use' && role === 'assistant') calls.push(readCall(block, blockPlace));
      else if (block.type === 'tool_result') readResult(block, blockPlace, this.history);
      else if (block.type === 'tool_addition' || block.type === 'tool_removal') this.#changeTool(block, blockPlace);
      else if (block.type === 'compaction') parts.push(...this.#readCompaction(block, blockPlace));
      else if (role === 'assistant' && isHostedRecord(block)) this.history.record(hostedRecord(block));
      else parts.push(...readBlock(block, blockPlace));
    }
    if (role === 'assistant') this.history.reply(assistantText(parts, place), calls, true);
    else if (parts.length && clear_at === 'next_user_message') this.transient.push({ role, parts });
    else if (parts.length) this.history.say(role, parts);
  }

  /** A change to an MCP server's tools is passed over, since those are hosted. */
  #changeTool(block: JsonObject, place: PropertyKey[]): void {
    const { type, name, definition } = parseAt(place, BLOCK_SCHEMAS.toolChange, block).tool;
    const added = definition && readTool(definition, [...place, 'tool', 'definition'])?.tool;
    if (added) this.#added.set(added.name, added);
    const changed = type === 'tool_reference' ? name : added?.name;
    if (changed && block.type === 'tool_removal') this.#removed.add(changed);
    else if (changed) this.#removed.delete(changed);
  }

  #readCompaction(block: JsonObject, place: PropertyKey[]): Part[] {
    const { content, encrypted_content, tool_changes } = parseAt(place, BLOCK_SCHEMAS.compaction, block);
    for (const [at, change] of (tool_changes ?? []).entries()) this.#changeTool(change, [...place, 'tool_changes', at]);
    if (content) return [`<summary>\n${content}\n</summary>\n`];
    return encrypted_content ? [this.history.lack('compaction')] : [];
  }
}
