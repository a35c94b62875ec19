import { ourCommand } from '../../src/base/advice.js';
import type { Bridge } from '../../src/bridge.js';
import { LAUNCHABLE, SET_UPS } from '../clients/index.js';
import type { ClientSetUp } from '../clients/set-up.js';
import { launchClient } from '../launch/launch.js';
import { isOnPath } from '../program.js';
import { say, saySnippet } from '../terminal.js';

export function showConfig({ settings }: Bridge, { client }: { client: string }): void {
  saySnippet((SET_UPS[client] as ClientSetUp).snippet(settings));
}

export async function launch(bridge: Bridge, { client, args }: { client?: string; args: string[] }): Promise<number> {
  const launcher = SET_UPS[client ?? '']?.launcher?.(bridge.settings);
  if (launcher) return launchClient(bridge, launcher, args);
  say(describeLaunchable());
  return 0;
}

export function describeLaunchable(): string {
  const commands = LAUNCHABLE.filter(isOnPath).map((name) => `  ${ourCommand(`launch ${name}`).replaceAll('`', '')}`);
  if (commands.length) return `These clients are on PATH:\n${commands.join('\n')}`;
  return `No client is on PATH. Install one of ${LAUNCHABLE.join(', ')}; or for an SDK, see ${ourCommand('config openai')}.`;
}
