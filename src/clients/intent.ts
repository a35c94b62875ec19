import {
  type Intent,
  type Message,
  type Part,
  type Place,
  type PlainMessage,
  partsOf,
  type ToolResult,
  textsOf,
} from '../conversation/conversation.js';
import type { OpenSequence } from '../conversation/steps.js';
import { type Caller, type Habits, matches } from './habits.js';
import { type Unwrapped, unwrap } from './wrappers.js';

/** A longer run of messages with no word of the user's is not searched to its start. */
const MOST_WRAPPERS = 50;

/** The tags of a client's own remarks. Any other tag may hold the user's words. */
const REMINDER = /^\s*<(?:system[-_]\w+|environment_\w+|\w+_(?:notification|reminder|mode|instructions))>/;

/** Finds the newest message in which the user says something, and what has happened since. */
export function readIntent(messages: Message[], { client, habits, headers }: Caller): Intent {
  const sinceReply = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const newTexts = sinceReply.flatMap((message) => (message.role === 'user' ? message.parts : []));
  const says = (name: 'sideQuestionPrompt' | 'compactionPrompt'): boolean =>
    newTexts.some((text) => matches(habits, name, text));
  const label = habits.map((each) => each.purposeOf?.(headers)).find(Boolean);
  const byWords = (says('sideQuestionPrompt') && 'side_question') || (says('compactionPrompt') && 'compaction');
  // Of a client's own requests, only a hook's brings the conversation along.
  const purpose =
    byWords || (label === 'auxiliary' && sinceReply.length < messages.length ? 'hook' : (label ?? 'main'));
  const isAside = purpose !== 'main' && purpose !== 'subagent';
  const marksInterruption = (part: Part | undefined): boolean => matches(habits, 'interruption', part);
  const intent: Intent = {
    words: '',
    hasContent: false,
    calls: [],
    toolResults: [],
    purpose,
    isParallelAside: isAside && purpose !== 'compaction',
    aside: isAside ? startOfAside(messages, habits) : undefined,
    isSubagent: label === 'subagent',
    wasInterrupted: newTexts.some(marksInterruption),
    marksInterruption,
    isPlanning: () => isPlanning(messages, habits),
  };
  for (let at = messages.length - 1, wrappers = 0; at >= 0 && wrappers < MOST_WRAPPERS; at--) {
    const message = messages[at] as Message;
    if (message.role === 'result') intent.toolResults.push({ name: message.name, outcome: outcomeOf(message, habits) });
    if (message.role === 'assistant') intent.calls.push(...message.calls);
    if (message.role !== 'user') continue;
    wrappers++;
    const { words, hasContent } = ownWords(
      client?.joinsPrompts ? withLastPrompt(message.parts) : message.parts,
      habits,
    );
    intent.hasContent ||= hasContent;
    const isAttachmentAlone = hasContent && messages[at - 1]?.role === 'assistant';
    if (matches(habits, 'addedToResults', words) || (!words && !isAttachmentAlone)) continue;
    if (!matches(habits, 'relayedMessage', words)) intent.words = words;
    break;
  }
  intent.toolResults.reverse();
  return intent;
}

/**
 * At the client's boundary, else at its prompt, else at the last thing that the user says. Whatever comes before counts
 * as history, so a start that is found too late costs a new thread at worst.
 */
function startOfAside(messages: Message[], habits: readonly Habits[]): Place {
  const find = (
    from: number,
    ...names: ('asideBoundary' | 'compactionPrompt' | 'sideQuestionPrompt')[]
  ): Place | undefined => {
    for (let at = from; at < messages.length; at++) {
      const message = messages[at] as Message;
      if (message.role !== 'user' && message.role !== 'system') continue;
      const part = message.parts.findIndex((text) => names.some((name) => matches(habits, name, text)));
      if (part !== -1) return { message: at, part };
    }
    return undefined;
  };
  const afterReply = messages.findLastIndex(({ role }) => role === 'assistant') + 1;
  const lastWords = Math.max(
    0,
    messages.findLastIndex(({ role }) => role === 'user'),
  );
  const last = {
    message: lastWords,
    part: Math.max(0, ((messages[lastWords] as PlainMessage).parts?.length ?? 0) - 1),
  };
  return find(0, 'asideBoundary') ?? find(afterReply, 'compactionPrompt', 'sideQuestionPrompt') ?? last;
}

/** Its wrappers and files stay, since they may hold content. */
function withLastPrompt(parts: Part[]): Part[] {
  const isPrompt = (part: Part): boolean => typeof part === 'string' && unwrap(part, new Set()).words !== '';
  const last = parts.findLastIndex(isPrompt);
  return parts.filter((part, at) => at >= last || !isPrompt(part));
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

/** Whether the client has simply run the steps so far: none was refused or stopped, and the user has done nothing since. */
export function mayGoOn(
  { handedOut, results, others }: OpenSequence,
  { client, habits }: Pick<Caller, 'client' | 'habits'>,
): boolean {
  // We could not tell a refusal of this client's from a result.
  if (client && !client.refusedResult) return false;
  const hasRun = ({ parts: [first] }: ToolResult): boolean =>
    !matches(habits, 'refusedResult', first) &&
    ![first, typeof first === 'string' ? first.slice(-300) : ''].some((end) =>
      matches(habits, 'unfinishedResult', end),
    );
  const isReminder = (message: Message): boolean => {
    if (message.role !== 'user') return true;
    if (matches(habits, 'addedToResults', message.parts[0])) return true;
    const isUsers = (part: Part): boolean =>
      typeof part !== 'string' || !(REMINDER.test(part) || !part.trim()) || matches(habits, 'userAction', part);
    const { words, hasContent } = ownWords(message.parts, habits);
    return client !== undefined && !words && !hasContent && !message.parts.some(isUsers);
  };
  return results.length === handedOut && results.every(hasRun) && others.every(isReminder);
}
