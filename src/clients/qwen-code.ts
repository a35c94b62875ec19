import { ATTACHED, type Habits } from './habits.js';

const FILES_START = /^[ \t]*(?:--- Content from referenced (?:files|context) ---|Content from @)/m;

/** Qwen Code, and the Gemini CLI that it comes from. Attached files follow the words, in the same part or in later ones. */
export const qwenCode: Habits = {
  product: /^(?:qwen-?code|geminicli)$/i,
  asidePrompt: /^\[SUGGESTION MODE/,
  continuePrompt: /^The connection dropped mid-response\./,
  retriesOnWords: () => true,
  ownParts(parts) {
    const at = parts.findIndex((part) => typeof part === 'string' && FILES_START.test(part));
    const first = parts[at];
    return typeof first === 'string'
      ? [...parts.slice(0, at), first.slice(0, first.search(FILES_START)), ATTACHED]
      : parts;
  },
};
