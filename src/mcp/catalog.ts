import { isDeepStrictEqual } from 'node:util';
import { type CallToolResult, type Tool, ToolSchema } from '@modelcontextprotocol/sdk/types.js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import { BridgeError, tryOr } from '../base/errors.js';
import type { JsonObject } from '../base/json.js';
import { MINUTE, SECOND } from '../base/time.js';
import { clientName } from '../clients/caller.js';
import { estimateText } from '../conversation/tokens.js';
import { isServerError, type OfficialClient } from '../hyperagent/official/official-client.js';
import { Booking } from '../turns/booking.js';
import type { NewTurn } from '../turns/books.js';
import type { TurnDeps } from '../turns/turn.js';
import type { Catalog } from './mirror.js';
import { type CallContext, errorResult, protocolError } from './tool.js';

const MOST_PAGES = 20;
export const OWN_NAME = /^hyperagent_/i;

/** The tools of Hyperagent's official server. */
export class OfficialCatalog implements Catalog {
  constructor(private readonly deps: TurnDeps & { official: OfficialClient }) {}

  /** It is never retried, since any of these tools may be billed. */
  async call(name: string, args: JsonObject, { signal, host }: CallContext): Promise<CallToolResult> {
    const booking = new Booking(this.deps);
    try {
      const entry = billedEntry(name, args, host);
      if (entry) await booking.open(entry);
      const request = { method: 'tools/call', params: { name, arguments: args } } as const;
      const result = (await this.deps.official.request(request, signal, 30 * MINUTE)) as CallToolResult;
      booking.close({ outcome: result.isError ? 'failed' : 'completed' });
      return result;
    } catch (error) {
      if (error instanceof BridgeError && !error.billed) booking.cancel();
      else booking.close({ outcome: isServerError(error) ? 'failed' : 'unsure' });
      if (!isServerError(error)) return errorResult(error);
      throw protocolError(error.code, error.message.replace(/^MCP error -?\d+: /, ''), error.data);
    }
  }

  known(): Tool[] {
    return this.deps.official.signIn.exists() ? (this.deps.store.fact<Tool[]>('catalog') ?? []) : [];
  }

  async fetch(): Promise<void> {
    const { official, store } = this.deps;
    if (!official.signIn.exists()) return;
    const tools = new Map<string, Tool>();
    let cursor: string | undefined;
    for (let page = 0; page === 0 || (cursor && page < MOST_PAGES); page++) {
      const result = await official.request({ method: 'tools/list', params: { cursor } }, undefined, 20 * SECOND);
      for (const tool of [result.tools].flat().filter(isValidTool)) tools.set(tool.name, tool);
      cursor = typeof result.nextCursor === 'string' ? result.nextCursor : undefined;
    }
    if (!isDeepStrictEqual([...tools.values()], this.known()))
      await store.write(() => store.setFact('catalog', [...tools.values()]));
  }
}

/** The two tools that are known to start a turn are booked, and so is any newer one that takes a message. */
function billedEntry(name: string, { message, threadId }: JsonObject, host: string | undefined): NewTurn | undefined {
  if (name !== 'create_thread' && name !== 'send_message' && typeof message !== 'string') return undefined;
  const thread = typeof threadId === 'string' ? { id: threadId.slice(0, 200) } : undefined;
  return {
    model: { alias: 'agent', effort: 'agent' },
    client: clientName(host),
    kind: 'catalog',
    route: 'official',
    thread,
    whyNew: thread ? undefined : 'first_message',
    inputTokens: estimateText(String(message ?? '')),
  };
}

/** One odd tool would make a host's SDK reject the whole list. */
function isValidTool(candidate: unknown): candidate is Tool {
  const tool = ToolSchema.safeParse(candidate).data;
  if (!tool || OWN_NAME.test(tool.name)) return false;
  const { outputSchema } = tool;
  return !outputSchema || tryOr(false, () => Boolean(new AjvJsonSchemaValidator().getValidator(outputSchema)));
}
