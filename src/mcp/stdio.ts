import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { LIMITS } from '../base/limits.js';
import { createLog } from '../base/log.js';
import { pollFor, SECOND } from '../base/time.js';
import { Bridge } from '../bridge.js';
import { refuseRelativePaths, type Settings } from '../profile/settings.js';
import type { Control } from '../status/report.js';
import { Toolbox } from './server.js';

const CATALOG_POLL_MS = 30 * SECOND;

/** Serves one host. Once the host has gone, it ends as soon as no run needs this process. */
export async function serveStdio(settings: Settings, controlOf: (bridge: Bridge) => Control): Promise<void> {
  refuseRelativePaths(settings);
  const bridge = new Bridge(settings, createLog(settings.debug ? 'debug' : 'warn'));
  const toolbox = new Toolbox(bridge, controlOf(bridge));
  bridge.carrier.start('host');

  // The reply is written before the next turn of the event loop, and an empty write ends only after it.
  const whenReplied = (then: () => void): void => {
    const confirm = (failure?: Error | null): void => {
      if (!failure && server.transport) then();
    };
    setImmediate(() => process.stdout.write('', confirm));
  };
  const server = toolbox.createServer({ whenReplied, lasts: true });
  const hostLeft = new Promise<void>((resolve) => {
    server.onclose = resolve;
  });
  const signalled = new Promise<void>((resolve) => process.once('SIGTERM', resolve).once('SIGINT', resolve));
  // The SDK's transport ignores the end of its input. The wait lets quick calls in a piped script answer first.
  process.stdin.once('end', () => setTimeout(() => server.close(), 100));
  process.stdout.on('error', () => server.close());
  process.stderr.on('error', () => {});
  process.on('SIGHUP', () => server.close());

  const { catalog } = toolbox;
  if (catalog) {
    catalog.onChange = () => void server.sendToolListChanged().catch(() => {});
    setInterval(() => catalog.refresh(), CATALOG_POLL_MS);
  }
  await server.connect(new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: LIMITS.requestBytes }));

  const unneeded = hostLeft.then(() => pollFor(Number.POSITIVE_INFINITY, () => !bridge.carrier.isNeeded()));
  await Promise.race([unneeded, signalled]);
  await server.close();
  await bridge.close();
}
