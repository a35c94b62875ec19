import { LIMITS } from '../base/limits.js';
import { checkCall } from './check-call.js';
import type { Conversation, Draft, Intent, ToolCall } from './conversation.js';
import { foreignCallIn } from './foreign-call.js';
import { formatRule, readJsonOutput } from './json-output.js';
import { markersOf, TOOL_PREFIX } from './markers.js';
import { plainlyRequested } from './plain-request/index.js';
import { type ReadReply, readReply } from './read-reply.js';
import { callDemand, renderBriefing } from './render.js';
import { SchemaChecker } from './schema/checker.js';
import { StopCutter } from './stop-sequences.js';
import { mayChangeFiles } from './tool-abilities.js';

export interface Rejection {
  /** What was wrong, in words for the model. */
  problem: string;
  /** With a `guess`, the model may decline: we only suppose that a call was due, or its tool is not there. */
  kind: 'call' | 'guess' | 'json';
}

export interface Accepted {
  prose: string;
  calls: ToolCall[];
  /** The bridge's own lines, before and after the prose. */
  opening?: string;
  closing?: string;
  /** The reply holds calls that the client does not get, and that its thread would remember as made. */
  hasDroppedCalls?: boolean;
}

export interface JudgeContext {
  conversation: Conversation;
  intent: Intent;
  tag: string;
  /** The client has been sent text that ends at a stop sequence. */
  hasStopped?: boolean;
  /** The fault that this draft was meant to repair. */
  repairing?: Rejection['kind'];
}

const UNMET_CHANGE = '[No local tool that can change a file has succeeded since your last message.]';

const certain = (problem: string): Rejection => ({ problem, kind: 'call' });
const guessed = (problem: string): Rejection => ({ problem, kind: 'guess' });
const inOtherMarkup = (name: string): Rejection =>
  guessed(`The reply calls ${TOOL_PREFIX}${name} in a form that the bridge does not read.`);

/** Decides whether a reply may reach the client. What follows a stop sequence was never said, so it is no call or fault. */
export function judge(draft: Draft, context: JudgeContext): Accepted | Rejection {
  const { stopSequences, format } = context.conversation;
  if (format || !stopSequences.length) return judgeWhole(draft, context);
  const cutter = new StopCutter(stopSequences);
  const said = cutter.feed(draft.text.split(markersOf(context.tag).callOpen, 1)[0] ?? '') + cutter.end();
  if (!cutter.stoppedBy) return judgeWhole(draft, context);
  const verdict = judgeWhole({ ...draft, text: said }, context);
  if (!('problem' in verdict)) return { ...verdict, prose: verdict.prose + cutter.stoppedBy };
  return context.hasStopped || !said.trim() ? { prose: said + cutter.stoppedBy, calls: [] } : verdict;
}

/** Whether the user plainly asked for local work, and no call has been made for it yet. */
export function expectsCall(intent: Intent, { tools }: Conversation): boolean {
  return !intent.toolResults.length && plainlyRequested(intent, tools).length > 0;
}

function judgeWhole(draft: Draft, context: JudgeContext): Accepted | Rejection {
  const reply = readReply(draft.text, context.tag);
  if (reply.malformed) return certain(reply.malformed);
  return reply.calls.length ? judgeCalls(reply, context) : judgeWithoutCall(draft, context);
}

function judgeCalls(
  { prose, calls: written, between, invented }: ReadReply,
  { conversation, tag }: JudgeContext,
): Accepted | Rejection {
  const { tools, choice, format } = conversation;
  const { callOpen, resultOpen } = markersOf(tag);
  if (prose.includes(resultOpen)) return certain('The reply makes up a result; only the bridge writes those.');
  if (written.length > LIMITS.callsInReply) return certain(`A reply may hold at most ${LIMITS.callsInReply} calls.`);

  const checker = new SchemaChecker();
  const calls: ToolCall[] = [];
  for (const call of written) {
    const checked = checkCall(call, tools, checker);
    if ('problem' in checked) return (checked.isUnknownTool && tools.length ? guessed : certain)(checked.problem);
    calls.push(checked);
  }
  if (typeof choice === 'object' && calls.some((call) => call.name !== choice.name)) {
    return certain(`This reply has to call ${TOOL_PREFIX}${choice.name}, and no other tool.`);
  }
  const stray = prose.includes(tag) ? undefined : foreignCallIn(prose, tools, tag, 'atEnd');
  const foreign = stray ?? (between.includes(callOpen) ? undefined : foreignCallIn(between, tools, tag, 'anywhere'));
  if (foreign) return inOtherMarkup(foreign);
  const hasDroppedCalls = (between + invented).includes(callOpen) || !!foreignCallIn(invented, tools, tag, 'anywhere');
  return { prose: format ? '' : ownSpeech(prose, tag), calls, hasDroppedCalls };
}

