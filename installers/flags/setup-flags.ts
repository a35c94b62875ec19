import type { Argv } from 'yargs';
import { exitWith } from '../exit.js';
import type { ProfileFlag } from '../profile-flag.js';
import { NOW_FLAG } from './service-flags.js';
import { EVEN_IF_BROKEN, inProfile, wholeNumberFlag } from './shared.js';

async function clientFlags(): Promise<object> {
  const setUps = await (await import('../../src/clients/index.js')).loadSetUps();
  const flag = (name: string): object => ({
    type: 'boolean',
    describe: `Add our entries to ${name}'s file (--no-${name}: don't; either is remembered)`,
  });
  return Object.fromEntries([...setUps].flatMap(([name, { installer }]) => (installer ? [[name, flag(name)]] : [])));
}

export function addSetupCommands(cli: Argv<ProfileFlag>): void {
  cli.command(
    'install',
    'Set up the user service, and add it to the clients that keep a list of providers',
    async (command) =>
      command.options({
        port: wholeNumberFlag('port', 1, 65535, 'Port on 127.0.0.1'),
        cookies: { type: 'string', requiresArg: true, describe: "Make this the profile's cookie file" },
        ...(await clientFlags()),
        manager: { choices: ['systemd', 'launchd'] as const, describe: "Service manager; by default the system's own" },
        'dry-run': { type: 'boolean', default: false, describe: 'Print every file and command, and touch nothing' },
        yes: { type: 'boolean', alias: 'y', default: false, describe: 'Ask nothing' },
        ...NOW_FLAG,
      }),
    (flags) => exitWith(async () => (await import('../commands/install.js')).runInstall(flags)),
  );
  cli.command(
    'uninstall',
    'Undo the install',
    (command) =>
      command.options({
        purge: { type: 'boolean', default: false, describe: "Also remove the profile's credentials and state" },
        ...NOW_FLAG,
      }),
    inProfile(async () => (await import('../uninstall.js')).uninstall, EVEN_IF_BROKEN),
  );
  cli.command(
    'cookies [file]',
    'Check and save cookies from a paste, a pipe or a file',
    (command) => command.positional('file', { type: 'string', describe: 'A file to copy them from' }),
    inProfile(async () => (await import('../commands/cookies.js')).saveCookies),
  );
  cli.command(
    'login',
    "Sign in to Hyperagent's official MCP server",
    (command) =>
      command.parserConfiguration({ 'duplicate-arguments-array': true }).options({
        browser: { type: 'boolean', default: true, describe: 'Open the link (--no-browser: only print it)' },
        agent: { type: 'string', array: true, requiresArg: true, describe: "MODEL=NAME_OR_ID: a model's agent" },
      }),
    inProfile(async () => (await import('../commands/login.js')).login),
  );
  cli.command(
    'logout',
    'Forget the sign-in',
    (command) => command,
    inProfile(async () => (await import('../commands/login.js')).logout),
  );
}
