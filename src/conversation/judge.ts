import { checkCall } from './check-call.js';
import type { Conversation, ToolCall } from './conversation.js';
import { markersOf, TOOL_PREFIX } from './markers.js';
import { readReply } from './read-reply.js';
import { callDemand } from './render.js';

/** All that one turn produced. */
export interface Draft {
  text: string;
  questions: string[];
  usedRemoteTool: boolean;
}

export interface Fault {
  /** What was wrong, in words for the model. */
  problem: string;
  /** We only guess that a call was due, so the model may decline. */
  isGuess: boolean;
}

export interface Accepted {
  prose: string;
  calls: ToolCall[];
  /** The model was told to act locally and did not, which the user has to be told. */
  declined: boolean;
}

export interface Situation {
  conversation: Conversation;
  tag: string;
  /** The user plainly asked for local work that a tool on offer can do. */
  plainRequest: boolean;
  /** The fault that this draft was meant to repair. */
  repairing?: Fault;
}

const certain = (problem: string): Fault => ({ problem, isGuess: false });
const guessed = (problem: string): Fault => ({ problem, isGuess: true });

/** Decides whether a reply may reach the client. */
export function judge(draft: Draft, situation: Situation): Accepted | Fault {
  const { conversation, tag } = situation;
  const { prose, calls: written, malformed } = readReply(draft.text, tag);
  if (malformed) return certain(malformed);
  if (!written.length) return judgeWithoutCall(draft, situation);

  if (prose.includes(markersOf(tag).resultOpen))
    return certain('The reply makes up a result; only the bridge writes those.');

  const calls: ToolCall[] = [];
  for (const call of written) {
    const checked = checkCall(call, conversation.tools);
    if (typeof checked === 'string') return certain(checked);
    calls.push(checked);
  }
  const { choice, parallelCalls } = conversation;
  if (!parallelCalls && calls.length > 1) return certain('Only one call is allowed in a reply.');
  if (typeof choice === 'object' && calls.some((call) => call.name !== choice.name)) {
    return certain(`This reply has to call ${TOOL_PREFIX}${choice.name}, and no other tool.`);
  }
  return { prose: ownSpeech(prose, tag), calls, declined: false };
}

/** A model may wrap its reply in an assistant block, and even go on to speak for the user. */
function ownSpeech(prose: string, tag: string): string {
  const end = prose.search(new RegExp(`</assistant-${tag}>|<(?:user|system)-${tag}>`));
  return prose.slice(0, end === -1 ? undefined : end).replace(new RegExp(`<assistant-${tag}>\\n?`, 'g'), '');
}

function judgeWithoutCall(draft: Draft, { conversation, tag, plainRequest, repairing }: Situation): Accepted | Fault {
  const { tools, choice } = conversation;
  const { noCall } = markersOf(tag);
  const trimmed = draft.text.trimStart();
  const declined = trimmed.startsWith(noCall);
  const prose = declined ? trimmed.slice(noCall.length).trimStart() : draft.text;
  const asks = draft.questions.length > 0;

  if (!tools.length) {
    if (prose.includes(`local-call-${tag}`) || prose.includes(`local-result-${tag}`)) {
      return certain('No local tool is offered now.');
    }
    const speech = ownSpeech(prose, tag);
    return speech.trim() || asks ? { prose: speech, calls: [], declined } : certain('The reply is empty.');
  }
  if (prose.includes(tag)) {
    return certain('The reply holds the tag but no call that counts: a call starts a line, outside any code fence.');
  }
  if (choice !== 'auto') return certain(callDemand(choice));
  if (repairing) return asks || (declined && repairing.isGuess) ? { prose, calls: [], declined: true } : repairing;
  if (declined || asks) return { prose, calls: [], declined };
  if (draft.usedRemoteTool)
    return guessed("The reply used your built-in tools, which can't reach the user's computer.");
  if (plainRequest) return guessed('The user asked for work on their own computer, and the reply has no local call.');
  return { prose, calls: [], declined };
}

export function repairMessage({ problem, isGuess }: Fault, { conversation, tag }: Situation): string {
  if (!conversation.tools.length) return `${problem} Nothing was run. Please answer again in plain text, with no call.`;
  const { callOpen, callClose, noCall } = markersOf(tag);
  const request = `${problem} So nothing in that reply was run on the user's computer. Please reply again with the complete call or calls, each in this form:

${callOpen}
{"name": "local_...", "arguments": {...}}
${callClose}`;
  if (!isGuess) return request;
  return `${request}

If no local tool should run, because you need to ask something or you decline, start your reply with the line ${noCall} and then give your whole answer.`;
}
