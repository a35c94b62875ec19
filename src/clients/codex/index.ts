import type { IncomingHttpHeaders } from 'node:http';
import { isObject, type JsonObject, parseJson } from '../../base/json.js';
import { textsOf } from '../../conversation/conversation.js';
import type { Client } from '../client.js';
import { after, type Habits, titleFrom } from '../habits.js';

const TITLE_CHARS = 36;

function metadataOf(headers: IncomingHttpHeaders): JsonObject {
  const header = headers['x-codex-turn-metadata'];
  const metadata = header && parseJson(String(header));
  return isObject(metadata) ? metadata : {};
}

const habits: Habits = {
  product: /^codex/i,
  runsCalls: 'at once',
  showsRawErrors: true,
  // AGENTS.md comes as a user message, and an editor puts its open files before the words.
  ownParts: (parts) =>
    parts.flatMap((part) => {
      if (typeof part !== 'string') return part;
      if (part.startsWith('# AGENTS.md instructions')) return [];
      return part.startsWith('# Context from my IDE') ? (part.split(/^## My request for Codex:/m).at(-1) ?? '') : part;
    }),
  planMode: (text) =>
    text.startsWith('<collaboration_mode>') ? /^<collaboration_mode>\s*# Plan Mode/.test(text) : undefined,
  purposeOf(headers) {
    const { request_kind, thread_source } = metadataOf(headers);
    if (request_kind === 'compaction') return 'compaction';
    if (thread_source === 'tui_side_chat') return 'side_question';
    return thread_source === 'subagent' || thread_source === 'guardian_review' ? 'subagent' : undefined;
  },
  sessionHeaders(headers) {
    const { thread_source, forked_from_thread_id: parent } = metadataOf(headers);
    const isForked = thread_source === 'tui_side_chat' && typeof parent === 'string';
    return isForked ? { 'session-id': parent, 'thread-id': parent } : headers;
  },
  asideBoundary: /^(?:<side_conversation>|Side conversation boundary\.)/,
  compactionPrompt: /^You are performing a CONTEXT CHECKPOINT COMPACTION/,
  interruption: /^<turn_aborted>/,
  relayedMessage: /^Another language model started to solve this problem|^Message Type: [A-Z_]+$/m,
  refusedResult: /^(?:exec command|patch) rejected|^exec_command failed.*rejected by user/,
  unfinishedResult: /^(?:.*\n){0,2}(?:Process running with session ID|(?:command )?aborted by user)/,
  userAction: /^<user_(?:shell_command|action)>/,
  failedResult: /^apply_patch verification failed|^(?:.*\n){0,2}(?:Process exited with code|Exit code:) -?[1-9]/,
  // The same header marks a safety review, which only a model may answer.
  answerLocally({ messages }, { headers }) {
    if (metadataOf(headers).thread_source !== 'thread_title') return undefined;
    const last = messages.findLast((message) => message.role === 'user');
    const text = last?.role === 'user' ? textsOf(last.parts).join('\n') : '';
    return JSON.stringify({ title: titleFrom(after('User prompt:', text), TITLE_CHARS) });
  },
};

export const codex: Client = { name: 'codex', habits, loadSetUp: async () => (await import('./set-up.js')).setUp };
