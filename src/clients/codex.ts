import { isObject, parseJson } from '../base/json.js';
import { textsOf } from '../conversation/conversation.js';
import { type Habits, titleFrom } from './habits.js';

const TITLE_CHARS = 36;

export const codex: Habits = {
  product: /^codex/i,
  // AGENTS.md comes as a user message, and an editor puts its open files before the words.
  ownParts: (parts) =>
    parts.flatMap((part) => {
      if (typeof part !== 'string') return part;
      if (part.startsWith('# AGENTS.md instructions')) return [];
      return part.startsWith('# Context from my IDE') ? (part.split(/^## My request for Codex:/m).at(-1) ?? '') : part;
    }),
  planMode: (text) =>
    text.startsWith('<collaboration_mode>') ? /^<collaboration_mode>\s*# Plan Mode/.test(text) : undefined,
  ownRequest: /^You are performing a CONTEXT CHECKPOINT COMPACTION/,
  carriedSummary: /^Another language model started to solve this problem/,
  denial: /^(?:exec command|patch) rejected by user/,
  // The same header marks a safety review, which only a model may answer.
  answerLocally({ messages }, { headers }) {
    const metadata = parseJson(String(headers['x-codex-turn-metadata'] ?? 'null'));
    if (!isObject(metadata) || metadata.thread_source !== 'thread_title') return undefined;
    const last = messages.findLast((message) => message.role === 'user');
    const text = last?.role === 'user' ? textsOf(last.parts).join('\n') : '';
    return JSON.stringify({ title: titleFrom(text.replace(/^.*?User prompt:/s, ''), TITLE_CHARS) });
  },
};
