import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { LIMITS } from '../base/limits.js';
import { stopSignal } from '../base/processes.js';
import type { ToolServer } from './toolbox.js';

/** Serves one host. Once the host has gone, it returns as soon as `finishWork` does, or on a signal. */
export async function serveOverStdio(tools: ToolServer, finishWork: () => Promise<unknown>): Promise<void> {
  // The reply is written before the next turn of the event loop, and an empty write ends only after it.
  const whenReplied = (then: () => void): void => {
    const confirm = (failure?: Error | null): void => {
      if (!failure && server.transport) then();
    };
    setImmediate(() => process.stdout.write('', confirm));
  };
  const server = tools.createServer({ whenReplied, isPersistent: true });
  const hostLeft = new Promise<void>((resolve) => {
    server.onclose = resolve;
  });
  const signalled = stopSignal();
  // The SDK's transport ignores the end of its input. The wait lets quick calls in a piped script answer first.
  process.stdin.once('end', () => setTimeout(() => server.close(), 250));
  process.stdout.on('error', () => server.close());
  process.stderr.on('error', () => {});
  process.on('SIGHUP', () => server.close());

  tools.watch(() => void server.sendToolListChanged().catch(() => {}));
  await server.connect(new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: LIMITS.requestBytes }));
  await Promise.race([hostLeft.then(finishWork), signalled]);
  await server.close();
}
