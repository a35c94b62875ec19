import { type CallToolResult, type Tool, ToolSchema } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { BridgeError } from '../base/errors.js';
import { isObject, type JsonObject } from '../base/json.js';
import { redact } from '../base/secrets.js';
import { SECOND } from '../base/time.js';
import type { Catalog } from '../mcp/mirror.js';
import { type CallContext, errorResult } from '../mcp/tool.js';
import { type Agent, notInstalled } from './agent.js';
import { type HiReply, isOk, type Platform, refusalOf, unexpectedShape } from './platform.js';
import type { StateFile } from './state.js';

export const CONTROL_NAME = /^hi_agent_/i;
/** A call may hold the token's lock, so it has to end within the two minutes that another process waits for that. */
const CALL_MS = 100 * SECOND;
/** JSON.parse would round such a number, so a reply with one gets no structured content. */
const LONG_NUMBER = /[:[,]\s*-?\d{16}/;
const SIGN_IN_TOOLS = ['google_link', 'phone_binding', 'email_binding'];

const text = z.string().optional().catch(undefined);
const capabilitySchema = z.object({
  capability_id: z.string().regex(/[^.]/),
  tool_name: z.string().min(1),
  title: text,
  description: text,
  parameters: z.looseObject({}).nullish(),
});

/** Hi's business tools, under their own names and schemas. */
export class HiCatalog implements Catalog {
  #capabilities = new Map<string, { id: string; tool: Tool }>();

  constructor(private readonly deps: { platform: Platform; agent: Agent; state: StateFile }) {}

  known(): Tool[] {
    return [...this.#capabilities.values()].map(({ tool }) => tool);
  }

  /** An entry that is no valid MCP tool is left out, since a host would reject the whole list for it. */
  async fetch(): Promise<void> {
    const { platform } = this.deps;
    const reply = await platform.send({
      method: 'GET',
      url: `${(await platform.addresses()).platform}/v1/capabilities`,
    });
    if (!isOk(reply)) throw refusalOf(reply, 'the list of capabilities');
    const { capabilities } = Object(reply.json);
    if (!Array.isArray(capabilities)) throw unexpectedShape('the list of capabilities');
    const found = new Map<string, { id: string; tool: Tool }>();
    for (const capability of capabilities.flatMap((entry) => capabilitySchema.safeParse(entry).data ?? [])) {
      const { capability_id: id, tool_name: name, title, description, parameters } = capability;
      const tool = { name, title, description, inputSchema: { type: 'object', ...parameters } } as Tool;
      if (!CONTROL_NAME.test(name) && !found.has(name) && ToolSchema.safeParse(tool).success)
        found.set(name, { id, tool });
    }
    this.#capabilities = found;
  }

  async call(name: string, args: JsonObject, { signal }: CallContext): Promise<CallToolResult> {
    const { platform, agent, state } = this.deps;
    try {
      if (!state.read().identity) throw notInstalled();
      if (!this.#capabilities.has(name)) await this.fetch();
      const id = this.#capabilities.get(name)?.id;
      if (!id) throw new BridgeError('not_found', `Hi offers no tool ${name.slice(0, 100)}.`, 'List the tools again.');
      const url = `${(await platform.addresses()).platform}/v1/capabilities/${encodeURIComponent(id)}/call`;
      const reply = await agent.send({ method: 'POST', url, body: args, timeoutMs: CALL_MS, signal });
      if (SIGN_IN_TOOLS.includes(name) && showsSignIn(args, reply)) {
        agent.dropToken();
        state.notifier.notify();
      }
      return resultOf(reply);
    } catch (error) {
      return errorResult(error);
    }
  }
}

function showsSignIn({ action }: JsonObject, reply: HiReply): boolean {
  const body = Object(reply.json);
  return (
    isOk(reply) && (action === 'verify' || [body, body.result, body.data].some((part) => part?.status === 'verified'))
  );
}

/** Hi's reply is passed on as text, unparsed, so that a long number keeps its digits. */
function resultOf(reply: HiReply): CallToolResult {
  if (!isOk(reply)) {
    const words = isObject(reply.json) ? reply.text : `Hi answered HTTP ${reply.status}. ${reply.text.slice(0, 2000)}`;
    return { isError: true, content: [{ type: 'text', text: redact(words) }] };
  }
  return {
    content: [{ type: 'text', text: reply.text }],
    ...(isObject(reply.json) && !LONG_NUMBER.test(reply.text) && { structuredContent: reply.json }),
  };
}
