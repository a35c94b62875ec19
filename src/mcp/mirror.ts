import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, Tool } from '@modelcontextprotocol/sdk/types.js';
import type { JsonObject } from '../base/json.js';
import { type Log, logFailure } from '../base/log.js';
import { SECOND, within } from '../base/time.js';
import type { CallContext } from './tool.js';

const LIST_WAIT_MS = 1.8 * SECOND;

/** Another server's tools. */
export interface Catalog {
  /** Reads them anew. */
  fetch(): Promise<void>;
  known(): Tool[];
  call(name: string, args: JsonObject, call: CallContext): Promise<CallToolResult>;
}

/** Offers a catalog beside our own tools, under its own names and schemas. */
export class Mirror {
  onChange: (() => void) | undefined;
  #refresh: Promise<void> | undefined;
  #lastListed: Tool[] | undefined;

  constructor(
    readonly catalog: Catalog,
    private readonly log: Log,
  ) {}

  /** Live if the other server answers soon, else the last catalog, so that our own tools are always listed. */
  async list(): Promise<Tool[]> {
    this.#lastListed = undefined;
    await within(LIST_WAIT_MS, this.refresh());
    this.#lastListed = this.catalog.known();
    return this.#lastListed;
  }

  /** Calls `onChange` if the catalog is no longer what the host was last given. */
  refresh(): Promise<void> {
    this.#refresh ??= this.catalog
      .fetch()
      .then(() => {
        if (!this.#lastListed || isDeepStrictEqual(this.#lastListed, this.catalog.known())) return;
        this.#lastListed = this.catalog.known();
        this.onChange?.();
      })
      .catch((error) => logFailure(this.log, 'The catalog could not be read', error))
      .finally(() => {
        this.#refresh = undefined;
      });
    return this.#refresh;
  }
}
