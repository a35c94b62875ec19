import {
  type Intent,
  type Message,
  type Part,
  partsOf,
  type ToolResult,
  textsOf,
} from '../conversation/conversation.js';
import { type Caller, type Habits, matches } from './habits.js';
import { type Unwrapped, unwrap } from './wrappers.js';

/** A longer run of messages with no word of the user's is not searched to its start. */
const MOST_WRAPPERS = 50;

/** Finds the newest message in which the user says something, and what has happened since. */
export function readIntent(messages: Message[], { habits, headers }: Pick<Caller, 'habits' | 'headers'>): Intent {
  const labels = habits.map((client) => client.labelOf?.(headers));
  const sinceReply = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const newTexts = sinceReply.flatMap((message) => (message.role === 'user' ? message.parts : []));
  const isSideQuestion =
    labels.includes('side_question') || newTexts.some((text) => matches(habits, 'sideQuestionPrompt', text));
  const intent: Intent = {
    words: '',
    hasContent: false,
    calls: [],
    toolResults: [],
    isSideQuestion,
    isAside:
      isSideQuestion || labels.includes('aside') || newTexts.some((text) => matches(habits, 'asidePrompt', text)),
    isSubagent: labels.includes('subagent'),
    wasInterrupted: newTexts.some((text) => matches(habits, 'interruption', text)),
    isPlanning: () => isPlanning(messages, habits),
  };
  for (let at = messages.length - 1, wrappers = 0; at >= 0 && wrappers < MOST_WRAPPERS; at--) {
    const message = messages[at] as Message;
    if (message.role === 'result') intent.toolResults.push({ name: message.name, outcome: outcomeOf(message, habits) });
    if (message.role === 'assistant') intent.calls.push(...message.calls);
    if (message.role !== 'user') continue;
    wrappers++;
    const { words, hasContent } = ownWords(message.parts, habits);
    intent.hasContent ||= hasContent;
    const isAttachmentAlone = hasContent && messages[at - 1]?.role === 'assistant';
    if (matches(habits, 'addedToResults', words) || (!words && !isAttachmentAlone)) continue;
    if (!matches(habits, 'relayedMessage', words)) intent.words = words;
    break;
  }
  intent.toolResults.reverse();
  return intent;
}

/** Splits a user message into what the user typed and what a client added. */
function ownWords(parts: Part[], habits: readonly Habits[]): Unwrapped {
  const typed = parts.filter((part) => !matches(habits, 'interruption', part));
  const own = habits.reduce((rest, client) => client.ownParts?.(rest) ?? rest, typed);
  const { words, hasContent } = unwrap(
    textsOf(own).join('\n'),
    new Set(habits.flatMap(({ wordTags = [] }) => wordTags)),
  );
  return { words, hasContent: hasContent || own.some((part) => typeof part !== 'string') };
}

function outcomeOf({ parts: [first], isError }: ToolResult, habits: readonly Habits[]): 'ran' | 'failed' | 'refused' {
  if (matches(habits, 'refusedResult', first)) return 'refused';
  return isError || matches(habits, 'failedResult', first) ? 'failed' : 'ran';
}

/** The newest thing that a client says of its mode holds. */
function isPlanning(messages: Message[], habits: readonly Habits[]): boolean {
  for (const message of messages.toReversed()) {
    if (message.role === 'assistant' || message.role === 'result') continue;
    for (const text of textsOf(partsOf(message)).reverse()) {
      const said = habits.map((client) => client.planMode?.(text)).find((mode) => mode !== undefined);
      if (said !== undefined) return said;
    }
  }
  return false;
}
