import { BridgeError } from '../../base/errors.js';
import { exactJson } from '../../base/exact-json.js';
import type { Caller } from '../../clients/habits.js';
import { invitesRetry, openAiError, statusOf } from '../errors.js';
import { type Protocol, type Refusal, withTextInOnePiece } from '../protocol.js';
import { readRequest } from './read-request.js';
import { StoredResponses } from './stored-responses.js';
import { ResponseWriter } from './write-reply.js';

/** OpenAI's Responses API. */
export function responses(): Protocol {
  const stored = new StoredResponses();
  return {
    path: '/v1/responses',
    read(body, caller) {
      const request = readRequest(body, stored, caller);
      const writerFor = (id: string): ResponseWriter => new ResponseWriter(request, id, caller, stored);
      return {
        ...request,
        stream: (id) => withTextInOnePiece(writerFor(id), caller),
        whole(id, answer) {
          const writer = writerFor(id);
          if (answer.reasoning) writer.add({ type: 'reasoning', text: answer.reasoning });
          for (const query of answer.searches) writer.add({ type: 'search', query });
          if (answer.text) writer.add({ type: 'text', text: answer.text });
          writer.add(answer);
          return exactJson(writer.response);
        },
      };
    },
    refuse,
    tokenCount: { path: '/input_tokens', reply: (input_tokens) => ({ object: 'response.input_tokens', input_tokens }) },
    routes: [
      { method: 'get', path: '/:id', reply: (id) => stored.get(id) },
      {
        method: 'delete',
        path: '/:id',
        reply(id) {
          stored.delete(id);
          return { id, object: 'response', deleted: true };
        },
      },
      { method: 'get', path: '', reply: refusing('WebSocket is not supported.', 'POST with stream: true.') },
      {
        method: 'post',
        path: '/compact',
        reply: refusing('Compaction is not supported.', 'Ask for a summary in a message.'),
      },
    ],
  };
}

function refusing(reason: string, nextStep: string): () => never {
  return () => {
    throw new BridgeError('bad_request', reason, nextStep);
  };
}

function refuse(error: BridgeError, caller: Caller): Refusal {
  const usual = statusOf(error);
  const body = { error: openAiError(error, caller) };
  const isRaw = caller.client?.showsRawErrors ?? false;
  const isFinal = error.billed || error.code === 'budget_reached' || (isRaw && !invitesRetry(usual));
  // It compacts on the code, which only JSON can carry.
  const isPlain = isRaw && isFinal && error.code !== 'context_length_exceeded';
  return { status: isFinal ? 400 : usual, body: isPlain ? error.message : body };
}
