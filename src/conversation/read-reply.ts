import { parseJson } from '../base/json.js';
import { type Fence, fenceAfter } from './fences.js';
import { type Markers, markersOf } from './markers.js';

/** A call block, split up but not yet checked. */
export interface WrittenCall {
  json: string;
  texts: Map<string, string>;
}

export interface ReadReply {
  /** All that comes before the first call. */
  prose: string;
  calls: WrittenCall[];
  /** The text between and after the calls, and all from a result that the model made up. The client gets neither. */
  between: string;
  invented: string;
  /** What is wrong with a block, in words for the model. */
  malformed?: string;
}

const MISPLACED = 'A call block has to open at the very start of a line.';
const CUT_OFF = 'A call block is cut off: it needs its closing tags.';

/** Reads a whole reply in one pass, so where its chunks were cut cannot matter. */
export function readReply(reply: string, tag: string): ReadReply {
  const markers = markersOf(tag);
  const result: ReadReply = { prose: reply, calls: [], between: '', invented: '' };
  if (!reply.includes(markers.callOpen)) return result;
  let fence: Fence | undefined;
  for (let at = 0; at < reply.length; ) {
    if (!fence && reply.startsWith(markers.callOpen, at)) {
      if (!result.calls.length) result.prose = reply.slice(0, at);
      const block = readBlock(reply, at + markers.callOpen.length, markers);
      if (typeof block === 'string') return { ...result, malformed: block };
      result.calls.push(block.call);
      at = block.end;
      continue;
    }
    // Calls after an invented result rest on something that never happened.
    if (result.calls.length && reply.startsWith(markers.resultOpen, at))
      return { ...result, invented: reply.slice(at) };
    const lineEnd = endOfLine(reply, at);
    const line = reply.slice(at, lineEnd);
    // Dropped beside a good call, it would leave the model believing that both had run.
    if (!fence && opensCall(line, reply.slice(lineEnd, lineEnd + 100), markers))
      return { ...result, malformed: MISPLACED };
    fence = fenceAfter(line, fence);
    if (result.calls.length) result.between += `${line}\n`;
    at = lineEnd + 1;
  }
  return result;
}

/** Whether JSON follows an opener in the line, so that it is no mere mention. */
function opensCall(line: string, next: string, { callOpen }: Markers): boolean {
  return line.includes(callOpen) && (line + next).split(callOpen, 2)[1]?.trimStart().startsWith('{') === true;
}

function endOfLine(text: string, from: number): number {
  const end = text.indexOf('\n', from);
  return end === -1 ? text.length : end;
}

function readBlock(reply: string, start: number, markers: Markers): { call: WrittenCall; end: number } | string {
  const end = reply.indexOf(markers.callClose, start);
  if (end === -1) return CUT_OFF;
  const body = reply.slice(start, end);
  if (body.includes(markers.callOpen)) return CUT_OFF;
  const [json = '', ...textBlocks] = body.split(markers.textOpen);
  const texts = new Map<string, string>();
  for (const textBlock of textBlocks) {
    const [head, quotedName = '', lineBreak = ''] = /^("[^\n]{0,500}?")>[ \t]*(\r?\n)/.exec(textBlock) ?? [];
    const name = parseJson(quotedName);
    if (!head || typeof name !== 'string')
      return `A text block has to open with ${markers.textOpen}"NAME"> on a line of its own.`;
    const close = textBlock.indexOf(markers.textClose);
    if (close === -1) return CUT_OFF;
    if (textBlock.slice(close + markers.textClose.length).trim()) return 'A call has stray text after a text block.';
    if (texts.has(name)) return `A call has two text blocks named ${quotedName}.`;
    const value = textBlock.slice(head.length, close);
    const lastBreak = [lineBreak, '\n'].find((candidate) => value.endsWith(candidate)) ?? '';
    texts.set(name, value.slice(0, value.length - lastBreak.length));
  }
  return { call: { json, texts }, end: end + markers.callClose.length };
}
