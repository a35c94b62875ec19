import { isObject } from '../../base/json.js';
import { type Conversation, partsOf, textsOf } from '../../conversation/conversation.js';
import type { Client } from '../client.js';
import { type Habits, insideTag, titleFrom } from '../habits.js';
import { unwrap } from '../wrappers.js';
import { CLAUDE_TIERS } from './tiers.js';

const TITLE_CHARS = 50;

function localTitle({ messages, tools, format }: Conversation): string | undefined {
  const { properties } = format?.schema ?? {};
  if (tools.length || !isObject(properties) || String(Object.keys(properties)) !== 'title') return undefined;
  const words = insideTag(textsOf(messages.slice(-1).flatMap(partsOf)).join('\n'), 'session');
  return words === undefined
    ? undefined
    : JSON.stringify({ title: titleFrom(unwrap(words, new Set()).words, TITLE_CHARS) });
}

const habits: Habits = {
  product: /^claude-(?:cli|code)$/i,
  runsCalls: 'in order',
  joinsPrompts: true,
  finalStatus: 424,
  refusesSignature: true,
  planMode(text) {
    const on = /Plan mode (?:is|still) active/.test(text);
    const off = text.includes('Exited Plan Mode');
    return on || off ? !off : undefined;
  },
  purposeOf(headers) {
    const requestClass = String(headers['x-claude-code-request-class']);
    if (requestClass === 'auxiliary' || requestClass === 'compaction') return requestClass;
    return requestClass === 'subagent' || headers['x-claude-code-agent-id'] ? 'subagent' : undefined;
  },
  compactionPrompt: /^CRITICAL: Respond with TEXT ONLY/,
  sideQuestionPrompt: /^(?:\[SUGGESTION MODE|The user stepped away|<system-reminder>\s*This is a side question)/,
  interruption: /^\[Request interrupted by user[^\]]{0,40}\]\s*$/,
  continuePrompt: /^(?:<system-reminder>\s*)?Your response (?:above )?was cut off/,
  relayedMessage: /^This session is being continued from a previous/,
  refusedResult:
    /^(?:The user doesn't want to|Permission (?:to use|for this).{0,200} denied|Permission denied by user|Claude requested permissions)/,
  addedToResults: /^Base directory for this skill/,
  // A subagent's file can pin one of Anthropic's ids, which no setting of Claude Code's maps.
  aliasFor: (model) =>
    model.startsWith('claude-') ? CLAUDE_TIERS[/sonnet|haiku/.test(model) ? 'small' : 'large'] : undefined,
  // The first system block differs between conversations, and means nothing to the model.
  normalize(conversation) {
    const [first, ...rest] = conversation.messages;
    if (first?.role !== 'system' || !textsOf(first.parts)[0]?.startsWith('x-anthropic-billing-header:'))
      return conversation;
    return {
      ...conversation,
      messages: [...(first.parts.length > 1 ? [{ ...first, parts: first.parts.slice(1) }] : []), ...rest],
    };
  },
  answerLocally(conversation, { client, isAnonymous }, maxTokens) {
    if (client !== habits && !isAnonymous) return undefined;
    if (maxTokens !== 1) return localTitle(conversation);
    // `/model` checks a name by asking for one token after one word. A safety check has much more to say.
    const texts = textsOf(conversation.messages.flatMap(partsOf));
    const asked = textsOf(conversation.messages.filter(({ role }) => role !== 'system').flatMap(partsOf)).join(' ');
    return /^\s*\w{1,12}\W{0,3}$/.test(asked) && texts.join('').length < 500 ? 'OK' : undefined;
  },
};

export const claudeCode: Client = {
  name: 'claude',
  habits,
  loadSetUp: async () => (await import('./set-up.js')).setUp,
};
