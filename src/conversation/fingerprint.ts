import { createHash, type Hash } from 'node:crypto';
import { digestOf } from '../base/ids.js';
import { canonicalJson, parseJson } from '../base/json.js';
import { type Conversation, leadingSystem, type Message, type Part, type Reply } from './conversation.js';
import { stepMarkOf } from './steps.js';

/** A conversation's thread has seen all but its last few replies. One that gets only asides may be far behind. */
const REPLIES_TRIED = 8;
const BATCH_CHARS = 8192;

export interface Prefix {
  messageCount: number;
  fingerprint: string;
  /** A digest of the reminders in these messages, which the fingerprint leaves out. Empty if there are none. */
  reminders: string;
}

/**
 * Hashes of what a conversation means, not of how a client spelled it. The system prompt and each tool are hashed apart
 * from the history, so that a thread can tell which of them has changed.
 */
export class Fingerprints {
  /** The history up to each of its latest replies, longest first. While it has few replies, the last is empty. */
  readonly prefixes: Prefix[] = [];
  readonly system: string;
  readonly tools: Record<string, string>;
  /** The digest of all of the history's reminders. */
  reminders = '';
  readonly #hash: Hash = createHash('sha256');

  constructor(
    readonly conversation: Conversation,
    repliesTried: number = REPLIES_TRIED,
  ) {
    const { tools, messages } = conversation;
    const system = leadingSystem(messages);
    this.system = digestOf(system.map((message) => this.meaningOf(message)).join(''));
    this.tools = Object.fromEntries(tools.map((tool) => [tool.name, shortDigest(canonicalJson(tool))]));
    const ends = replyEnds(messages, repliesTried);
    if (ends.size < repliesTried) this.#addPrefix(system.length);
    // A call into the hash costs more than a short message does, so text is gathered first.
    let unhashed = '';
    for (let at = system.length; at < messages.length; at++) {
      const message = messages[at] as Message;
      unhashed += this.meaningOf(message);
      if ('reminders' in message) this.reminders = digestOf(JSON.stringify([this.reminders, at, message.reminders]));
      const isEnd = ends.has(at + 1);
      if (!isEnd && unhashed.length < BATCH_CHARS) continue;
      this.#hash.update(unhashed);
      unhashed = '';
      if (isEnd) this.#addPrefix(at + 1);
    }
    this.#hash.update(unhashed);
    this.prefixes.reverse();
  }

  prefixOf(fingerprint: string | null): Prefix | undefined {
    return this.prefixes.find((prefix) => prefix.fingerprint === fingerprint);
  }

  meaningOf(message: Message): string {
    return meaningOf(message, this.conversation.knowsCallsById ?? false);
  }

  /** The whole history, with our reply as the client gets it. */
  after(reply: Reply): string {
    return this.#with(this.meaningOf(reply));
  }

  /** All that the request means, streamed or not. `context` is what the conversation doesn't hold, such as the model. */
  ofRequest(context: unknown[]): string {
    const { choice, parallelCalls, stopSequences, format, prefill, transient, search, mustSearch } = this.conversation;
    const demands: unknown[] = [
      choice,
      parallelCalls,
      stopSequences,
      format,
      prefill,
      transient?.map((m) => this.meaningOf(m)),
    ];
    if (search) demands.push(search, mustSearch);
    return this.#with(field('request', canonicalJson([context, this.system, this.tools, this.reminders, demands])));
  }

  #addPrefix(messageCount: number): void {
    this.prefixes.push({ messageCount, fingerprint: this.#with(''), reminders: this.reminders });
  }

  #with(more: string): string {
    return this.#hash.copy().update(more).digest('base64url');
  }
}

/** The fingerprint of a history with no message in it. */
export const EMPTY_HISTORY: string = digestOf('');

/** The number of messages up to each of the latest replies. */
function replyEnds(messages: Message[], most: number): Set<number> {
  const ends = new Set<number>();
  for (let count = messages.length; count > 0 && ends.size < most; count--) {
    if (messages[count - 1]?.role === 'assistant') ends.add(count);
  }
  return ends;
}

/** 96 bits, for the many digests that a thread's row holds. */
export function shortDigest(text: string): string {
  return digestOf(text).slice(0, 16);
}

function meaningOf(message: Message, byId: boolean): string {
  if (message.role === 'assistant') {
    let meaning = field('assistant', message.text.trim());
    // A reply in steps is the same reply however many of them the client has had.
    const steps = stepMarkOf(message.calls[0]);
    if (steps) return meaning + field('our steps', steps.key);
    for (const { id, name, arguments: json } of message.calls) {
      // Parsing rounds a long number, so its digits count by themselves.
      meaning +=
        byId && id
          ? field('our call', id)
          : field('call', canonicalJson([name, parseJson(json) ?? json, json.match(/\d{16,}/g)?.sort()]));
    }
    return meaning;
  }
  const { parts } = message;
  const text = parts.length === 1 ? identityOf(parts[0] as Part) : parts.map(identityOf).join('\n');
  // Whitespace around a tool's output can be its very meaning.
  let meaning =
    message.role === 'result'
      ? field(`${message.isError ? 'error' : 'result'} ${message.position} ${JSON.stringify(message.name)}`, text)
      : field(message.role, text.trim()) + (message.speaker ? field('speaker', message.speaker) : '');
  for (const part of parts) if (typeof part !== 'string') meaning += field('image', identityOf(part));
  return meaning;
}

/** A file's name is made from its content. */
function identityOf(part: Part): string {
  if (typeof part === 'string') return part;
  return 'link' in part ? part.link : part.filename;
}

/** The length keeps one field from running into the next. */
function field(kind: string, text: string): string {
  return `${kind} ${text.length}:${text}`;
}
