import type {
  ResponseError,
  ResponseOutputItem,
  ResponseOutputText,
  ResponseStreamEvent,
} from 'openai/resources/responses/responses';
import type { BridgeError } from '../../base/errors.js';
import type { Caller } from '../../clients/habits.js';
import type { AnswerEnd, AnswerEvent, ToolCall } from '../../conversation/conversation.js';
import { messageFor } from '../errors.js';
import { namedFrame, type StreamWriter, unixTime } from '../protocol.js';
import { citationsIn } from '../search.js';
import { freeformInput } from '../tools.js';
import type { ResponsesRequest } from './read-request.js';
import { beginResponse, usageOf, type WireResponse } from './response.js';
import type { StoredResponses } from './stored-responses.js';

/** The SDK's events, before they are numbered. */
type Frame<Event = ResponseStreamEvent> = Event extends { response: unknown; type: infer Type }
  ? { type: Type; response: WireResponse }
  : Omit<Event, 'sequence_number'>;

interface Place {
  item_id: string;
  output_index: number;
}

/** An item that grows word by word. */
interface Growing {
  prefix: string;
  /** With no text, the item as it starts. */
  item(id: string, text?: string, cites?: boolean): ResponseOutputItem;
  begin(place: Place): Frame;
  delta(place: Place, delta: string): Frame;
  end(place: Place, text: string, cites: boolean): Frame[];
}

function outputText(text: string, cites = false): ResponseOutputText {
  return { type: 'output_text', text, annotations: cites ? citationsIn(text) : [], logprobs: [] };
}

const GROWING: Record<'text' | 'reasoning', Growing> = {
  text: {
    prefix: 'msg',
    item: (id, text, cites) => ({
      id,
      type: 'message',
      role: 'assistant',
      status: text === undefined ? 'in_progress' : 'completed',
      content: text === undefined ? [] : [outputText(text, cites)],
    }),
    begin: (place) => ({ type: 'response.content_part.added', ...place, content_index: 0, part: outputText('') }),
    delta: (place, delta) => ({ type: 'response.output_text.delta', ...place, content_index: 0, delta, logprobs: [] }),
    end: (place, text, cites) => [
      { type: 'response.output_text.done', ...place, content_index: 0, text, logprobs: [] },
      { type: 'response.content_part.done', ...place, content_index: 0, part: outputText(text, cites) },
    ],
  },
  reasoning: {
    prefix: 'rs',
    item: (id, text) => ({
      id,
      type: 'reasoning',
      summary: text === undefined ? [] : [{ type: 'summary_text', text }],
    }),
    begin: (place) => ({
      type: 'response.reasoning_summary_part.added',
      ...place,
      summary_index: 0,
      part: { type: 'summary_text', text: '' },
    }),
    delta: (place, delta) => ({ type: 'response.reasoning_summary_text.delta', ...place, summary_index: 0, delta }),
    end: (place, text) => [
      { type: 'response.reasoning_summary_text.done', ...place, summary_index: 0, text },
      {
        type: 'response.reasoning_summary_part.done',
        ...place,
        summary_index: 0,
        part: { type: 'summary_text', text },
      },
    ],
  },
};

/** Builds one response from an answer's events, and returns the frames that tell a client of each step. */
export class ResponseWriter implements StreamWriter {
  /** It gets its output only at the end. */
  response: WireResponse;
  readonly #output: ResponseOutputItem[] = [];
  #open: { kind: Growing; place: Place; text: string } | undefined;
  #sequence = 0;

  constructor(
    private readonly request: ResponsesRequest,
    private readonly id: string,
    private readonly caller: Caller,
    private readonly stored: StoredResponses,
  ) {
    this.response = beginResponse(id, request.echo);
  }

  write(event: AnswerEvent): string {
    return this.#start() + this.#encode(this.add(event));
  }

  /** A comment does not reset Codex's clock. */
  keepAlive(): string {
    return this.#start() + this.#encode([{ type: 'response.in_progress', response: this.response }]);
  }

