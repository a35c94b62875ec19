import type { IncomingMessage, ServerResponse } from 'node:http';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import type { ToolServer } from './toolbox.js';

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
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  response.once('close', () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response, body);
}
