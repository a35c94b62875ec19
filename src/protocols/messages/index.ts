import { type Protocol, withTextInOnePiece } from '../protocol.js';
import { readRequest } from './read-request.js';
import { refuse } from './write-error.js';
import { MessageWriter, wholeMessage } from './write-reply.js';

/** Anthropic's Messages API. */
export const messages: Protocol = {
  path: '/v1/messages',
  // The AI SDK adds no /v1 to ANTHROPIC_BASE_URL.
  otherPath: '/messages',
  read(body, caller) {
    const request = readRequest(body, caller);
    return {
      ...request,
      stream: (id) => withTextInOnePiece(new MessageWriter(request, id, caller), caller),
      whole: (id, answer) => wholeMessage(request, id, answer, caller),
    };
  },
  refuse,
  tokenCount: { path: '/count_tokens', reply: (input_tokens) => ({ input_tokens }) },
};
