import type { Log } from '../../base/log.js';
import type { OfficialClient } from '../../hyperagent/official/official-client.js';
import type { RouteChooser } from '../../hyperagent/upstream.js';
import type { Settings, ToolGroup } from '../../profile/settings.js';
import type { Control } from '../../status/report.js';
import type { TurnDeps } from '../../turns/turn.js';
import { OfficialCatalog, OWN_NAME } from '../catalog.js';
import { Mirror } from '../mirror.js';
import { Toolbox, type ToolServer } from '../toolbox.js';
import { adminTools } from './admin.js';
import { chatTools } from './chat.js';
import type { HyperagentTool, ToolDeps } from './define.js';
import { eventTools } from './events.js';
import { runTools } from './runs.js';
import { statusTools } from './status.js';

const GROUPS: Record<ToolGroup, HyperagentTool[]> = {
  chat: chatTools,
  runs: runTools,
  events: eventTools,
  status: statusTools,
  admin: adminTools,
  official: [],
};

type Deps = Omit<ToolDeps, 'control' | 'route' | 'defaultEffort'> &
  TurnDeps & { accountStatus: RouteChooser; official: OfficialClient; settings: Settings; log: Log };

/** The tools of one profile. */
export function hyperagentTools(deps: Deps, control: Control): ToolServer {
  const { runs, scheduler, events, endpoints, delivery, models, store, settings, log } = deps;
  const groups = new Set(settings.toolGroups);
  return new Toolbox({
    name: 'hyperagent-svc',
    tools: [...groups].flatMap((group) => GROUPS[group]),
    deps: {
      runs,
      scheduler,
      events,
      endpoints,
      delivery,
      control,
      models,
      route: () => deps.accountStatus.route(),
      defaultEffort: settings.effort,
    },
    mirror: groups.has('official') ? new Mirror(new OfficialCatalog(deps), log) : undefined,
    notifier: store.notifier,
    ownNames: OWN_NAME,
    advice: 'List the tools; HYPERAGENT_MCP_TOOLS chooses their groups.',
  });
}
