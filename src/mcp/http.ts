import type { IncomingMessage, ServerResponse } from 'node:http';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import type { ToolServer } from './toolbox.js';

const BOTH_FORMS = 'application/json, text/event-stream';

interface HttpExchange {
  request: IncomingMessage;
  response: ServerResponse;
  body: unknown;
  stopping: AbortSignal;
  host: string;
}

/** Stateless Streamable HTTP: a server and a transport for each request. */
export async function answerOverHttp(
  tools: ToolServer,
  { request, response, body, stopping, host }: HttpExchange,
): Promise<void> {
  const whenReplied = (then: () => void): void => void response.once('finish', then);
  const server = tools.createServer({ whenReplied, stopping, host, isPersistent: false });
  const enableJsonResponse = !request.headers.accept?.includes('text/event-stream');
  // The SDK refuses a host that does not name both forms. It reads the raw headers.
  const others = request.rawHeaders.filter((_, at, all) => all[at - (at % 2)]?.toLowerCase() !== 'accept');
  request.rawHeaders = [...others, 'accept', BOTH_FORMS];
  request.headers.accept = BOTH_FORMS;
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse });
  response.once('close', () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response, body);
}
