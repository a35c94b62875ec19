import { createHash, type Hash } from 'node:crypto';
import { canonicalJson, parseJson } from '../json.js';
import type { Conversation, Message, Part, Reply } from './conversation.js';

/** A thread's history ends with its own reply. Few replies lie between that one and a later request. */
const REPLIES_TRIED = 8;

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
    addField(this.#hash, 'setup', canonicalJson([model, byName]));
    const replies = messages.flatMap(({ role }, at) => (role === 'assistant' && at + 1 < messages.length ? [at] : []));
    const firstTried = replies.at(-REPLIES_TRIED) ?? 0;
    messages.forEach((message, at) => {
      addMessage(this.#hash, message);
      if (message.role !== 'assistant' || at < firstTried || at + 1 === messages.length) return;
      this.prefixes.unshift({ messageCount: at + 1, fingerprint: this.#hash.copy().digest('base64url') });
    });
  }

  /** The whole history, with our reply as the client gets it. */
  after(reply: Reply): string {
    const hash = this.#hash.copy();
    addMessage(hash, reply);
    return hash.digest('base64url');
  }
}

function addMessage(hash: Hash, message: Message): void {
  if (message.role === 'assistant') {
    const calls = message.calls.map(({ name, arguments: json }) => [name, parseJson(json) ?? json]);
    addField(hash, 'assistant', message.text.trim());
    addField(hash, 'calls', canonicalJson(calls));
    return;
  }
  const isResult = message.role === 'result';
  const kind = isResult ? `result ${message.position} ${JSON.stringify(message.name)}` : message.role;
  const text = message.parts.map(identityOf).join('\n');
  // Whitespace around a tool's output can be its very meaning.
  addField(hash, kind, isResult ? text : text.trim());
  for (const part of message.parts) if (typeof part !== 'string') addField(hash, 'image', identityOf(part));
}

/** An image's file name is made from its content. */
function identityOf(part: Part): string {
  if (typeof part === 'string') return part;
  return 'link' in part ? part.link : part.filename;
}

/** The length keeps one field from running into the next. */
function addField(hash: Hash, kind: string, text: string): void {
  hash.update(`${kind} ${text.length}:`).update(text);
}
