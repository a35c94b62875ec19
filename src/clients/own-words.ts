import type { Part } from '../conversation/conversation.js';

export interface OwnWords {
  text: string;
  reminders: string[];
  /** The client has already put a file's content in the message. */
  hasFile: boolean;
}

const FILE_NOTE = 'Called the Read tool with the following input:';

/** Splits a user message into what the user typed and what OpenCode added. */
export function ownWords(parts: Part[]): OwnWords {
  const texts = parts.filter((part) => typeof part === 'string');
  const isFileNote = (part: Part | undefined): boolean => typeof part === 'string' && part.startsWith(FILE_NOTE);
  const typed = parts.filter((part, at) => typeof part === 'string' && !isFileNote(part) && !isFileNote(parts[at - 1]));
  const [before = '', ...sections] = typed.join('\n').split('<system-reminder>');
  const halves = sections.map((section) => section.split('</system-reminder>'));
  const text = [before, ...halves.flatMap((half) => half.slice(1))].join('\n').trim();
  return {
    // `opencode run` puts quotes around an argument that has spaces.
    text: /^".*"$/s.test(text) ? text.slice(1, -1).replaceAll('\\"', '"') : text,
    reminders: halves.map(([reminder = '']) => reminder),
    hasFile: texts.some(isFileNote),
  };
}
