import { spawn } from 'node:child_process';
import { once } from 'node:events';
import os from 'node:os';
import { BridgeError } from '../../src/base/errors.js';
import type { Environment } from '../../src/base/variables.js';
import type { Bridge } from '../../src/bridge.js';
import { LAUNCHABLE, SET_UPS } from '../clients/index.js';
import { isOnPath } from '../clients/set-up.js';
import { remark, saySnippet } from '../terminal.js';
import { ensureRunning } from './service.js';

export function showConfig({ settings }: Bridge, { client }: { client: keyof typeof SET_UPS }): void {
  saySnippet(SET_UPS[client].snippet(settings));
}

export async function launch(
  bridge: Bridge,
  { client: name, args }: { client: keyof typeof LAUNCHABLE; args: string[] },
): Promise<number> {
  const client = LAUNCHABLE[name];
  const objection = client.objectTo(args);
  if (objection) throw new BridgeError('bad_request', objection, `Leave it out, or run plain \`${client.program}\`.`);
  if (!isOnPath(client.program, process.env)) {
    throw new BridgeError(
      'command_failed',
      `There is no ${client.program} on PATH.`,
      `Install it with \`${client.howToInstall}\`.`,
    );
  }
  if (!(await ensureRunning(bridge)).wasRunning) remark('Started the service.');
  const { flags, afterExit } = client.prepare(bridge.settings, process.env);
  return runInOurPlace(client.program, [...flags, ...args]).finally(afterExit);
}

/** With our terminal, signals and exit status. */
async function runInOurPlace(program: string, args: string[]): Promise<number> {
  const child = spawn(program, args, { stdio: 'inherit', env: withoutProxyForLoopback(process.env) });
  // A terminal sends its two signals to the child as well, and a second Ctrl-C means more than the first.
  const hasTerminal = process.stdin.isTTY || process.stderr.isTTY;
  for (const signal of ['SIGINT', 'SIGQUIT'] as const) process.on(signal, () => hasTerminal || child.kill(signal));
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
  const [status, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return status ?? 128 + os.constants.signals[signal];
}

/** A proxy would get the client's prompts, and could not reach the service. */
function withoutProxyForLoopback(env: Environment): Environment {
  if (!Object.keys(env).some((name) => /^(?:https?|all)_proxy$/i.test(name) && env[name])) return env;
  const exempt = env.no_proxy ?? env.NO_PROXY;
  const list = exempt === '*' ? exempt : [exempt, '127.0.0.1'].filter(Boolean).join();
  return { ...env, NO_PROXY: list, no_proxy: list };
}
