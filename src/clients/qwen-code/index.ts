import { type Conversation, type Message, type Part, textsOf } from '../../conversation/conversation.js';
import type { Client } from '../client.js';
import { ATTACHED, type Habits } from '../habits.js';

const FILES_START = /^[ \t]*(?:--- Content from referenced (?:files|context) ---|Content from @)/m;

const SIDE_QUESTION = /^(?:\[SUGGESTION MODE|<system-reminder>\s*This is a side question)/;

const isReminder = (part: Part | undefined, start = ''): part is string =>
  typeof part === 'string' && part.startsWith(`<system-reminder>\n${start}`);

/**
 * On a resume it rebuilds the context at the start of its first message, and drops the date from earlier messages. So
 * the context counts as part of the system prompt, which a thread can be told anew, and the date as a reminder.
 */
function withContextApart(conversation: Conversation): Conversation {
  const messages = conversation.messages.flatMap((message): Message[] => {
    if (message.role !== 'user' || !isReminder(message.parts[0])) return [message];
    const dates = textsOf(message.parts).filter((part) => isReminder(part, 'The current date is:'));
    const hasContext = message.parts.some((part) => isReminder(part, 'This is the Qwen Code. We are setting up'));
    const words = message.parts.findIndex(
      (part) => !isReminder(part) || dates.includes(part) || SIDE_QUESTION.test(part),
    );
    const context = hasContext ? message.parts.slice(0, words === -1 ? undefined : words) : [];
    const parts = message.parts.slice(context.length).filter((part) => !dates.includes(part as string));
    const own = { ...message, parts, ...(dates.length && { reminders: [...dates, ...(message.reminders ?? [])] }) };
    return [
      ...(context.length ? [{ role: 'system' as const, parts: context }] : []),
      ...(parts.length || dates.length ? [own] : []),
    ];
  });
  return { ...conversation, messages };
}

/** Qwen Code, and the Gemini CLI that it comes from. Attached files follow the words, in the same part or in later ones. */
const habits: Habits = {
  product: /^(?:qwen-?code|geminicli)$/i,
  runsCalls: 'in order',
  sideQuestionPrompt: SIDE_QUESTION,
  normalize: withContextApart,
  continuePrompt: /^The connection dropped mid-response\./,
  retriesOnWords: () => true,
  losesTextBeforeReasoning: true,
  ownParts(parts) {
    const at = parts.findIndex((part) => typeof part === 'string' && FILES_START.test(part));
    const first = parts[at];
    return typeof first === 'string'
      ? [...parts.slice(0, at), first.slice(0, first.search(FILES_START)), ATTACHED]
      : parts;
  },
};

export const qwenCode: Client = { name: 'qwen', habits, loadSetUp: async () => (await import('./set-up.js')).setUp };
