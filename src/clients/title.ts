import { type Conversation, textOf } from '../conversation/conversation.js';
import { ownWords } from './own-words.js';

const TITLE_CHARS = 50;

/** Answers OpenCode's request for a title from the user's own words, since a model would cost a max-effort turn. */
export function localTitle({ messages, tools }: Conversation): string | undefined {
  const [first] = messages;
  if (tools.length || first?.role !== 'system') return undefined;
  if (!textOf(first.parts).trimStart().startsWith('You are a title generator')) return undefined;
  const last = messages.findLast((message) => message.role === 'user');
  const words = ownWords(last?.role === 'user' ? last.parts : []).text.trim();
  const line = [
    ...words
      .slice(0, 1000)
      .replace(/^Generate a title for this conversation:/, '')
      .replace(/\s+/g, ' ')
      .trim(),
  ];
  if (line.length <= TITLE_CHARS) return line.join('') || 'New conversation';
  const start = line.slice(0, TITLE_CHARS - 1).join('');
  return `${start.replace(/(?<=.{20}) \S*$/, '')}…`;
}
