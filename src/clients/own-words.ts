import { type Ask, type Message, type Part, partsOf, textsOf } from '../conversation/conversation.js';
import { KNOWN_CLIENTS } from './known.js';
import { type Unwrapped, unwrap } from './wrappers.js';

const WORD_TAGS = new Set(KNOWN_CLIENTS.flatMap(({ wordTags = [] }) => wordTags));
/** A longer run of messages with no word of the user's is not searched to its start. */
const MOST_WRAPPERS = 50;

/** Splits a user message into what the user typed and what a client added. */
export function ownWords(parts: Part[]): Unwrapped {
  const own = KNOWN_CLIENTS.reduce((rest, habits) => habits.ownParts?.(rest) ?? rest, parts);
  const { words, hasContent } = unwrap(textsOf(own).join('\n'), WORD_TAGS);
  return { words, hasContent: hasContent || own.some((part) => typeof part !== 'string') };
}

/** The newest message in which the user says something, and what has happened since. */
export function readAsk(messages: Message[]): Ask {
  const ask: Ask = {
    words: '',
    hasContent: false,
    hasPast: false,
    hasEarlierWork: false,
    toolsRun: [],
    wasDenied: false,
    isClientsOwn: false,
    isPlanning: () => isPlanning(messages),
  };
  let [at, wrappers] = [messages.length, 0];
  while (--at >= 0 && wrappers < MOST_WRAPPERS) {
    const message = messages[at] as Message;
    if (message.role === 'result' && isDenial(message.parts)) ask.wasDenied = true;
    else if (message.role === 'result') ask.toolsRun.push(message.name);
    if (message.role !== 'user') continue;
    const { words, hasContent } = ownWords(message.parts);
    const belongsToResult = KNOWN_CLIENTS.some(({ addedToResults }) => addedToResults?.test(words));
    wrappers++;
    ask.hasContent ||= hasContent;
    if (belongsToResult || (!words && (!hasContent || messages[at - 1]?.role !== 'assistant'))) continue;
    ask.words = KNOWN_CLIENTS.some(({ carriedSummary }) => carriedSummary?.test(words)) ? '' : words;
    ask.isClientsOwn = KNOWN_CLIENTS.some(({ ownRequest }) => ownRequest?.test(words));
    break;
  }
  ask.hasEarlierWork = messages.some(({ role }, place) => role === 'result' && place < at);
  ask.hasPast = messages.some(({ role }, place) => role === 'assistant' && place < at);
  return ask;
}

function isDenial([first]: Part[]): boolean {
  return typeof first === 'string' && KNOWN_CLIENTS.some(({ denial }) => denial?.test(first));
}

/** The newest thing that a client says of its mode holds. */
function isPlanning(messages: Message[]): boolean {
  for (const message of messages.toReversed()) {
    if (message.role === 'assistant' || message.role === 'result') continue;
    for (const text of textsOf(partsOf(message)).reverse()) {
      const said = KNOWN_CLIENTS.map((habits) => habits.planMode?.(text)).find((mode) => mode !== undefined);
      if (said !== undefined) return said;
    }
  }
  return false;
}
