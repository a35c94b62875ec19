import { ourCommand, ourCommandLine } from '../../src/base/advice.js';
import { BridgeError } from '../../src/base/errors.js';
import { isWithinEdits } from '../../src/base/spelling.js';
import type { Bridge } from '../../src/bridge.js';
import { CLIENTS, loadSetUps } from '../../src/clients/index.js';
import type { LocalState } from '../../src/local-state.js';
import { contextOf } from '../../src/set-up/context.js';
import { isOnPath } from '../../src/set-up/program.js';
import type { SetUp } from '../../src/set-up/set-up.js';
import { say, saySnippet } from '../terminal.js';

function setUpOf(client: string): Promise<SetUp> | undefined {
  return CLIENTS.find(({ name }) => name === client)?.loadSetUp?.();
}

async function launchable(): Promise<string[]> {
  return [...(await loadSetUps())].flatMap(([name, { launcher }]) => (launcher ? name : []));
}

function unknownClient(command: string, given: string, names: string[]): BridgeError {
  const typed = given.toLowerCase().slice(0, 40);
  const meant = names.find((name) => typed.startsWith(name) || isWithinEdits(typed, name, name.length > 4 ? 2 : 1));
  const nextStep = meant ? `Did you mean ${ourCommand(`${command} ${meant}`)}?` : `It knows ${names.join(', ')}.`;
  return new BridgeError('bad_request', `\`${command}\` knows no client ${JSON.stringify(given)}.`, nextStep);
}

export async function showConfig({ settings }: LocalState, { client }: { client: string }): Promise<void> {
  const setUp = await setUpOf(client);
  if (!setUp) throw unknownClient('config', client, [...(await loadSetUps()).keys(), 'hi']);
  saySnippet(setUp.snippet(contextOf(settings)));
}

export async function launch(bridge: Bridge, { client, args }: { client?: string; args: string[] }): Promise<unknown> {
  if (!client) return say(await describeLaunchable());
  const launcher = (await setUpOf(client))?.launcher;
  if (!launcher) throw unknownClient('launch', client, await launchable());
  return (await import('../launch/launch.js')).launchClient(bridge, client, launcher, args);
}

export async function describeLaunchable(): Promise<string> {
  const names = await launchable();
  const commands = names.filter(isOnPath).map((name) => `  ${ourCommandLine(`launch ${name}`)}`);
  if (commands.length) return `These clients are on PATH:\n${commands.join('\n')}`;
  return `No client is on PATH. Install one of ${names.join(', ')}; or for an SDK, see ${ourCommand('config --help')}.`;
}
