import { type Conversation, type Message, type Part, textsOf } from '../../conversation/conversation.js';
import type { Client } from '../client.js';
import { ATTACHED, type Caller, type Habits, insideTag, titleFrom } from '../habits.js';
import { unwrap } from '../wrappers.js';

const TITLE_CHARS = 50;
const FILE_NOTE = 'Called the Read tool with the following input:';

const isReminder = (part: Part): part is string =>
  typeof part === 'string' && /^\s*<system-reminder>/.test(part) && part.trimEnd().endsWith('</system-reminder>');

/** Version 1 attaches a file as two parts: a note, and the content. */
function ownParts(parts: Part[]): Part[] {
  const isNote = (part: Part | undefined): boolean => typeof part === 'string' && part.startsWith(FILE_NOTE);
  return parts.map((part, at) => {
    if (typeof part !== 'string') return part;
    if (isNote(part) || isNote(parts[at - 1])) return ATTACHED;
    // `opencode run` puts quotes around an argument that has spaces.
    return part.replace(/^"((?:[^"\\]|\\.){1,5000})"(?=\s*$|\s*<)/s, (_, words) => words.replaceAll('\\"', '"'));
  });
}

/** Version 1 puts its plan-mode reminders after the words of the newest message, and takes them out again later. */
function withRemindersApart(message: Message): Message {
  if (message.role !== 'user' || message.parts.length < 2) return message;
  const kept = message.parts.findLastIndex((part) => !isReminder(part)) + 1;
  if (!kept || kept === message.parts.length) return message;
  return { role: 'user', parts: message.parts.slice(0, kept), reminders: textsOf(message.parts.slice(kept)) };
}

/** The user's words in a request for a title. Another app's prompt may begin alike, so the whole shape has to fit. */
export function wordsToTitle({ messages, tools, format }: Conversation, caller: Caller): string | undefined {
  const [system, first] = messages
    .slice(0, 2)
    .map((message) => (message.role === 'assistant' ? '' : textsOf(message.parts).join('\n')));
  const last = messages.at(-1);
  if (tools.length || format || messages[0]?.role !== 'system' || last?.role !== 'user') return undefined;
  const begins = (start: string, rest: string): boolean => !!system?.startsWith(caller.client ? start : start + rest);
  if (begins('You name conversations', ' so the user can find them later'))
    return insideTag(textsOf(last.parts).join('\n'), 'message') ?? '';
  const asksForTitle = /^\s*Generate a title for this conversation:/;
  if (!begins('You are a title generator', '. You output ONLY a thread title') || !asksForTitle.test(first ?? ''))
    return undefined;
  return textsOf(ownParts(last.parts)).join('\n').replace(asksForTitle, '');
}

export function titleOf(words: string): string {
  return titleFrom(unwrap(textsOf(ownParts([words.trim()])).join(), new Set()).words, TITLE_CHARS);
}

export const openCodeHabits: Habits = {
  product: /^opencode$/i,
  runsCalls: 'at once',
  sendsEffortUnasked: true,
  ownParts,
  planMode(text) {
    if (!text.includes('<system-reminder>')) return undefined;
    if (
      /from plan to build|no longer in (?:read-only|plan)|(?:exited|left) plan mode|plan mode (?:is|has) (?:over|off|ended)/i.test(
        text,
      )
    )
      return false;
    return (
      /plan(?:ning)?[ -]mode (?:is |still )?active|you are (?:now )?in plan mode|read-only phase/i.test(text) ||
      undefined
    );
  },
  purposeOf: (headers) => (headers['x-parent-session-id'] ? 'subagent' : undefined),
  compactionPrompt: /^What did we do so far\?/,
  continuePrompt: /^The previous response was interrupted\. Continue/,
  refusedResult:
    /^(?:Error: |\{"error":.{0,100}"message":")?(?:The u|U)ser (?:rejected|declined|dismissed|has specified a rule)/,
  unfinishedResult:
    /^(?:\[|\{"error":.{0,100}"message":")?Tool execution (?:was )?(?:aborted|interrupted)|^User aborted the command$/m,
  userAction: /^<system-reminder>\s*The user sent the following message/,
  addedToResults: /^Attached (?:image|media|file)\S* from tool result|^Tool \S+ returned an attachment/,
  normalize: (conversation) => ({ ...conversation, messages: conversation.messages.map(withRemindersApart) }),
  answerLocally(conversation, caller) {
    const words = wordsToTitle(conversation, caller);
    return words === undefined ? undefined : titleOf(words);
  },
  // Version 2 goes by the status and the error's type.
  retriesOnWords: (headers) => !/^opencode\/\w+\/[2-9]/i.test(headers['user-agent'] ?? ''),
};

export const openCode: Client = {
  name: 'opencode',
  habits: openCodeHabits,
  loadSetUp: async () => (await import('./set-up.js')).setUp,
};
