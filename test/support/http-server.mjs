import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';

/** A loopback server whose handler gets the whole request, with `send` for a plain reply. */
export async function startServer(handle) {
  const server = http.createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    const raw = await buffer(request).catch(() => undefined);
    if (!raw) return;
    const url = new URL(request.url, 'http://127.0.0.1');
    const isJson = raw.length && request.headers['content-type'] === 'application/json';
    const send = (status, body = {}, headers = {}) => {
      response.writeHead(status, { 'content-type': 'application/json', ...headers });
      response.end(typeof body === 'string' ? body : JSON.stringify(body));
      return true;
    };
    const { method, headers } = request;
    await handle({
      method,
      path: url.pathname,
      query: url.searchParams,
      headers,
      raw,
      body: isJson ? JSON.parse(raw) : {},
      send,
      response,
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return { server, port, url: `http://127.0.0.1:${port}`, close: () => server.close().closeAllConnections() };
}

/**
 * Below the range that the OS hands to outgoing connections. Each of Vitest's workers goes round a thousand of its own,
 * so that no other test takes a port before its owner listens on it.
 */
const FIRST_PORT = 20_000 + 1000 * (Number(process.env.VITEST_POOL_ID ?? 0) % 12);
let portsTaken = Math.floor(Math.random() * 1000);

export async function freePort() {
  for (;;) {
    const port = FIRST_PORT + (portsTaken++ % 1000);
    const probe = http.createServer().listen(port, '127.0.0.1');
    const isFree = await once(probe, 'listening').then(Boolean, () => false);
    if (isFree) return once(probe.close(), 'close').then(() => port);
  }
}
