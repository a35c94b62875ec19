import type { BridgeError } from '../../base/errors.js';
import type { JsonObject } from '../../base/json.js';
import type { Caller } from '../../clients/habits.js';
import type { AnswerEnd, AnswerEvent, ToolCall } from '../../conversation/conversation.js';
import { messageFor } from '../errors.js';
import { namedFrame, type StreamWriter, unixTime } from '../protocol.js';
import type { ResponseMemory } from './memory.js';
import type { ResponsesRequest } from './read-request.js';

type Frame = { type: string } & JsonObject;

/** How the two kinds of item that grow word by word are written. */
const GROWING = {
  text: {
    prefix: 'msg',
    item: (parts: object[], status: string): JsonObject => ({
      type: 'message',
      status,
      role: 'assistant',
      content: parts,
    }),
    part: (text: string): object => ({ type: 'output_text', text, annotations: [], logprobs: [] }),
    partEvent: 'response.content_part',
    textEvent: 'response.output_text',
    place: { content_index: 0 },
    extra: { logprobs: [] },
  },
  reasoning: {
    prefix: 'rs',
    item: (parts: object[]): JsonObject => ({ type: 'reasoning', summary: parts }),
    part: (text: string): object => ({ type: 'summary_text', text }),
    partEvent: 'response.reasoning_summary_part',
    textEvent: 'response.reasoning_summary_text',
    place: { summary_index: 0 },
    extra: {},
  },
};

/** Builds one response from an answer's events, and gives the frames that tell a client of each step. */
export class ResponseWriter implements StreamWriter {
  /** Set at the end. */
  whole: JsonObject | undefined;
  readonly #output: JsonObject[] = [];
  readonly #createdAt = unixTime();
  #growing: { kind: keyof typeof GROWING; id: string; text: string } | undefined;
  #sequence = 0;

  constructor(
    private readonly request: ResponsesRequest,
    private readonly id: string,
    private readonly caller: Caller,
    private readonly memory: ResponseMemory,
  ) {}

  write(event: AnswerEvent): string {
    return this.#encode(this.add(event));
  }

  /** A comment does not reset Codex's clock. */
  keepAlive(): string {
    return this.#encode([{ type: 'response.in_progress', response: this.#response('in_progress') }]);
  }

  /** Codex sends the request again after any other code. */
  fail(error: BridgeError): string {
    const code = error.code === 'context_length_exceeded' ? error.code : 'invalid_prompt';
    const failure = { code, message: messageFor(error, this.caller) };
    return this.#encode([{ type: 'response.failed', response: { ...this.#response('failed'), error: failure } }]);
  }

  add(event: AnswerEvent): Frame[] {
    if (event.type === 'start') return [];
    if (event.type === 'done')
      return [...this.#endItem(), ...event.calls.flatMap((call) => this.#addCall(call)), this.#complete(event)];
    const opening = this.#growing?.kind === event.type ? [] : [...this.#endItem(), ...this.#beginItem(event.type)];
    if (this.#growing) this.#growing.text += event.text;
    const { textEvent, extra } = GROWING[event.type];
    return [...opening, { type: `${textEvent}.delta`, ...this.#place(), delta: event.text, ...extra }];
  }

  #encode(frames: Frame[]): string {
    const start = this.#sequence
      ? []
      : ['created', 'in_progress'].map((step) => ({
          type: `response.${step}`,
          response: this.#response('in_progress'),
        }));
    return [...start, ...frames].map((frame) => namedFrame({ ...frame, sequence_number: this.#sequence++ })).join('');
  }

  #response(status: string): JsonObject {
    const { model, echo } = this.request;
    const head = { id: `resp_${this.id}`, object: 'response', created_at: this.#createdAt, status, model };
    return {
      ...head,
      error: null,
      incomplete_details: null,
      output: status === 'in_progress' ? [] : this.#output,
      usage: null,
      tools: [],
      ...echo,
    };
  }

  #place(): JsonObject {
    const growing = this.#growing;
    return { item_id: growing?.id, output_index: this.#output.length, ...(growing && GROWING[growing.kind].place) };
  }

  #nextId(prefix: string): string {
    return `${prefix}_${this.id}_${this.#output.length}`;
  }

  #beginItem(kind: keyof typeof GROWING): Frame[] {
    const { prefix, item, part, partEvent } = GROWING[kind];
    const id = this.#nextId(prefix);
    this.#growing = { kind, id, text: '' };
    return [
      {
        type: 'response.output_item.added',
        output_index: this.#output.length,
        item: { id, ...item([], 'in_progress') },
      },
      { type: `${partEvent}.added`, ...this.#place(), part: part('') },
    ];
  }

  #endItem(): Frame[] {
    if (!this.#growing) return [];
    const [{ kind, id, text }, place] = [this.#growing, this.#place()];
    const { item, part, partEvent, textEvent, extra } = GROWING[kind];
    this.#growing = undefined;
    return [
      { type: `${textEvent}.done`, ...place, text, ...extra },
      { type: `${partEvent}.done`, ...place, part: part(text) },
      this.#itemDone({ id, ...item([part(text)], 'completed') }),
    ];
  }

  #itemDone(item: JsonObject): Frame {
    return { type: 'response.output_item.done', output_index: this.#output.push(item) - 1, item };
  }

  #addCall(call: ToolCall): Frame[] {
    const { name, namespace, isFreeform } = this.request.names.wireTool(call.name);
    const [type, field, prefix] = isFreeform
      ? ['custom_tool_call', 'input', 'ctc']
      : ['function_call', 'arguments', 'fc'];
    const value: string = isFreeform ? JSON.parse(call.arguments).input : call.arguments;
    const item = { id: this.#nextId(prefix), type, call_id: `call_${call.id}`, name, ...(namespace && { namespace }) };
    const place = { item_id: item.id, output_index: this.#output.length };
    return [
      {
        type: 'response.output_item.added',
        output_index: place.output_index,
        item: { ...item, [field]: '', status: 'in_progress' },
      },
      { type: `response.${type}_${field}.delta`, ...place, delta: value },
      { type: `response.${type}_${field}.done`, ...place, name, [field]: value },
      this.#itemDone({ ...item, [field]: value, status: 'completed' }),
    ];
  }

  #complete({ tokens: { input, output } }: AnswerEnd): Frame {
    const details = { input_tokens_details: { cached_tokens: 0 }, output_tokens_details: { reasoning_tokens: 0 } };
    this.whole = {
      ...this.#response('completed'),
      usage: { input_tokens: input, output_tokens: output, total_tokens: input + output, ...details },
    };
    const { toStore } = this.request;
    if (toStore) this.memory.keep(`resp_${this.id}`, { ...toStore, output: this.#output });
    return { type: 'response.completed', response: this.whole };
  }
}