  /** Codex compacts on the first of these codes, stops on the second, and sends the request again after any other. */
  fail(failure: BridgeError): string {
    const code = failure.code === 'context_length_exceeded' ? failure.code : 'invalid_prompt';
    const error = { code, message: messageFor(failure, this.caller) } as ResponseError;
    const response: WireResponse = { ...this.response, status: 'failed', output: this.#output, error };
    return this.#start() + this.#encode([{ type: 'response.failed', response }]);
  }

  add(event: AnswerEvent): Frame[] {
    if (event.type === 'start') return [];
    if (event.type === 'done')
      return [...this.#endItem(), ...event.calls.flatMap((call) => this.#addCall(call)), this.#complete(event)];
    if (event.type === 'search') return [...this.#endItem(), ...this.#addSearch(event.query)];
    const kind = GROWING[event.type];
    const frames = this.#open?.kind === kind ? [] : this.#endItem();
    if (!this.#open) {
      const place = this.#nextPlace(kind.prefix);
      this.#open = { kind, place, text: '' };
      frames.push(this.#itemAdded(kind.item(place.item_id)), kind.begin(place));
    }
    this.#open.text += event.text;
    return [...frames, kind.delta(this.#open.place, event.text)];
  }

  #start(): string {
    if (this.#sequence) return '';
    const { response } = this;
    return this.#encode([
      { type: 'response.created', response },
      { type: 'response.in_progress', response },
    ]);
  }

  #encode(frames: Frame[]): string {
    return frames.map((frame) => namedFrame(Object.assign(frame, { sequence_number: this.#sequence++ }))).join('');
  }

  #nextPlace(prefix: string): Place {
    return { item_id: `${prefix}_${this.id}_${this.#output.length}`, output_index: this.#output.length };
  }

  #endItem(): Frame[] {
    if (!this.#open) return [];
    const { kind, place, text } = this.#open;
    this.#open = undefined;
    const cites = this.#output.some(({ type }) => type === 'web_search_call');
    return [...kind.end(place, text, cites), this.#itemDone(kind.item(place.item_id, text, cites))];
  }

  #itemAdded(item: ResponseOutputItem): Frame {
    return { type: 'response.output_item.added', output_index: this.#output.length, item };
  }

  #itemDone(item: ResponseOutputItem): Frame {
    return { type: 'response.output_item.done', output_index: this.#output.push(item) - 1, item };
  }

  #addSearch(query: string): Frame[] {
    const place = this.#nextPlace('ws');
    const item = { type: 'web_search_call', id: place.item_id, action: { type: 'search', query } } as const;
    const stages = (['in_progress', 'searching', 'completed'] as const).map(
      (stage): Frame => ({ type: `response.web_search_call.${stage}`, ...place }),
    );
    return [
      this.#itemAdded({ ...item, status: 'in_progress' }),
      ...stages,
      this.#itemDone({ ...item, status: 'completed' }),
    ];
  }

  #addCall(call: ToolCall): Frame[] {
    const { tool, namespace, isFreeform } = this.request.tools.declared(call.name);
    const place = this.#nextPlace(isFreeform ? 'ctc' : 'fc');
    const common = { id: place.item_id, call_id: `call_${call.id}`, name: tool.name, namespace };
    const begun = { ...common, status: 'in_progress' as const };
    const done = { ...common, status: 'completed' as const };
    if (isFreeform) {
      const input = freeformInput(call);
      return [
        this.#itemAdded({ type: 'custom_tool_call', ...begun, input: '' }),
        { type: 'response.custom_tool_call_input.delta', ...place, delta: input },
        { type: 'response.custom_tool_call_input.done', ...place, input },
        this.#itemDone({ type: 'custom_tool_call', ...done, input }),
      ];
    }
    return [
      this.#itemAdded({ type: 'function_call', ...begun, arguments: '' }),
      { type: 'response.function_call_arguments.delta', ...place, delta: call.arguments },
      { type: 'response.function_call_arguments.done', ...place, name: tool.name, arguments: call.arguments },
      this.#itemDone({ type: 'function_call', ...done, arguments: call.arguments }),
    ];
  }

  #complete({ tokens }: AnswerEnd): Frame {
    const end = {
      status: 'completed' as const,
      completed_at: unixTime(),
      output: this.#output,
      usage: usageOf(tokens),
    };
    this.response = { ...this.response, ...end };
    if (this.request.toStore) this.stored.keep(this.request.toStore, this.response);
    return { type: 'response.completed', response: this.response };
  }
}
