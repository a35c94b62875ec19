import { ownWords } from '../../clients/own-words.js';
import type { Conversation } from '../conversation.js';
import { requestedWork } from './requested-work.js';
import { canDo } from './tool-abilities.js';

const PLAN_MODE = /plan(?:ning)?[ -]mode|read-only phase/i;
const PLAN_MODE_OVER =
  /from plan to build|no longer in (?:read-only|plan)|(?:exited|left) plan mode|plan mode (?:is|has) (?:over|off|ended)/i;

/** Whether the user's newest message plainly asks for local work that a tool on offer can do, and has not begun to. */
export function isPlainRequest({ messages, tools }: Conversation): boolean {
  const at = messages.findLastIndex((message) => message.role === 'user');
  const newest = messages[at];
  if (!tools.length || newest?.role !== 'user' || messages.slice(at).some(({ role }) => role === 'result'))
    return false;
  const { text, reminders, hasFile } = ownWords(newest.parts);
  if (reminders.some((reminder) => PLAN_MODE.test(reminder) && !PLAN_MODE_OVER.test(reminder))) return false;
  return requestedWork(text).some((work) => !(work === 'read' && hasFile) && tools.some((tool) => canDo(tool, work)));
}
