import { isObject } from '../base/json.js';
import { type Conversation, partsOf, textsOf } from '../conversation/conversation.js';
import { type Habits, insideTag, titleFrom } from './habits.js';
import { unwrap } from './wrappers.js';

const TITLE_CHARS = 50;

function localTitle({ messages, tools, format }: Conversation): string | undefined {
  const { properties } = format?.schema ?? {};
  if (tools.length || !isObject(properties) || String(Object.keys(properties)) !== 'title') return undefined;
  const words = insideTag(textsOf(messages.slice(-1).flatMap(partsOf)).join('\n'), 'session');
  return words === undefined
    ? undefined
    : JSON.stringify({ title: titleFrom(unwrap(words, new Set()).words, TITLE_CHARS) });
}

export const claudeCode: Habits = {
  product: /^claude-(?:cli|code)$/i,
  planMode(text) {
    const [on, off] = [/Plan mode (?:is|still) active/.test(text), text.includes('Exited Plan Mode')];
    return on || off ? !off : undefined;
  },
  ownRequest:
    /^(?:CRITICAL: Respond with TEXT ONLY|This session is being continued from a previous|\[SUGGESTION MODE|The user stepped away)/,
  addedToResults: /^(?:Base directory for this skill|\[Request interrupted by user[^\]]*\]$)/,
  plea: /^(?:<system-reminder>\s*)?Your response (?:above )?was cut off/,
  // The first system block differs between conversations, and means nothing to the model.
  tidy(conversation) {
    const [first, ...rest] = conversation.messages;
    if (first?.role !== 'system' || !textsOf(first.parts)[0]?.startsWith('x-anthropic-billing-header:'))
      return conversation;
    return {
      ...conversation,
      messages: [...(first.parts.length > 1 ? [{ ...first, parts: first.parts.slice(1) }] : []), ...rest],
    };
  },
  answerLocally(conversation, { habits, isAnonymous }, maxTokens) {
    if (habits !== claudeCode && !isAnonymous) return undefined;
    if (maxTokens !== 1) return localTitle(conversation);
    // `/model` checks a name by asking for one token. A safety check may do so too, but about a long text.
    const size = textsOf(conversation.messages.filter(({ role }) => role !== 'system').flatMap(partsOf)).join(
      '',
    ).length;
    return size < 40 ? 'OK' : undefined;
  },
};
