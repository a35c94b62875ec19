// A reply's calls, handed out a step at a time. Their ids say where each belongs, so a history can be read with no state.
import { idFrom } from '../base/ids.js';
import type { Message, Reply, ToolCall, ToolResult } from './conversation.js';
import { onlyLooks, startsSubagent } from './tool-abilities.js';

/** The reply's key, the call's place in it, and the number of its calls. */
const STEP_ID = /^s([\da-f]{17})([\da-f]{3})([\da-f]{3})$/;

export interface StepMark {
  key: string;
  place: number;
  total: number;
}

/** A history's last reply in steps, while some of its calls have no result. */
export interface OpenSequence {
  key: string;
  total: number;
  /** How many calls the client has. */
  handedOut: number;
  results: ToolResult[];
  /** All else that has come since the first step. */
  others: Message[];
}

export function stepKeyOf(requestId: string): string {
  return idFrom(requestId, 17);
}

export function stepId({ key, place, total }: StepMark): string {
  return `s${key}${[place, total].map((number) => number.toString(16).padStart(3, '0')).join('')}`;
}

export function stepMarkOf(call: ToolCall | undefined): StepMark | undefined {
  const [, key, place = '', total = ''] = (call?.id?.[0] === 's' && STEP_ID.exec(call.id)) || [];
  return key ? { key, place: Number.parseInt(place, 16), total: Number.parseInt(total, 16) } : undefined;
}

/** The first step of these calls: one that may change something, or neighbours that only look, or that start subagents. */
export function firstStep<Call extends ToolCall>(calls: Call[], allowsSeveral: boolean): Call[] {
  const goesWith = allowsSeveral && [onlyLooks, startsSubagent].find((isSuch) => isSuch(calls[0]?.name ?? ''));
  const end = goesWith ? calls.findIndex(({ name }) => !goesWith(name)) : 1;
  return calls.slice(0, end === -1 ? undefined : end);
}

interface Sequence extends StepMark {
  reply: Reply;
  results: ToolResult[];
  others: Message[];
}

/**
 * Makes the steps of each reply one reply again, with all its results after it, as its thread knows it. What the client
 * added between the steps follows those. `notesLast` is false to leave out the note on the last reply's missing results.
 */
export function foldSteps(messages: Message[], notesLast = true): { messages: Message[]; open?: OpenSequence } {
  const folded: Message[] = [];
  let current: Sequence | undefined;
  /** Where the calls of the latest step start in its reply. */
  let offset = 0;
  const close = (withNote: boolean): void => {
    if (!current) return;
    const note = withNote && notRunNote(current);
    folded.push(current.reply, ...current.results, ...(note ? [note] : []), ...current.others);
    current = undefined;
  };
  for (const message of messages) {
    if (message.role === 'assistant') {
      const mark = stepMarkOf(message.calls[0]);
      if (current && mark?.key === current.key && mark.place === current.reply.calls.length) {
        offset = mark.place;
        current.reply.calls.push(...message.calls);
        continue;
      }
      close(true);
      offset = 0;
      if (mark?.place === 0)
        current = { ...mark, reply: { ...message, calls: [...message.calls] }, results: [], others: [] };
      else folded.push(message);
    } else if (!current) folded.push(message);
    else if (message.role === 'result') current.results.push({ ...message, position: offset + message.position });
    else current.others.push(message);
  }
  const last = current as Sequence | undefined;
  const open = last && last.results.length < last.total ? { ...last, handedOut: last.reply.calls.length } : undefined;
  close(notesLast);
  return { messages: folded, open };
}

/** Undefined if every call has its result. */
function notRunNote({ results, total }: Pick<Sequence, 'results' | 'total'>): Message | undefined {
  const answered = new Set(results.map(({ position }) => position));
  const missing = Array.from({ length: total }, (_, place) => place).filter((place) => !answered.has(place));
  if (!missing.length) return undefined;
  const which = missing.length === 1 ? 'call' : 'calls';
  const text = `That reply of yours had ${total} calls, and ${which} ${missing.map((place) => place + 1).join(', ')} did not run. Write again any that you still want.`;
  return { role: 'system', parts: [text], isNote: true };
}
