import type { Log } from '../base/log.js';
import { Mirror } from '../mcp/mirror.js';
import { Toolbox, type ToolServer } from '../mcp/toolbox.js';
import { CONTROL_NAME } from './catalog.js';
import type { HiDeps } from './deps.js';
import { deliveryTools } from './tools/delivery.js';
import { eventTools } from './tools/events.js';
import { healthTools } from './tools/health.js';
import { setUpTools } from './tools/set-up.js';

/** The control tools, and Hi's own beside them. */
export function hiTools(deps: HiDeps, log: Log): ToolServer {
  return new Toolbox({
    name: 'hyperagent-svc-hi',
    tools: [...healthTools, ...setUpTools, ...deliveryTools, ...eventTools],
    deps,
    mirror: new Mirror(deps.catalog, log),
    ownNames: CONTROL_NAME,
    advice: 'List the tools.',
  });
}
