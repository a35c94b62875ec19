import { BridgeError } from '../src/base/errors.js';
import type { Log } from '../src/base/log.js';
import { RUNNING } from '../src/base/package-info.js';
import { stopSignal } from '../src/base/processes.js';
import { SECOND } from '../src/base/time.js';
import { isLoopback } from '../src/base/urls.js';
import type { ToolServer } from '../src/mcp/toolbox.js';
import type { AccessKey } from './access.js';
import { App } from './app.js';
import { type Address, listen } from './listen.js';

/** Only POST /mcp and GET /healthz, on any address. It returns after SIGTERM. */
export async function serveMcpOverHttp(
  tools: ToolServer,
  address: Address,
  key: AccessKey,
  log: Log,
  onListening?: () => void,
): Promise<void> {
  const { host, port } = address;
  if (!isLoopback(host) && !key.value) {
    const reason = `${host} is not a loopback address, so callers cannot be known by their OS user.`;
    throw new BridgeError('bad_settings', reason, `Set ${key.setting}.`);
  }
  const stopped = stopSignal();
  const app = new App(tools, key, log);
  const server = await listen(app.koa, address);
  onListening?.();
  log.info(`hyperagent-svc ${RUNNING.version} serves MCP at /mcp on ${host}, port ${port}`);
  await stopped;
  server.close();
  await app.finish(2 * SECOND);
}
