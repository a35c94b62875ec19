import type {
  Message,
  RawContentBlockDelta,
  RawMessageDeltaEvent,
  RawMessageStreamEvent,
  ServerToolUseBlock,
  TextBlock,
  ThinkingBlock,
  ToolUseBlock,
  Usage,
  WebSearchToolResultBlock,
} from '@anthropic-ai/sdk/resources/messages';
import type { BridgeError } from '../../base/errors.js';
import type { Caller } from '../../clients/habits.js';
import type { AnswerEnd, AnswerEvent, TokenCounts, ToolCall } from '../../conversation/conversation.js';
import { sourcesIn } from '../../conversation/search.js';
import { estimateHistory } from '../../conversation/tokens.js';
import { namedFrame, type StreamWriter, type WholeAnswer } from '../protocol.js';
import { CALL_PREFIX, type MessagesRequest } from './read-request.js';
import { errorBody } from './write-error.js';

type BlockKind = 'text' | 'thinking';

const frame: (event: RawMessageStreamEvent) => string = namedFrame;

/** pydantic-ai sends a thinking block with no signature back as text, which changes the history. */
function signatureFor({ client }: Caller): string {
  return client?.refusesSignature ? '' : btoa('hyperagent-svc');
}

function blockOf(kind: BlockKind, text: string, signature = ''): TextBlock | ThinkingBlock {
  return kind === 'text' ? { type: kind, text, citations: null } : { type: kind, thinking: text, signature };
}

function toolUseOf({ id, name }: ToolCall, input?: object): ToolUseBlock {
  return { type: 'tool_use', id: CALL_PREFIX + id, name, caller: { type: 'direct' }, input };
}

function searchOf(answerId: string, place: number, input: object): ServerToolUseBlock {
  return {
    type: 'server_tool_use',
    id: `srvtoolu_${answerId}${place}`,
    name: 'web_search',
    caller: { type: 'direct' },
    input,
  };
}

/** Its results are the sources that the text after it links. */
function resultOf({ id, caller }: ServerToolUseBlock, text: string): WebSearchToolResultBlock {
  const titles = new Map(sourcesIn(text).map(({ url, title }) => [url, title]));
  const unknown = { type: 'web_search_result', encrypted_content: '', page_age: null } as const;
  const content = [...titles].map(([url, title]) => ({ ...unknown, url, title }));
  return { type: 'web_search_tool_result', tool_use_id: id, caller, content };
}

