import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { BridgeError } from '../base/errors.js';
import { logFailure } from '../base/log.js';
import { RUNNING } from '../base/package-info.js';
import { SECOND } from '../base/time.js';
import type { Bridge } from '../bridge.js';
import type { ToolGroup } from '../profile/settings.js';
import type { Control } from '../status/report.js';
import { Catalog, isOwnName } from './catalog.js';
import { errorResult, type OwnTool, type ToolContext } from './tool.js';
import { adminTools } from './tools/admin.js';
import { chatTools } from './tools/chat.js';
import { eventTools } from './tools/events.js';
import { runTools } from './tools/runs.js';
import { statusTools } from './tools/status.js';

const GROUPS: Record<ToolGroup, OwnTool[]> = {
  chat: chatTools,
  runs: runTools,
  events: eventTools,
  status: statusTools,
  admin: adminTools,
  official: [],
};

const PROGRESS_MS = 3 * SECOND;

/** What a transport adds to the tools. */
export interface Link {
  whenReplied: ToolContext['whenReplied'];
  /** Ends the calls that wait, while their replies can still go out. */
  stopping?: AbortSignal;
  /** Whether the host can be told that the tools have changed. */
  lasts: boolean;
}

/** The tools of one profile, the same over stdio and HTTP. */
export class Toolbox {
  readonly catalog: Catalog | undefined;
  readonly #tools: OwnTool[];

  constructor(
    private readonly bridge: Bridge,
    private readonly control: Control,
  ) {
    const groups = new Set(bridge.settings.toolGroups);
    this.#tools = [...groups].flatMap((group) => GROUPS[group]);
    this.catalog = groups.has('official') ? new Catalog(bridge) : undefined;
  }

  /** The low-level server, since only it can offer another server's schemas unchanged. */
  createServer(link: Link): Server {
    const capabilities = { tools: { listChanged: link.lasts && this.catalog !== undefined } };
    const server = new Server({ name: 'hyperagent-svc', version: RUNNING.version }, { capabilities });

    server.setRequestHandler(ListToolsRequestSchema, async () => ({
      tools: [...this.#tools.map((tool) => tool.listing()), ...((await this.catalog?.list()) ?? [])],
    }));

    server.setRequestHandler(CallToolRequestSchema, async ({ params }, extra) => {
      const progressToken = params._meta?.progressToken;
      let beats = 0;
      const beat = (): void => {
        if (progressToken === undefined) return;
        const progress = { progressToken, progress: ++beats, message: 'Waiting for Hyperagent' };
        extra.sendNotification({ method: 'notifications/progress', params: progress }).catch(() => {});
      };
      const timer = setInterval(beat, PROGRESS_MS);
      const context: ToolContext = {
        bridge: this.bridge,
        control: this.control,
        signal: link.stopping ? AbortSignal.any([extra.signal, link.stopping]) : extra.signal,
        // A cancel that gives no reason aborts just like a closed connection, but leaves the transport in place.
        wasCancelled: () => extra.signal.aborted && (typeof extra.signal.reason === 'string' || !!server.transport),
        whenReplied: (then) => link.whenReplied(() => this.#afterReply(then)),
      };
      return this.#call(params.name, params.arguments, context).finally(() => clearInterval(timer));
    });
    return server;
  }

  /** It runs in a stream's callback, where a throw would end the process. */
  #afterReply(work: () => void): void {
    try {
      work();
    } catch (error) {
      logFailure(this.bridge.log, 'A reply could not be recorded', error);
    }
  }

  async #call(name: string, args: Record<string, unknown> | undefined, context: ToolContext): Promise<CallToolResult> {
    const tool = this.#tools.find((candidate) => candidate.name === name);
    if (tool) return tool.call(args ?? {}, context);
    if (this.catalog && !isOwnName(name)) return this.catalog.call(name, args, context.signal);
    const nextStep = 'List the tools; HYPERAGENT_MCP_TOOLS chooses their groups.';
    return errorResult(new BridgeError('not_found', `The tool ${name.slice(0, 100)} is not offered.`, nextStep));
  }
}
