import { BridgeError } from '../base/errors.js';
import type { Attempt, Conversation, Intent, Message } from '../conversation/conversation.js';
import { foldSteps, type OpenSequence } from '../conversation/steps.js';
import { type Caller, type Habits, matches } from './habits.js';
import { mayGoOn, readIntent } from './intent.js';

/** More than any client makes for one answer. */
const MOST_ATTEMPTS = 12;

export interface Interpretation {
  conversation: Conversation;
  intent: Intent;
  /** The requests that this one may be a retry of, newest first. The last is the one that the user made. */
  earlierAttempts: Attempt[];
  /** Set if the request brings the results of a step, and the next one is due. */
  openSequence?: OpenSequence;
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
  const messages = normalized.messages.filter(
    (message, at, all) => at === 0 || !isEmptyReply(message, at === all.length - 1),
  );
  const endsInTransient = messages.length > 1 && isOnly(messages.at(-1), 'transientMessage', habits);
  const transient = endsInTransient ? [...messages.splice(-1), ...(given.transient ?? [])] : given.transient;

  const prompting = habits.filter(({ continuePrompt }) => continuePrompt);
  const isPrompt = (message: Message | undefined): boolean => isOnly(message, 'continuePrompt', prompting);
  const runsInOrder = caller.client?.runsCalls !== undefined;
  const upTo = (end: number): Conversation => ({
    ...normalized,
    messages: foldSteps(withRepliesRejoined(messages.slice(0, end), isPrompt)).messages,
    transient,
    runsInOrder,
  });
  const earlierAttempts = attemptsIn(messages, isPrompt)
    .filter((_, at, all) => at < MOST_ATTEMPTS || at === all.length - 1)
    .map(({ end, received }) => ({ conversation: upTo(end), received }));
  const original = earlierAttempts.at(-1);
  const endsInReply = original && !isPrompt(messages.at(-1));
  // A coding client sends the start of a reply back only after a lost connection.
  const isPrefilled = endsInReply && (given.takesPrefill || (caller.client !== undefined && !given.format));
  if (isPrefilled && given.format) {
    const reason = "The last message is the start of the assistant's answer, which can't be combined with JSON output.";
    throw new BridgeError('bad_request', reason, 'Leave out one of the two; nothing was sent.');
  }
  const conversation = isPrefilled ? { ...original.conversation, prefill: original.received } : upTo(messages.length);
  const intent = readIntent((original?.conversation ?? conversation).messages, caller);
  // The user's request has had its answer, so it calls for no local work now.
  if (endsInReply && !isPrefilled) intent.words = '';
  const { open } = foldSteps(messages, false);
  const openSequence = open && !original && mayGoOn(open, caller) ? open : undefined;
  const asideAt = intent.isParallelAside && !original ? readIntent(messages, caller).aside?.message : undefined;
  const between = asideAt && askedBetweenSteps(messages, asideAt);
  if (!between) return { conversation, intent, earlierAttempts, openSequence };
  const aside = {
    ...conversation,
    messages: withRepliesRejoined(between.messages, isPrompt),
    transient: [...between.transient, ...(transient ?? [])],
  };
  return { conversation: aside, intent: readIntent(aside.messages, caller), earlierAttempts: [], openSequence };
}

/** The steps may yet go on, so nothing may stand in the history where their next results will. */
function askedBetweenSteps(
  messages: Message[],
  asideAt: number,
): { messages: Message[]; transient: Message[] } | undefined {
  const { open, messages: before } = foldSteps(messages.slice(0, asideAt), false);
  if (!open) return undefined;
  const note = 'The calls of your last reply in the conversation that have no result have not run yet.';
  return {
    messages: [...before.slice(0, before.length - open.others.length), ...foldSteps(messages.slice(asideAt)).messages],
    transient: [{ role: 'system', parts: [note], isNote: true }, ...open.others],
  };
}

type IsPrompt = (message: Message | undefined) => boolean;

/** A broken attempt leaves one behind. */
function isEmptyReply(message: Message, isLast: boolean): boolean {
  return message.role === 'assistant' && !message.calls.length && !message.text.trim() && (isLast || !message.records);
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
 * After each dropped connection a client may add the text that it got, a prompt to go on, or both. This finds where
 * the messages of each earlier attempt ended, newest first, with all the text that was received since.
 */
function attemptsIn(messages: Message[], isPrompt: IsPrompt): { end: number; received: string }[] {
  const attempts: { end: number; received: string }[] = [];
  let end = messages.length;
  let received = '';
  do {
    const before = end;
    if (end > 1 && isPrompt(messages[end - 1])) end--;
    const last = messages[end - 1];
    if (end > 1 && last?.role === 'assistant' && !last.calls.length) {
      received = last.text + received;
      end--;
    }
    if (end === before) break;
    attempts.push({ end, received });
  } while (isPrompt(messages[end - 1]));
  return attempts;
}

/** A reply that reached the client in parts, with prompts to go on between them, is one reply to its thread. */
function withRepliesRejoined(messages: Message[], isPrompt: IsPrompt): Message[] {
  const rejoined: Message[] = [];
  for (const message of messages) {
    if (message.role !== 'assistant' || !isPrompt(rejoined.at(-1))) {
      rejoined.push(message);
      continue;
    }
    while (isPrompt(rejoined.at(-1))) rejoined.pop();
    const half = rejoined.at(-1);
    if (half?.role !== 'assistant' || half.calls.length) rejoined.push(message);
    else rejoined[rejoined.length - 1] = { ...message, text: half.text + message.text };
  }
  return rejoined;
}
