import { BridgeError } from '../../base/errors.js';
import type { JsonObject } from '../../base/json.js';
import { LIMITS } from '../../base/limits.js';

export interface StoredResponse {
  previous: string | undefined;
  input: JsonObject[];
  output: JsonObject[];
}

function gone(field: string, id: string): BridgeError {
  return new BridgeError(
    'bad_request',
    `${field}: ${JSON.stringify(id.slice(0, 80))} is not known here. Responses are kept in memory, so an old one or one from before a restart is gone. Nothing was sent.`,
    'Send the whole history, with store: false.',
  );
}

/** The latest responses, in memory only, for requests that point to them. The least recently used go first. */
export class ResponseMemory {
  readonly #responses = new Map<string, StoredResponse & { chars: number }>();
  #chars = 0;

  keep(id: string, response: StoredResponse): void {
    this.#forget(id);
    const chars = JSON.stringify(response).length;
    if (chars > LIMITS.storedResponseChars) return;
    this.#responses.set(id, { ...response, chars });
    this.#chars += chars;
    for (const oldest of this.#responses.keys()) {
      if (this.#responses.size <= LIMITS.storedResponses && this.#chars <= LIMITS.storedResponseChars) break;
      this.#forget(oldest);
    }
  }

  /** Every item up to the end of that response. */
  itemsThrough(id: string): JsonObject[] {
    const chain: StoredResponse[] = [];
    for (let at: string | undefined = id; at !== undefined; at = chain.at(-1)?.previous) {
      const response = this.#use(at);
      // A replayed response keeps its id, so a client could close the chain into a ring.
      if (!response || chain.push(response) > LIMITS.storedResponses) throw gone('previous_response_id', id);
    }
    return chain.reverse().flatMap(({ input, output }) => [...input, ...output]);
  }

  /** An output item's id holds that of its response. */
  item(id: string): JsonObject {
    const item = this.#use(`resp_${id.split('_')[1]}`)?.output.find((candidate) => candidate.id === id);
    if (item) return item;
    throw gone('item_reference', id);
  }

  #use(id: string): StoredResponse | undefined {
    const response = this.#responses.get(id);
    if (response && this.#responses.delete(id)) this.#responses.set(id, response);
    return response;
  }

  #forget(id: string): void {
    this.#chars -= this.#responses.get(id)?.chars ?? 0;
    this.#responses.delete(id);
  }
}
