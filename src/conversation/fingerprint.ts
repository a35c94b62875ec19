import { createHash, type Hash } from 'node:crypto';
import { canonicalJson, parseJson } from '../base/json.js';
import type { Conversation, Message, Part, Reply } from './conversation.js';

/** A thread's history ends with its own reply. Few replies lie between that one and a later request. */
const REPLIES_TRIED = 8;
const BATCH_CHARS = 8192;

export interface Prefix {
  messageCount: number;
  fingerprint: string;
}

/** Hashes of what a history means, not of how a client spelled it. */
export class Fingerprints {
  /** The starts of the history that a thread may have seen, longest first. */
  readonly prefixes: Prefix[] = [];
  readonly #hash: Hash = createHash('sha256');

  constructor(model: string, { tools, messages }: Conversation) {
    const byName = tools.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    const ends: number[] = [];
    for (let count = messages.length - 1; count > 0 && ends.length < REPLIES_TRIED; count--) {
      if (messages[count - 1]?.role === 'assistant') ends.push(count);
    }
    // A call into the hash costs more than a short message does, so text is gathered first.
    let unhashed = field('setup', canonicalJson([model, byName]));
    for (const [at, message] of messages.entries()) {
      unhashed += meaningOf(message);
      const isEnd = ends.includes(at + 1);
      if (!isEnd && unhashed.length < BATCH_CHARS) continue;
      this.#hash.update(unhashed);
      unhashed = '';
      if (isEnd) this.prefixes.unshift({ messageCount: at + 1, fingerprint: this.#hash.copy().digest('base64url') });
    }
    this.#hash.update(unhashed);
  }

  /** The whole history, with our reply as the client gets it. */
  after(reply: Reply): string {
    return this.#hash.copy().update(meaningOf(reply)).digest('base64url');
  }
}

function meaningOf(message: Message): string {
  if (message.role === 'assistant') {
    let meaning = field('assistant', message.text.trim());
    for (const { name, arguments: json } of message.calls) {
      // Parsing rounds a long number, so its digits count by themselves.
      meaning += field('call', canonicalJson([name, parseJson(json) ?? json, json.match(/\d{16,}/g)?.sort()]));
    }
    return meaning;
  }
  const text = message.parts.map(identityOf).join('\n');
  // Whitespace around a tool's output can be its very meaning.
  let meaning =
    message.role === 'result'
      ? field(`result ${message.position} ${JSON.stringify(message.name)}`, text)
      : field(message.role, text.trim());
  for (const part of message.parts) if (typeof part !== 'string') meaning += field('image', identityOf(part));
  return meaning;
}

/** An image's file name is made from its content. */
function identityOf(part: Part): string {
  if (typeof part === 'string') return part;
  return 'link' in part ? part.link : part.filename;
}

/** The length keeps one field from running into the next. */
function field(kind: string, text: string): string {
  return `${kind} ${text.length}:${text}`;
}
