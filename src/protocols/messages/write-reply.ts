import type { BridgeError } from '../../base/errors.js';
import type { Caller } from '../../clients/habits.js';
import type { AnswerEnd, AnswerEvent, TokenCounts } from '../../conversation/conversation.js';
import { namedFrame, type StreamWriter, type WholeAnswer } from '../protocol.js';
import { CALL_PREFIX, type MessagesRequest } from './read-request.js';
import { errorBody } from './write-error.js';

type BlockKind = 'text' | 'thinking';

function blockOf(kind: BlockKind, text: string): object {
  return kind === 'text' ? { type: kind, text } : { type: kind, thinking: text, signature: '' };
}

function usageOf({ input, output }: TokenCounts): object {
  return { input_tokens: input, output_tokens: output, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
}

function stopOf({ calls, stoppedBy }: AnswerEnd): object {
  return {
    stop_reason: calls.length ? 'tool_use' : stoppedBy ? 'stop_sequence' : 'end_turn',
    stop_sequence: stoppedBy ?? null,
  };
}

function messageOf({ model }: MessagesRequest, id: string): object {
  const usage = usageOf({ input: 0, output: 0 });
  return {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model,
    content: [],
    stop_reason: null,
    stop_sequence: null,
    usage,
  };
}

export function wholeMessage(request: MessagesRequest, id: string, answer: WholeAnswer): string {
  const prose = [
    ...(answer.reasoning && request.showsThinking ? [blockOf('thinking', answer.reasoning)] : []),
    ...(answer.text || !answer.calls.length ? [blockOf('text', answer.text)] : []),
  ];
  // Arguments go in as they were written, since parsing would round a long number.
  const withMember = (object: object, key: string, json: string): string =>
    `${JSON.stringify(object).slice(0, -1)},"${key}":${json}}`;
  const uses = answer.calls.map((call) =>
    withMember({ type: 'tool_use', id: CALL_PREFIX + call.id, name: call.name }, 'input', call.arguments),
  );
  const message = { ...messageOf(request, id), content: undefined, ...stopOf(answer), usage: usageOf(answer.tokens) };
  return withMember(message, 'content', `[${[...prose.map((block) => JSON.stringify(block)), ...uses].join()}]`);
}

export class MessageWriter implements StreamWriter {
  #hasStarted = false;
  /** The place of the block that is open, or of the next one. */
  #index = 0;
  #open: BlockKind | undefined;

  constructor(
    private readonly request: MessagesRequest,
    private readonly id: string,
    private readonly caller: Caller,
  ) {}

  write(event: AnswerEvent): string {
    if (event.type === 'start' || (event.type === 'reasoning' && !this.request.showsThinking)) return this.#start();
    if (event.type !== 'done')
      return this.#start() + this.#delta(event.type === 'text' ? 'text' : 'thinking', event.text);
    let frames = this.#start() + this.#stopBlock();
    for (const { id, name, arguments: json } of event.calls) {
      const index = this.#index++;
      frames +=
        namedFrame({
          type: 'content_block_start',
          index,
          content_block: { type: 'tool_use', id: CALL_PREFIX + id, name, input: {} },
        }) +
        namedFrame({ type: 'content_block_delta', index, delta: { type: 'input_json_delta', partial_json: json } }) +
        namedFrame({ type: 'content_block_stop', index });
    }
    return (
      frames +
      namedFrame({ type: 'message_delta', delta: stopOf(event), usage: usageOf(event.tokens) }) +
      namedFrame({ type: 'message_stop' })
    );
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
    return namedFrame({ type: 'message_start', message: messageOf(this.request, this.id) });
  }

  #delta(kind: BlockKind, text: string): string {
    const opening =
      this.#open === kind
        ? ''
        : this.#stopBlock() +
          namedFrame({ type: 'content_block_start', index: this.#index, content_block: blockOf(kind, '') });
    this.#open = kind;
    return (
      opening +
      namedFrame({ type: 'content_block_delta', index: this.#index, delta: { type: `${kind}_delta`, [kind]: text } })
    );
  }

  #stopBlock(): string {
    if (!this.#open) return '';
    this.#open = undefined;
    return namedFrame({ type: 'content_block_stop', index: this.#index++ });
  }
}