/** A model may wrap its reply in an assistant block, and even go on to speak for the user. */
function ownSpeech(prose: string, tag: string): string {
  if (!prose.includes(tag)) return prose;
  const end = prose.search(new RegExp(`</assistant-${tag}>|<(?:user|system)-${tag}>`));
  return prose.slice(0, end === -1 ? undefined : end).replace(new RegExp(`<assistant-${tag}>\\n?`, 'g'), '');
}

function judgeWithoutCall(draft: Draft, context: JudgeContext): Accepted | Rejection {
  const { conversation, tag, repairing } = context;
  const { noCall } = markersOf(tag);
  const trimmed = draft.text.trimStart();
  const declined = trimmed.startsWith(noCall);
  const said = declined ? trimmed.slice(noCall.length).trimStart() : draft.text;
  const fault = conversation.tools.length ? missingCall({ ...draft, text: said }, declined, context) : undefined;
  if (fault) return fault;
  if (said.includes(`local-call-${tag}`) || said.includes(`local-result-${tag}`))
    return certain('No local tool is offered now.');

  const prose = ownSpeech(said, tag);
  const wasToldToCall = conversation.tools.length > 0 && (repairing === 'call' || repairing === 'guess');
  const opening = declined || wasToldToCall ? 'No local tool ran.' : undefined;
  if (conversation.format) {
    const output = readJsonOutput(prose, conversation.format.schema);
    return 'json' in output ? { prose: output.json, calls: [], opening } : { ...output, kind: 'json' };
  }
  if (!prose.trim() && !draft.questions.length && !declined && !conversation.prefill)
    return certain('The reply is empty.');
  const closing = !opening && isChangeUnmet(context) ? UNMET_CHANGE : undefined;
  return { prose, calls: [], opening, closing };
}

/** The user plainly asked to change a file, and no tool that can change one has succeeded since. */
function isChangeUnmet({ conversation, intent }: JudgeContext): boolean {
  const mayHaveChanged = intent.toolResults.some(({ name, outcome }) => outcome === 'ran' && mayChangeFiles(name));
  return !mayHaveChanged && plainlyRequested(intent, conversation.tools).includes('write');
}

/** Why a reply with no call should have had one, if it should. */
function missingCall(
  draft: Draft,
  declined: boolean,
  { conversation, intent, tag, repairing }: JudgeContext,
): Rejection | undefined {
  const { tools, choice } = conversation;
  if (draft.text.includes(tag)) {
    return certain('The reply holds the tag but no call that counts: a call starts a line, outside any code fence.');
  }
  if (choice !== 'auto') return certain(callDemand(choice));
  if (draft.questions.length || repairing === 'json' || (declined && repairing !== 'call')) return undefined;
  if (repairing) return certain('The second reply has no local call either.');
  if (draft.usedRemoteTool)
    return guessed("The reply used your built-in tools, which can't reach the user's computer.");
  if (expectsCall(intent, conversation))
    return guessed('The user asked for work on their own computer, and the reply has no local call.');
  const foreign = intent.aside || conversation.format ? undefined : foreignCallIn(draft.text, tools, tag, 'atEnd');
  return foreign ? inOtherMarkup(foreign) : undefined;
}

/** `withBriefing` first repeats the tool contract, the tools and the system prompt. */
export function repairMessage(
  { problem, kind }: Rejection,
  { conversation, tag }: JudgeContext,
  withBriefing: boolean,
): string {
  const { tools, format } = conversation;
  const rule = format ? `\n\n${formatRule(format.schema, tools.length > 0)}` : '';
  if (kind === 'json') return `${problem} Please answer again.${rule}`;
  if (!tools.length) return `${problem} Nothing was run. Please answer again in plain text, with no call.${rule}`;
  const { callOpen, callClose, noCall } = markersOf(tag);
  const briefing = withBriefing ? `${renderBriefing(conversation, tag)}\n\n` : '';
  const request = `${briefing}${problem} So nothing in that reply was run on the user's computer. Please reply again with the complete call or calls, each in this form:

${callOpen}
{"name": "local_...", "arguments": {...}}
${callClose}`;
  if (kind === 'call') return request;
  return `${request}

If no local tool should run, because you need to ask something or you decline, start your reply with the line ${noCall} and then give your whole answer.`;
}
