import type {
  Message,
  RawContentBlockDelta,
  RawMessageDeltaEvent,
  RawMessageStreamEvent,
  TextBlock,
  ThinkingBlock,
  ToolUseBlock,
  Usage,
} from '@anthropic-ai/sdk/resources/messages';
import type { BridgeError } from '../../base/errors.js';
import type { Caller } from '../../clients/habits.js';
import type { AnswerEnd, AnswerEvent, TokenCounts, ToolCall } from '../../conversation/conversation.js';
import { namedFrame, type StreamWriter, type WholeAnswer } from '../protocol.js';
import { CALL_PREFIX, type MessagesRequest } from './read-request.js';
import { errorBody } from './write-error.js';

type BlockKind = 'text' | 'thinking';

const frame: (event: RawMessageStreamEvent) => string = namedFrame;

function blockOf(kind: BlockKind, text: string): TextBlock | ThinkingBlock {
  return kind === 'text' ? { type: kind, text, citations: null } : { type: kind, thinking: text, signature: '' };
}

function toolUseOf({ id, name }: ToolCall, input?: object): ToolUseBlock {
  return { type: 'tool_use', id: CALL_PREFIX + id, name, caller: { type: 'direct' }, input };
}

/** Anthropic's `input_tokens` leaves out what the cache read and wrote. */
function usageOf({ input, output, cacheRead = 0, cacheWrite = 0 }: TokenCounts): Usage {
  return {
    input_tokens: input - cacheRead - cacheWrite,
    cache_read_input_tokens: cacheRead,
    cache_creation_input_tokens: cacheWrite,
    output_tokens: output,
    cache_creation: null,
    inference_geo: null,
    output_tokens_details: null,
    server_tool_use: null,
    service_tier: null,
    speed: null,
  };
}

function stopOf({ calls, stoppedBy }: AnswerEnd): RawMessageDeltaEvent.Delta {
  const endOfText = stoppedBy ? 'stop_sequence' : 'end_turn';
  return {
    stop_reason: calls.length ? 'tool_use' : endOfText,
    stop_sequence: stoppedBy ?? null,
    stop_details: null,
    container: null,
  };
}

function messageOf({ model }: MessagesRequest, id: string): Message {
  return {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model,
    content: [],
    stop_reason: null,
    stop_sequence: null,
    stop_details: null,
    container: null,
    diagnostics: null,
    usage: usageOf({ input: 0, output: 0 }),
  };
}

export function wholeMessage(request: MessagesRequest, id: string, answer: WholeAnswer): string {
  const prose = [
    ...(answer.reasoning && request.showsThinking ? [blockOf('thinking', answer.reasoning)] : []),
    ...(answer.text || !answer.calls.length ? [blockOf('text', answer.text)] : []),
    ...(answer.warnings && !request.showsThinking ? [blockOf('thinking', answer.warnings)] : []),
  ];
  // Arguments go in as they were written, since parsing would round a long number.
  const withMember = (object: object, key: string, json: string): string =>
    `${JSON.stringify(object).slice(0, -1)},"${key}":${json}}`;
  const uses = answer.calls.map((call) => withMember(toolUseOf(call), 'input', call.arguments));
  const message = { ...messageOf(request, id), content: undefined, ...stopOf(answer), usage: usageOf(answer.tokens) };
  return withMember(message, 'content', `[${[...prose.map((block) => JSON.stringify(block)), ...uses].join()}]`);
}

export class MessageWriter implements StreamWriter {
  #hasStarted = false;
  /** The place of the block that is open, or of the next one. */
  #index = 0;
  #open: BlockKind | undefined;
  /** With no thinking asked for, they wait until the text is over. */
  #warnings = '';

  constructor(
    private readonly request: MessagesRequest,
    private readonly id: string,
    private readonly caller: Caller,
  ) {}

  write(event: AnswerEvent): string {
    const start = this.#start();
    if (event.type === 'start') return start;
    if (event.type === 'done') return start + this.#end(event);
    if (event.type === 'text') return start + this.#delta('text', event.text);
    if (this.request.showsThinking) return start + this.#delta('thinking', event.text);
    if (event.isWarning) this.#warnings += event.text;
    return start;
  }

  /** Pings and comments do not reset Claude Code's clock, but an empty delta does. */
  keepAlive(): string {
    return this.#start() + this.#delta(this.#open ?? (this.request.showsThinking ? 'thinking' : 'text'), '');
  }

  /** Claude Code asks again after an error that comes before any block has stopped. */
  fail(error: BridgeError): string {
    const opening = this.#open || this.#index ? '' : this.#start() + this.#delta('text', '');
    return opening + this.#stopBlock() + namedFrame(errorBody(error, this.caller));
  }

  #start(): string {
    if (this.#hasStarted) return '';
    this.#hasStarted = true;
    return frame({ type: 'message_start', message: messageOf(this.request, this.id) });
  }

  #end(end: AnswerEnd): string {
    let frames = (this.#warnings && this.#delta('thinking', this.#warnings)) + this.#stopBlock();
    for (const call of end.calls) {
      const index = this.#index++;
      const delta = { type: 'input_json_delta', partial_json: call.arguments } as const;
      frames += frame({ type: 'content_block_start', index, content_block: toolUseOf(call, {}) });
      frames += frame({ type: 'content_block_delta', index, delta });
      frames += frame({ type: 'content_block_stop', index });
    }
    frames += frame({ type: 'message_delta', delta: stopOf(end), usage: usageOf(end.tokens) });
    return frames + frame({ type: 'message_stop' });
  }

  #delta(kind: BlockKind, text: string): string {
    let frames = '';
    if (this.#open !== kind) {
      frames += this.#stopBlock();
      frames += frame({ type: 'content_block_start', index: this.#index, content_block: blockOf(kind, '') });
      this.#open = kind;
    }
    const delta: RawContentBlockDelta =
      kind === 'text' ? { type: 'text_delta', text } : { type: 'thinking_delta', thinking: text };
    return frames + frame({ type: 'content_block_delta', index: this.#index, delta });
  }

  #stopBlock(): string {
    if (!this.#open) return '';
    this.#open = undefined;
    return frame({ type: 'content_block_stop', index: this.#index++ });
  }
}
