import type { Ask, Tool } from '../conversation.js';
import { canDo } from '../tool-abilities.js';
import { requestedWork } from './requested-work.js';

/** Whether the user's newest message plainly asks for local work that a tool on offer can do, and has not begun to. */
export function isPlainRequest(ask: Ask, tools: Tool[]): boolean {
  if (!tools.length || ask.toolsRun.length || ask.wasDenied || ask.isClientsOwn) return false;
  return requestedWork(ask).some((work) => tools.some((tool) => canDo(tool, work))) && !ask.isPlanning();
}
