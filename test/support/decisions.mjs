// A request's way through the pure functions alone, for tests in the form of a table.
import { callerOf } from '../../src/clients/caller.js';
import { interpret } from '../../src/clients/interpret.js';
import { judge } from '../../src/conversation/judge.js';
import { renderMessage } from '../../src/conversation/render.js';
import { threadQuery } from '../../src/conversation/thread-query.js';
import { planUpdate } from '../../src/conversation/thread-update.js';
import { chatCompletions } from '../../src/protocols/chat/index.js';
import { messages } from '../../src/protocols/messages/index.js';
import { responses } from '../../src/protocols/responses/index.js';

export const TAG = 'tagtagtagtag';

export const callOf = (name, args = {}) =>
  `<local-call-${TAG}>\n${JSON.stringify({ name: `local_${name}`, arguments: args })}\n</local-call-${TAG}>\n`;

export function read(route, body, userAgent = 'node') {
  const caller = callerOf({ 'user-agent': userAgent });
  const protocol = [chatCompletions, messages, responses()].find(({ path }) => path === route);
  const exchange = protocol.read({ model: 'fable-5', ...body }, caller);
  return { ...exchange, ...interpret(exchange.conversation, caller) };
}

/** What a new thread is sent. */
export function firstMessage(route, body) {
  const { conversation, intent } = read(route, body);
  const { update } = planUpdate(threadQuery(conversation, intent, { model: 'm', effort: 'max', session: '' }));
  return renderMessage(conversation, update, TAG, new Set());
}

/** On the model's reply to a body of Chat Completions. */
export function verdictOn(text, body, draft = {}, context = {}) {
  const { conversation, intent } = read(chatCompletions.path, body);
  return judge(
    { text, questions: [], usedRemoteTool: false, ...draft },
    { conversation, intent, tag: TAG, ...context },
  );
}
