import { type Ask, type Conversation, type Message, textsOf } from '../conversation/conversation.js';
import type { Caller } from './habits.js';
import { KNOWN_CLIENTS } from './known.js';
import { readAsk } from './own-words.js';

export interface Meaning {
  conversation: Conversation;
  ask: Ask;
  /** The request that this one may be a retry of, and the text that the client has of that one's answer. */
  resumes?: { conversation: Conversation; ask: Ask; heard: string };
}

/** The answer to a side request that a client makes by itself, such as for a title. */
export function answerLocally(
  conversation: Conversation,
  caller: Caller,
  maxTokens: number | undefined,
): string | undefined {
  for (const habits of KNOWN_CLIENTS) {
    const answer = habits.answerLocally?.(conversation, caller, maxTokens);
    if (answer !== undefined) return answer;
  }
  return undefined;
}

/** What a request means, with its client's habits undone. */
export function interpret(given: Conversation, caller: Caller): Meaning {
  const tidied = KNOWN_CLIENTS.reduce((rest, habits) => habits.tidy?.(rest, caller) ?? rest, given);
  const messages = withRepliesRejoined(tidied.messages);
  const meaningOf = (own: Message[]): Meaning => ({ conversation: { ...tidied, messages: own }, ask: readAsk(own) });

  const hasPlea = isPlea(messages.at(-1));
  const earlier = hasPlea ? messages.slice(0, -1) : messages;
  const last = earlier.at(-1);
  const heard = last?.role === 'assistant' && !last.calls.length ? last.text : undefined;
  if (!hasPlea && heard === undefined) return meaningOf(messages);
  const original = meaningOf(heard === undefined ? earlier : earlier.slice(0, -1));
  // A plea is not the user's message.
  return { conversation: { ...tidied, messages }, ask: original.ask, resumes: { ...original, heard: heard ?? '' } };
}

function isPlea(message: Message | undefined): boolean {
  if (message?.role !== 'user' && message?.role !== 'system') return false;
  const start = textsOf(message.parts)[0]?.slice(0, 200) ?? '';
  return message.parts.length === 1 && KNOWN_CLIENTS.some(({ plea }) => plea?.test(start));
}

/** A reply that reached the client in two halves, with a plea between them, is one reply to its thread. */
function withRepliesRejoined(messages: Message[]): Message[] {
  const rejoined: Message[] = [];
  for (const message of messages) {
    if (message.role !== 'assistant' || !isPlea(rejoined.at(-1))) {
      rejoined.push(message);
      continue;
    }
    rejoined.pop();
    const half = rejoined.at(-1);
    if (half?.role === 'assistant' && !half.calls.length)
      rejoined[rejoined.length - 1] = { ...message, text: half.text + message.text };
    else rejoined.push(message);
  }
  return rejoined;
}
