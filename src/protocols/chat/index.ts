import { openAiError, statusOf } from '../errors.js';
import type { Protocol } from '../protocol.js';
import { readRequest } from './read-request.js';
import { chunkWriter, wholeCompletion } from './write-reply.js';

/** OpenAI's Chat Completions. */
export const chatCompletions: Protocol = {
  path: '/v1/chat/completions',
  read(body, caller) {
    const request = readRequest(body, caller);
    return {
      ...request,
      keepsReasoningApart: true,
      stream: (id) => chunkWriter(request, id, caller),
      whole: (id, answer) => JSON.stringify(wholeCompletion(request, id, answer)),
    };
  },
  refuse: (error, caller) => ({ status: statusOf(error), body: { error: openAiError(error, caller) } }),
};