/** Anthropic's `input_tokens` leaves out what the cache read and wrote. */
function usageOf({ input, output, cacheRead = 0, cacheWrite = 0 }: TokenCounts, searches = 0): Usage {
  return {
    input_tokens: input - cacheRead - cacheWrite,
    cache_read_input_tokens: cacheRead,
    cache_creation_input_tokens: cacheWrite,
    output_tokens: output,
    cache_creation: null,
    inference_geo: null,
    output_tokens_details: null,
    server_tool_use: searches ? { web_search_requests: searches, web_fetch_requests: 0 } : null,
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

function messageOf({ model }: MessagesRequest, id: string, usage: Usage): Message {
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
    usage,
  };
}

export function wholeMessage(request: MessagesRequest, id: string, answer: WholeAnswer, caller: Caller): string {
  const signature = signatureFor(caller);
  const searches = answer.searches.flatMap((query, at, all) => {
    const search = searchOf(id, at, { query });
    return [search, resultOf(search, at === all.length - 1 ? answer.text : '')];
  });
  const prose = [
    ...(answer.reasoning && request.showsThinking ? [blockOf('thinking', answer.reasoning, signature)] : []),
    ...searches,
    ...(answer.text || !answer.calls.length ? [blockOf('text', answer.text)] : []),
    ...(answer.warnings && !request.showsThinking ? [blockOf('thinking', answer.warnings, signature)] : []),
  ];
  // Arguments go in as they were written, since parsing would round a long number.
  const withMember = (object: object, key: string, json: string): string =>
    `${JSON.stringify(object).slice(0, -1)},"${key}":${json}}`;
  const uses = answer.calls.map((call) => withMember(toolUseOf(call), 'input', call.arguments));
  const usage = usageOf(answer.tokens, answer.searches.length);
  const message = { ...messageOf(request, id, usage), content: undefined, ...stopOf(answer) };
  return withMember(message, 'content', `[${[...prose.map((block) => JSON.stringify(block)), ...uses].join()}]`);
}

export class MessageWriter implements StreamWriter {
  #hasStarted = false;
  /** The place of the block that is open, or of the next one. */
  #index = 0;
  #open: BlockKind | undefined;
  /** With no thinking asked for, they wait until the text is over. */
  #warnings = '';
  #searches = 0;
  /** A coding client gets a search after the text that it led to, so that text is kept for its links. */
  #saidSoFar = '';
  /** The search whose result is still to come, and the text that waits for it. */
  #search: { block: ServerToolUseBlock; text: string } | undefined;

  constructor(
    private readonly request: MessagesRequest,
    private readonly id: string,
    private readonly caller: Caller,
  ) {}

  write(event: AnswerEvent): string {
    const start = this.#start();
    if (event.type === 'start') return start;
    if (event.type === 'done') return start + this.#end(event);
    if (event.type === 'search') return start + this.#beginSearch(event.query);
    if (event.type === 'text' && this.request.conversation.search) this.#saidSoFar += event.text;
    if (event.type === 'text' && this.#search) this.#search.text += event.text;
    if (event.type === 'text') return this.#search ? start : start + this.#delta('text', event.text);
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
    return opening + this.#endSearch() + this.#stopBlock() + namedFrame(errorBody(error, this.caller));
  }

  #start(): string {
    if (this.#hasStarted) return '';
    this.#hasStarted = true;
    const usage = usageOf({ input: estimateHistory(this.request.conversation), output: 0 });
    return frame({ type: 'message_start', message: messageOf(this.request, this.id, usage) });
  }

  #end(end: AnswerEnd): string {
    let frames =
      this.#endSearch(this.#saidSoFar) +
      (this.#warnings && this.#delta('thinking', this.#warnings)) +
      this.#stopBlock();
    for (const call of end.calls) frames += this.#wholeBlock(toolUseOf(call, {}), call.arguments);
    frames += frame({ type: 'message_delta', delta: stopOf(end), usage: usageOf(end.tokens, this.#searches) });
    return frames + frame({ type: 'message_stop' });
  }

  #beginSearch(query: string): string {
    const frames = this.#endSearch();
    this.#search = { block: searchOf(this.id, this.#searches++, {}), text: '' };
    return frames + this.#wholeBlock(this.#search.block, JSON.stringify({ query }));
  }

  #endSearch(ifNoText = ''): string {
    if (!this.#search) return '';
    const { block, text } = this.#search;
    this.#search = undefined;
    return this.#wholeBlock(resultOf(block, text || ifNoText)) + (text && this.#delta('text', text));
  }

  #wholeBlock(content_block: ToolUseBlock | ServerToolUseBlock | WebSearchToolResultBlock, input?: string): string {
    let frames = this.#stopBlock();
    const index = this.#index++;
    frames += frame({ type: 'content_block_start', index, content_block });
    if (input)
      frames += frame({ type: 'content_block_delta', index, delta: { type: 'input_json_delta', partial_json: input } });
    return frames + frame({ type: 'content_block_stop', index });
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
    const signature = this.#open === 'thinking' ? signatureFor(this.caller) : '';
    const signed =
      signature &&
      frame({ type: 'content_block_delta', index: this.#index, delta: { type: 'signature_delta', signature } });
    this.#open = undefined;
    return signed + frame({ type: 'content_block_stop', index: this.#index++ });
  }
}
