import { findModel } from '../../base/models.js';
import type { Caller } from '../../clients/habits.js';
import { estimateHistory } from '../../conversation/tokens.js';
import type { Protocol } from '../protocol.js';
import { readRequest } from './read-request.js';
import { refuse } from './write-error.js';
import { MessageWriter, wholeMessage } from './write-reply.js';

/** Anthropic's Messages API. */
export const messages: Protocol = {
  path: '/v1/messages',
  read(body, caller) {
    const request = readRequest(body, caller);
    return {
      ...request,
      stream: (id) => new MessageWriter(request, id, caller),
      whole: (id, answer) => wholeMessage(request, id, answer),
    };
  },
  refuse,
  freeRoutes: { '/count_tokens': countTokens },
};

function countTokens(body: unknown, caller: Caller): object {
  const { model, conversation } = readRequest(body, caller);
  findModel(model, 'max');
  return { input_tokens: Math.max(1, estimateHistory(conversation)) };
}
