import { createHash, type Hash } from 'node:crypto';
import { digestOf } from '../base/ids.js';
import { canonicalJson, parseJson } from '../base/json.js';
import type { ModelAtEffort } from '../base/models.js';
import type { Conversation, Message, Part, Reply } from './conversation.js';

/** A thread's history ends with its own reply. Few replies lie between that one and a later request. */
const REPLIES_TRIED = 8;
const BATCH_CHARS = 8192;

export interface Prefix {
  messageCount: number;
  fingerprint: string;
  /** A digest of the reminders in these messages, which the fingerprint leaves out. Empty if there are none. */
  reminders: string;
}

/** Hashes of what a history means, not of how a client spelled it. */
export class Fingerprints {
  /** The starts of the history that a thread may have seen, longest first. */
  readonly prefixes: Prefix[] = [];
  readonly #hash: Hash = createHash('sha256');
  readonly #byId: boolean;
  /** What a request asks of this one reply, and a thread need not have seen. */
  readonly #demands: string;
  #reminders = '';

  constructor({ alias, effort }: ModelAtEffort, conversation: Conversation) {
    const { tools, messages, choice, parallelCalls, stopSequences, format } = conversation;
    this.#byId = conversation.knowsCallsById ?? false;
    this.#demands = canonicalJson([choice, parallelCalls, stopSequences, format]);
    const byName = tools.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    const ends: number[] = [];
    for (let count = messages.length - 1; count > 0 && ends.length < REPLIES_TRIED; count--) {
      if (messages[count - 1]?.role === 'assistant') ends.push(count);
    }
    // A call into the hash costs more than a short message does, so text is gathered first.
    let unhashed = field('setup', canonicalJson([effort === 'max' ? alias : `${alias}:${effort}`, byName]));
    for (const [at, message] of messages.entries()) {
      unhashed += meaningOf(message, this.#byId);
      if ('reminders' in message) this.#reminders = digestOf(JSON.stringify([this.#reminders, at, message.reminders]));
      const isEnd = ends.includes(at + 1);
      if (!isEnd && unhashed.length < BATCH_CHARS) continue;
      this.#hash.update(unhashed);
      unhashed = '';
      if (isEnd) this.prefixes.unshift({ messageCount: at + 1, ...this.#with('') });
    }
    this.#hash.update(unhashed);
  }

  /** The whole history, with our reply as the client gets it. */
  after(reply: Reply): Omit<Prefix, 'messageCount'> {
    return this.#with(meaningOf(reply, this.#byId));
  }

  /** All that the request means, streamed or not. */
  ofRequest(sessionId: string): string {
    return this.#with(field('request', JSON.stringify([this.#demands, this.#reminders, sessionId]))).fingerprint;
  }

  #with(more: string): Omit<Prefix, 'messageCount'> {
    return { fingerprint: this.#hash.copy().update(more).digest('base64url'), reminders: this.#reminders };
  }
}

function meaningOf(message: Message, byId: boolean): string {
  if (message.role === 'assistant') {
    let meaning = field('assistant', message.text.trim());
    for (const { id, name, arguments: json } of message.calls) {
      // Parsing rounds a long number, so its digits count by themselves.
      meaning +=
        byId && id
          ? field('our call', id)
          : field('call', canonicalJson([name, parseJson(json) ?? json, json.match(/\d{16,}/g)?.sort()]));
    }
    return meaning;
  }
  const text = message.parts.map(identityOf).join('\n');
  // Whitespace around a tool's output can be its very meaning.
  let meaning =
    message.role === 'result'
      ? field(`${message.isError ? 'error' : 'result'} ${message.position} ${JSON.stringify(message.name)}`, text)
      : field(message.role, text.trim());
  for (const part of message.parts) if (typeof part !== 'string') meaning += field('image', identityOf(part));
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
