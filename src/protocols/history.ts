import { measureJson } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import type { Caller } from '../clients/habits.js';
import {
  filesOf,
  type Message,
  type Part,
  type Reply,
  type ToolCall,
  type ToolResult,
} from '../conversation/conversation.js';
import { partsInJson } from './json-parts.js';
import { badRequest } from './wire.js';

/** One of our ids, after a protocol's prefix. */
const OUR_CALL = /^(?:call|toolu)_([\da-fs][\da-f]{23})$/;

const LACKS = {
  compaction: 'a compaction that only its own provider can read, so what was said before it may be missing',
  picture: 'a picture that another provider drew, which is missing',
  message: 'a message that only OpenAI can read, which is missing',
};

export interface WireCall extends Omit<ToolCall, 'id'> {
  /** The id in the client's spelling, which it may have left out or used twice. */
  wireId: string | null | undefined;
}

interface OpenCall extends Pick<ToolResult, 'name' | 'position'> {
  wireId: WireCall['wireId'];
}

/** Builds the neutral history. A result is known by its call's name and position, and put in that order. */
export class History {
  /** For the user. */
  readonly notices = new Set<string>();
  readonly #messages: Message[] = [];
  readonly #namesById = new Map<string, string>();
  /** The calls of the last reply that have no result yet. */
  #unanswered: OpenCall[] = [];
  #results: ToolResult[] = [];

  constructor(private readonly caller: Caller) {}

  say(role: 'system' | 'user', parts: Part[], speaker?: string | null): void {
    this.#endResults();
    this.#messages.push(speaker ? { role, parts, speaker } : { role, parts });
  }

  /** `goesOn` is for a protocol that writes one reply as several items. */
  reply(text: string, calls: WireCall[], goesOn = false, speaker?: string | null): void {
    this.#endResults();
    let reply = this.#messages.at(-1);
    if (!goesOn || reply?.role !== 'assistant') {
      reply = { role: 'assistant', text: '', calls: [], ...(speaker && { speaker }) };
      this.#messages.push(reply);
      this.#unanswered = [];
    }
    reply.text += text;
    for (const { wireId, name, arguments: json } of calls) {
      const excess = json.length > LIMITS.nesting && measureJson(json).excess;
      if (excess) throw badRequest(`The JSON of a call's arguments ${excess}`);
      if (wireId) this.#namesById.set(wireId, name);
      this.#unanswered.push({ wireId, name, position: reply.calls.length });
      reply.calls.push({ name, arguments: json || '{}', id: OUR_CALL.exec(wireId ?? '')?.[1] });
      if (reply.calls.length > LIMITS.listItems) throw badRequest(`A reply has more than ${LIMITS.listItems} calls`);
    }
  }

  /** What a hosted tool did in the reply that is being read. */
  record(text: string): void {
    this.reply('', [], true);
    const reply = this.#messages.at(-1) as Reply;
    reply.records ??= [];
    reply.records.push(text);
  }

  /** Tells the user of something that can't be passed on, and returns the words that stand in its place. */
  lack(what: keyof typeof LACKS): string {
    this.notices.add(`This conversation holds ${LACKS[what]}. The model has been told.`);
    return `[Here stood ${LACKS[what]}.]`;
  }

  /** Calls that share an id, or have none, get their results in order. */
  result(wireId: WireCall['wireId'], parts: Part[], isError = false): void {
    const exact = this.#unanswered.findIndex((call) => !wireId || call.wireId === wireId);
    const at = exact === -1 ? this.#unanswered.findIndex((call) => !call.wireId) : exact;
    const stray = { name: this.#namesById.get(wireId ?? '') ?? 'unknown', position: this.#results.length };
    const [{ name, position } = stray] = at === -1 ? [] : this.#unanswered.splice(at, 1);
    // A coding client's result is a file or a command's output, which has to stay as it is.
    const read = (!this.caller.client && partsInJson(parts)) || parts;
    this.#results.push({
      role: 'result',
      name,
      position,
      parts: read,
      ...(isError && { isError }),
    });
  }

  finish(): Message[] {
    this.#endResults();
    if (!this.#messages.length) throw badRequest('There is no message to answer');
    if (filesOf(this.#messages).length > LIMITS.attachments)
      throw badRequest(`There are more than ${LIMITS.attachments} images and files`);
    return this.#messages;
  }

  #endResults(): void {
    if (!this.#results.length) return;
    for (const result of this.#results.sort((a, b) => a.position - b.position)) this.#messages.push(result);
    this.#results = [];
  }
}
