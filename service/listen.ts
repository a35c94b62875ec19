import { once } from 'node:events';
import http from 'node:http';
import type Koa from 'koa';
import { BridgeError, systemCode } from '../src/base/errors.js';
import { MINUTE } from '../src/base/time.js';

export interface Address {
  host: string;
  port: number;
  /** What the user changes to get another address. */
  setting: string;
}

export async function listen(app: Koa, { host, port, setting }: Address): Promise<http.Server> {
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
