import { BridgeError } from '../base/errors.js';
import type { Conversation, Intent, Message } from '../conversation/conversation.js';
import { type Caller, type Habits, matches } from './habits.js';
import { readIntent } from './intent.js';

export interface Interpretation {
  conversation: Conversation;
  intent: Intent;
  /** The request that this one may be a retry of, and the text that the client has of that one's answer. */
  continues?: { conversation: Conversation; received: string };
}

/** The answer to a side request that a client makes by itself, such as for a title. */
export function answerLocally(
  conversation: Conversation,
  caller: Caller,
  maxTokens: number | undefined,
): string | undefined {
  for (const client of caller.habits) {
    const answer = client.answerLocally?.(conversation, caller, maxTokens);
    if (answer !== undefined) return answer;
  }
  return undefined;
}

/** What a request means, with its client's habits undone. */
export function interpret(given: Conversation, caller: Caller): Interpretation {
  const { habits } = caller;
  // A fork shares this function with its original, and one pass over the history is enough.
  const normalizers = [...new Set(habits.map(({ normalize }) => normalize))];
  const normalized = normalizers.reduce((rest, normalize) => normalize?.(rest) ?? rest, given);
  const messages = withRepliesRejoined(normalized.messages, habits);
  const isLast = (name: 'transientMessage' | 'continuePrompt'): boolean =>
    messages.length > 1 && isOnly(messages.at(-1), name, habits);
  const transient = isLast('transientMessage') ? [...messages.splice(-1), ...(given.transient ?? [])] : given.transient;
  const conversation = { ...normalized, messages, transient };

  // After a dropped connection a client may send the start of the answer, with or without a prompt to go on.
  const hasContinuePrompt = isLast('continuePrompt');
  const earlier = hasContinuePrompt ? messages.slice(0, -1) : messages;
  const last = earlier.at(-1);
  const received = last?.role === 'assistant' && !last.calls.length && earlier.length > 1 ? last.text : undefined;
  const original = { ...conversation, messages: received === undefined ? earlier : earlier.slice(0, -1) };
  const intent = readIntent(original.messages, caller);
  if (!hasContinuePrompt && received === undefined) return { conversation, intent };

  const continues = { conversation: original, received: received ?? '' };
  if (hasContinuePrompt) return { conversation, intent, continues };
  if (!given.format) return { conversation: { ...original, prefill: received }, intent, continues };
  const reason = "The last message is the start of the assistant's answer, which can't be combined with JSON output.";
  throw new BridgeError('bad_request', reason, 'Leave out one of the two; nothing was sent.');
}

function isOnly(
  message: Message | undefined,
  name: 'transientMessage' | 'continuePrompt',
  habits: readonly Habits[],
): boolean {
  const isSpeech = message?.role === 'user' || message?.role === 'system';
  return isSpeech && message.parts.length === 1 && matches(habits, name, message.parts[0]);
}

/**
 * A reply that reached the client in two halves, with a prompt to go on between them, is one reply to its
 * thread. An empty one, which a broken attempt leaves behind, is none.
 */
function withRepliesRejoined(messages: Message[], habits: readonly Habits[]): Message[] {
  const prompting = habits.filter(({ continuePrompt }) => continuePrompt);
  const rejoined: Message[] = [];
  for (const message of messages) {
    if (message.role !== 'assistant') {
      rejoined.push(message);
      continue;
    }
    if (!message.calls.length && !message.text.trim() && rejoined.length) continue;
    const wasPrompted = isOnly(rejoined.at(-1), 'continuePrompt', prompting);
    if (wasPrompted) rejoined.pop();
    const half = rejoined.at(-1);
    if (!wasPrompted || half?.role !== 'assistant' || half.calls.length) rejoined.push(message);
    else rejoined[rejoined.length - 1] = { ...message, text: half.text + message.text };
  }
  return rejoined;
}
