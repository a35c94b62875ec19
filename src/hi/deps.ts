import { Network } from '../base/network.js';
import { toolsUsing } from '../mcp/tool.js';
import { Agent } from './agent.js';
import { HiCatalog } from './catalog.js';
import { EventQueue } from './event-queue.js';
import { Platform } from './platform.js';
import { Supervisor } from './receiver/supervisor.js';
import { Registry } from './registry.js';
import type { HiSettings } from './settings.js';
import { StateFile } from './state.js';

export interface HiDeps {
  settings: HiSettings;
  network: Network;
  state: StateFile;
  platform: Platform;
  agent: Agent;
  registry: Registry;
  catalog: HiCatalog;
  queue: EventQueue;
  supervisor: Supervisor;
}

/** Touches neither the disk nor the network. */
export function createDeps(settings: HiSettings): HiDeps {
  const network = new Network(settings);
  const state = new StateFile(settings);
  const platform = new Platform(settings.baseUrl, network);
  const core = { platform, state, agent: new Agent(platform, state) };
  const supervisor = new Supervisor(state, settings);
  return {
    settings,
    network,
    ...core,
    registry: new Registry(core),
    catalog: new HiCatalog(core),
    queue: new EventQueue(core),
    supervisor,
  };
}

export const defineHiTool = toolsUsing<HiDeps>();
