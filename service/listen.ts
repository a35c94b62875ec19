import { once } from 'node:events';
import http from 'node:http';
import type Koa from 'koa';
import { BridgeError, systemCode } from '../src/base/errors.js';
import type { Network } from '../src/base/network.js';
import { MINUTE, SECOND, withDeadline } from '../src/base/time.js';

/** `setting` is what the user changes to get another address. */
export async function listen(app: Koa, host: string, port: number, setting: string): Promise<http.Server> {
  // Closing an idle connection just as a client reuses it looks like a reset, so clients get to close first.
  const server = http.createServer({ keepAliveTimeout: 10 * MINUTE }, app.callback());
  try {
    await once(server.listen(port, host), 'listening');
    return server;
  } catch (error) {
    const code = systemCode(error);
    const cause = code === 'EADDRINUSE' ? 'is taken' : `cannot be used (${code})`;
    throw new BridgeError(
      'bad_settings',
      `Port ${port} on ${host} ${cause}.`,
      `Stop what holds it, or change ${setting}.`,
    );
  }
}

/**
 * undici and the body parser load parts of themselves at first use, and an upgrade may have replaced
 * those files by then. One call to ourselves loads them now.
 */
export async function loadLazyModules(network: Network, port: number): Promise<void> {
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });
  await withDeadline(5 * SECOND, undefined, async (signal) => {
    const reply = await network.request(new URL(`http://127.0.0.1:${port}/mcp`), {
      method: 'POST',
      headers,
      body,
      signal,
    });
    await reply.body.dump();
  }).catch(() => {});
}

export function stopSignal(): Promise<string> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
}
