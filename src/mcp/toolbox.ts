import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';
import type { JsonObject } from '../base/json.js';
import type { Notifier } from '../base/notifier.js';
import { RUNNING } from '../base/package-info.js';
import { SECOND, withAbort } from '../base/time.js';
import type { Mirror } from './mirror.js';
import { type CallContext, type OwnTool, protocolError } from './tool.js';

const PROGRESS_MS = 3 * SECOND;
const CATALOG_POLL_MS = 30 * SECOND;

/** What a transport adds to the tools. */
export interface Connection {
  whenReplied: CallContext['whenReplied'];
  /** Ends the calls that wait, while their replies can still go out. */
  stopping?: AbortSignal;
  /** Whether the host can be told that the tools have changed. */
  isPersistent: boolean;
  /** Stands in for the host's own name, which a stateless transport never learns. */
  host?: string;
}

export interface ToolServer {
  createServer(connection: Connection): Server;
  /** Calls `onChange` whenever the list of tools has changed. */
  watch(onChange: () => void): void;
}

interface ToolboxOptions<Deps> {
  name: string;
  tools: OwnTool<Deps>[];
  deps: Deps;
  mirror: Mirror | undefined;
  /** Matches the names that only our own tools may have. */
  ownNames: RegExp;
  /** What to do about a tool that is not offered. */
  advice: string;
  /** Fires when our own tools may have changed. */
  notifier?: Notifier;
}

/** A server's tools, the same over stdio and HTTP. */
export class Toolbox<Deps> implements ToolServer {
  constructor(private readonly options: ToolboxOptions<Deps>) {}

  /** The low-level server, since only it can offer another server's schemas unchanged. */
  createServer(connection: Connection): Server {
    const capabilities = { tools: { listChanged: connection.isPersistent } };
    const server = new Server({ name: this.options.name, version: RUNNING.version }, { capabilities });

    server.setRequestHandler(ListToolsRequestSchema, async () => ({
      tools: [
        ...this.options.tools.map((tool) => tool.listing(this.options.deps)),
        ...((await this.options.mirror?.list()) ?? []),
      ],
    }));

    server.setRequestHandler(CallToolRequestSchema, async ({ params }, extra) => {
      const progressToken = params._meta?.progressToken;
      let count = 0;
      const sendProgress = (): void => {
        if (progressToken === undefined) return;
        const progress = { progressToken, progress: ++count, message: 'Still waiting' };
        extra.sendNotification({ method: 'notifications/progress', params: progress }).catch(() => {});
      };
      const timer = setInterval(sendProgress, PROGRESS_MS);
      const call: Omit<CallContext, 'signal'> = {
        host: server.getClientVersion()?.name ?? connection.host,
        // A cancel that gives no reason aborts just like a closed connection, but leaves the transport in place.
        wasCancelled: () => extra.signal.aborted && (typeof extra.signal.reason === 'string' || !!server.transport),
        whenReplied: connection.whenReplied,
      };
      return withAbort([extra.signal, connection.stopping], ({ signal }) =>
        this.#call(params.name, params.arguments ?? {}, { ...call, signal }),
      ).finally(() => clearInterval(timer));
    });
    return server;
  }

  watch(onChange: () => void): void {
    const { mirror } = this.options;
    const choices = (): string => JSON.stringify(this.options.tools.map((tool) => tool.choices?.(this.options.deps)));
    let known = choices();
    this.options.notifier?.subscribe(() => {
      if (known !== choices()) onChange();
      known = choices();
    });
    if (!mirror) return;
    mirror.onChange = onChange;
    setInterval(() => mirror.refresh(), CATALOG_POLL_MS);
  }

  async #call(name: string, args: JsonObject, call: CallContext): Promise<CallToolResult> {
    const { tools, deps, mirror, ownNames, advice } = this.options;
    const tool = tools.find((candidate) => candidate.name === name);
    if (tool) return tool.call(args, { ...deps, ...call });
    if (mirror && !ownNames.test(name)) return mirror.catalog.call(name, args, call);
    throw protocolError(ErrorCode.InvalidParams, `The tool ${name.slice(0, 100)} is not offered. ${advice}`);
  }
}
