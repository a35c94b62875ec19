import { LRUCache } from 'lru-cache';
import { BridgeError, type ErrorCode } from '../../base/errors.js';
import { exactJson } from '../../base/exact-json.js';
import type { JsonObject } from '../../base/json.js';
import { LIMITS } from '../../base/limits.js';
import { shortDigest } from '../../conversation/fingerprint.js';
import type { WireResponse } from './response.js';

/** What an entry takes beside its text. */
const PART_OVERHEAD = 200;
/** A list of digests holds references to strings that the parts already have. */
const DIGEST_CHARS = 8;

/** What requests repeat is held apart, by its digest. A loop that sends its whole history each time stores it once. */
interface StoredResponse {
  response: Omit<WireResponse, 'instructions' | 'tools'>;
  setUp: string;
  input: string[];
}

function gone(code: ErrorCode, field: string, id: string): BridgeError {
  return new BridgeError(
    code,
    `${field}: ${JSON.stringify(id.slice(0, 80))} is not known here. Responses are kept in memory, so an old one or one from before a restart is gone. Nothing was sent.`,
    'Send the whole history, with store: false.',
  );
}

/** The latest responses, in memory only, for requests that point to them. */
export class StoredResponses {
  readonly #responses = new LRUCache<string, StoredResponse>({
    maxSize: LIMITS.storedResponseChars,
    // The least size bounds their number too.
    sizeCalculation: ({ response, input }) =>
      Math.max(
        JSON.stringify(response).length + DIGEST_CHARS * input.length,
        Math.ceil(LIMITS.storedResponseChars / LIMITS.storedResponses),
      ),
  });

  readonly #parts = new LRUCache<string, object>({ maxSize: LIMITS.storedResponseChars });

  keep(input: JsonObject[], { instructions, tools, ...response }: WireResponse): void {
    const share = (part: object): string => {
      const json = exactJson(part);
      const digest = shortDigest(json);
      if (!this.#parts.get(digest)) this.#parts.set(digest, part, { size: json.length + PART_OVERHEAD });
      return digest;
    };
    this.#responses.set(response.id, { response, setUp: share({ instructions, tools }), input: input.map(share) });
  }

  get(id: string): WireResponse {
    const stored = this.#responses.get(id);
    const setUp = stored && this.#parts.get(stored.setUp);
    if (setUp) return { ...stored.response, ...setUp } as WireResponse;
    throw gone('not_found', 'response', id);
  }

  delete(id: string): void {
    if (!this.#responses.delete(id)) throw gone('not_found', 'response', id);
  }

  /** Every item up to the end of that response. */
  itemsThrough(id: string): JsonObject[] {
    const chain: StoredResponse[] = [];
    for (let at: string | null | undefined = id; at; at = chain.at(-1)?.response.previous_response_id) {
      const stored = this.#responses.get(at);
      // A replayed response keeps its id, so a client could close the chain into a ring.
      if (!stored || chain.push(stored) > LIMITS.storedResponses)
        throw gone('previous_response_not_found', 'previous_response_id', id);
    }
    const items = chain
      .reverse()
      .flatMap(({ input, response }) => [...input.map((digest) => this.#parts.get(digest)), ...response.output]);
    if (items.includes(undefined)) throw gone('previous_response_not_found', 'previous_response_id', id);
    return items as JsonObject[];
  }

  /** An output item's id holds that of its response. */
  item(id: string): JsonObject {
    const item = this.#responses.get(`resp_${id.split('_')[1]}`)?.response.output.find((other) => other.id === id);
    if (item) return { ...item };
    throw gone('bad_request', 'item_reference', id);
  }
}
