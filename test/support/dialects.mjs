// A light streaming client for all three protocols. It takes and gives messages in the shape of Chat Completions.
import http from 'node:http';
import { createParser } from 'eventsource-parser';

const callOf = (id, name, args) => ({ id, type: 'function', function: { name, arguments: args } });

export const DIALECTS = {
  chat: {
    route: '/v1/chat/completions',
    body: (messages, tools) => ({ messages, tools }),
    hear({ choices: [{ delta, finish_reason } = {}] = [], type, content }, reply) {
      reply.calls.push(...(delta?.tool_calls ?? []));
      reply.isWhole ||= Boolean(finish_reason);
      // The bare pipe passes on Hyperagent's own frames.
      return type === 'text' ? content : delta?.content;
    },
  },
  responses: {
    route: '/v1/responses',
    body: (messages, tools) => ({
      store: false,
      tools: tools?.map((tool) => ({ type: 'function', ...tool.function })),
      input: messages.flatMap(({ role, content, tool_calls = [], tool_call_id }) =>
        role === 'tool'
          ? { type: 'function_call_output', call_id: tool_call_id, output: content }
          : [
              ...(content ? [{ role, content }] : []),
              ...tool_calls.map((call) => ({ type: 'function_call', call_id: call.id, ...call.function })),
            ],
      ),
    }),
    hear({ type, delta, item, response }, reply) {
      if (type === 'response.output_item.done' && item.call_id)
        reply.calls.push(callOf(item.call_id, item.name, item.arguments));
      if (type === 'response.failed') reply.error = response.error;
      reply.isWhole ||= type === 'response.completed';
      return type === 'response.output_text.delta' ? delta : '';
    },
  },
  messages: {
    route: '/v1/messages',
    body: (messages, tools) => ({
      max_tokens: 1000,
      system: messages.find(({ role }) => role === 'system')?.content,
      tools: tools?.map(({ function: { parameters, ...tool } }) => ({ ...tool, input_schema: parameters })),
      messages: messages.filter(({ role }) => role !== 'system').map(inAnthropicShape),
    }),
    hear({ type, delta, content_block: block }, reply) {
      if (block?.type === 'tool_use') reply.calls.push(callOf(block.id, block.name, ''));
      if (delta?.partial_json) reply.calls.at(-1).function.arguments += delta.partial_json;
      reply.isWhole ||= type === 'message_stop';
      return delta?.text;
    },
  },
};

function inAnthropicShape({ role, content, tool_calls, tool_call_id }) {
  if (role === 'tool') return { role: 'user', content: [{ type: 'tool_result', tool_use_id: tool_call_id, content }] };
  if (!tool_calls) return { role, content };
  const uses = tool_calls.map(({ id, function: { name, arguments: args } }) => ({
    type: 'tool_use',
    id,
    name,
    input: JSON.parse(args),
  }));
  return { role, content: [...(content ? [{ type: 'text', text: content }] : []), ...uses] };
}

export class DialectClient {
  #agent = new http.Agent({ keepAlive: true });

  constructor(port, dialect, fields = { model: 'fable-5' }) {
    Object.assign(this, { port, dialect, fields });
  }

  /** The clock starts once the body is ready. `leave` hangs up at the first text. A lost connection gives no `status`. */
  ask(messages, { tools, leave, headers } = {}) {
    const { route, body, hear } = DIALECTS[this.dialect];
    const bytes = Buffer.from(JSON.stringify({ ...this.fields, stream: true, ...body(messages, tools) }));
    const reply = { text: '', calls: [], isWhole: false };
    const start = performance.now();
    return new Promise((resolve) => {
      const finish = () => resolve({ ...reply, totalMs: performance.now() - start });
      const onEvent = ({ data }) => {
        if (data === '[DONE]') return;
        const frame = JSON.parse(data);
        const text = hear(frame, reply) ?? '';
        if (text) reply.firstMs ??= performance.now() - start;
        reply.text += text;
        reply.error ??= frame.error;
        if (text && leave) request.destroy();
      };
      const options = { host: '127.0.0.1', port: this.port, path: route, method: 'POST', agent: this.#agent };
      const request = http.request(
        { ...options, headers: { 'content-type': 'application/json', ...headers } },
        (response) => {
          reply.status = response.statusCode;
          if (reply.status !== 200) reply.error = { status: reply.status };
          response
            .setEncoding('utf8')
            .on('data', createParser({ onEvent }).feed)
            .on('close', finish)
            .on('error', finish);
        },
      );
      request.on('error', finish).end(bytes);
    });
  }
}
