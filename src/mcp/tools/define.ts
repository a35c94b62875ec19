import type { Effort, Models } from '../../base/models.js';
import type { Delivery } from '../../events/delivery.js';
import type { Endpoints } from '../../events/endpoints.js';
import type { Events } from '../../events/events.js';
import type { Route } from '../../hyperagent/upstream.js';
import type { Runs } from '../../runs/runs.js';
import type { Scheduler } from '../../runs/scheduler.js';
import type { Control } from '../../status/report.js';
import { type OwnTool, toolsUsing } from '../tool.js';

/** What the Hyperagent tools are handed. */
export interface ToolDeps {
  runs: Runs;
  scheduler: Scheduler;
  events: Events;
  endpoints: Endpoints;
  delivery: Delivery;
  control: Control;
  models(): Models;
  /** The route that a new thread would take. */
  route(): Route;
  defaultEffort: Effort;
}

export type HyperagentTool = OwnTool<ToolDeps>;

export const defineTool = toolsUsing<ToolDeps>();
