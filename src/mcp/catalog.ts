import { isDeepStrictEqual } from 'node:util';
import { type CallToolResult, type Tool, ToolSchema } from '@modelcontextprotocol/sdk/types.js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import type { JsonObject } from '../base/json.js';
import { logFailure } from '../base/log.js';
import { redact } from '../base/secrets.js';
import { MINUTE, SECOND, within } from '../base/time.js';
import type { Bridge } from '../bridge.js';
import { isServerError } from '../hyperagent/official/official-client.js';
import { errorResult } from './tool.js';

const LIST_WAIT_MS = 1.8 * SECOND;
const MOST_PAGES = 20;

export function isOwnName(name: string): boolean {
  return /^hyperagent_/i.test(name);
}

/** The official server's tools, offered under their own names and schemas. */
export class Catalog {
  onChange: (() => void) | undefined;
  #refresh: Promise<void> | undefined;
  #lastListed: Tool[] | undefined;

  constructor(private readonly bridge: Bridge) {}

  /** Live if Hyperagent answers soon, else the last catalog, so that our own tools are always listed. */
  async list(): Promise<Tool[]> {
    this.#lastListed = undefined;
    await within(LIST_WAIT_MS, this.refresh());
    this.#lastListed = this.#known();
    return this.#lastListed;
  }

  /** Calls `onChange` if the catalog is no longer what the host was last given. */
  refresh(): Promise<void> {
    this.#refresh ??= this.#fetch()
      .then(() => {
        if (!this.#lastListed || isDeepStrictEqual(this.#lastListed, this.#known())) return;
        this.#lastListed = this.#known();
        this.onChange?.();
      })
      .catch((error) => logFailure(this.bridge.log, 'The official catalog could not be read', error))
      .finally(() => {
        this.#refresh = undefined;
      });
    return this.#refresh;
  }

  /** Made once: any of these tools may be billed. */
  async call(name: string, args: JsonObject | undefined, signal: AbortSignal): Promise<CallToolResult> {
    try {
      const request = { method: 'tools/call', params: { name, arguments: args } } as const;
      return (await this.bridge.official.request(request, signal, 30 * MINUTE)) as CallToolResult;
    } catch (error) {
      if (!isServerError(error)) return errorResult(error);
      // The host's SDK puts its own "MCP error" before the message.
      const message = redact(error.message.replace(/^MCP error -?\d+: /, ''));
      throw Object.assign(new Error(message), { code: error.code, data: error.data });
    }
  }

  #known(): Tool[] {
    return this.bridge.official.signIn.exists() ? (this.bridge.store.fact<Tool[]>('catalog') ?? []) : [];
  }

  async #fetch(): Promise<void> {
    const { official, store } = this.bridge;
    if (!official.signIn.exists()) return;
    const tools = new Map<string, Tool>();
    let cursor: string | undefined;
    for (let page = 0; page === 0 || (cursor && page < MOST_PAGES); page++) {
      const result = await official.request({ method: 'tools/list', params: { cursor } }, undefined, 20 * SECOND);
      for (const tool of [result.tools].flat().filter(isFit)) tools.set(tool.name, tool);
      cursor = typeof result.nextCursor === 'string' ? result.nextCursor : undefined;
    }
    if (!isDeepStrictEqual([...tools.values()], this.#known())) store.setFact('catalog', [...tools.values()]);
  }
}

/** One odd tool would make a host's SDK reject the whole list. */
function isFit(candidate: unknown): candidate is Tool {
  const tool = ToolSchema.safeParse(candidate).data;
  if (!tool || isOwnName(tool.name)) return false;
  try {
    if (tool.outputSchema) new AjvJsonSchemaValidator().getValidator(tool.outputSchema);
    return true;
  } catch {
    return false;
  }
}
