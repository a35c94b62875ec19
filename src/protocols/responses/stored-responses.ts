import { LRUCache } from 'lru-cache';
import { BridgeError, type ErrorCode } from '../../base/errors.js';
import type { JsonObject } from '../../base/json.js';
import { LIMITS } from '../../base/limits.js';
import type { WireResponse } from './response.js';

interface StoredResponse {
  input: JsonObject[];
  response: WireResponse;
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
    sizeCalculation: (stored) =>
      Math.max(JSON.stringify(stored).length, Math.ceil(LIMITS.storedResponseChars / LIMITS.storedResponses)),
  });

  keep(input: JsonObject[], response: WireResponse): void {
    this.#responses.set(response.id, { input, response });
  }

  get(id: string): WireResponse {
    const stored = this.#responses.get(id);
    if (stored) return stored.response;
    throw gone('not_found', 'response', id);
  }

  delete(id: string): void {
    this.#responses.delete(this.get(id).id);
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
    return chain
      .reverse()
      .flatMap(({ input, response }) => [...input, ...response.output.map((item) => ({ ...item }))]);
  }

  /** An output item's id holds that of its response. */
  item(id: string): JsonObject {
    const item = this.#responses.get(`resp_${id.split('_')[1]}`)?.response.output.find((other) => other.id === id);
    if (item) return { ...item };
    throw gone('bad_request', 'item_reference', id);
  }
}
