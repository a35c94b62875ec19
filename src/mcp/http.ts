import type { IncomingMessage, ServerResponse } from 'node:http';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import type { Toolbox } from './server.js';

interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  body: unknown;
  stopping: AbortSignal;
}

/** Stateless Streamable HTTP: a server and a transport for each request. */
export async function answerOverHttp(toolbox: Toolbox, { request, response, body, stopping }: Exchange): Promise<void> {
  const whenReplied = (then: () => void): void => void response.once('finish', then);
  const server = toolbox.createServer({ whenReplied, stopping, lasts: false });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  response.once('close', () => void server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response, body);
}
