import type { Argv } from 'yargs';
import { exitWith } from '../exit.js';
import type { ProfileFlag } from '../profile-flag.js';
import { inProfile } from './shared.js';

export function addClientCommands(cli: Argv<ProfileFlag>): void {
  const launch = inProfile(async () => (await import('../commands/clients.js')).launch);
  const showConfig = inProfile(async () => (await import('../commands/clients.js')).showConfig);
  cli.command(
    'launch [client]',
    'Open a coding client on your Hyperagent models, or list those on PATH. Arguments after -- go to it',
    async (command) =>
      command
        .parserConfiguration({ 'populate--': true })
        .positional('client', { type: 'string', choices: (await import('../clients/index.js')).LAUNCHABLE }),
    // The parser would turn `007` into 7.
    (flags) =>
      launch({ ...flags, args: process.argv.includes('--') ? process.argv.slice(process.argv.indexOf('--') + 1) : [] }),
  );
  cli.command(
    'config <client>',
    "Print what to paste into a client's configuration",
    async (command) => {
      const choices = [...Object.keys((await import('../clients/index.js')).SET_UPS), 'hi'];
      return command.positional('client', { type: 'string', choices, demandOption: true });
    },
    // The adapter for Hi needs no Hyperagent profile.
    ({ client, profile }) =>
      client === 'hi'
        ? exitWith(async () => (await import('../commands/hi.js')).showHiConfig(profile))
        : showConfig({ client, profile }),
  );
  cli.command(
    'hi',
    'Run the MCP adapter for Hirey Hi. HI_ variables set it up; see `config hi`',
    (command) => command.option('receiver', { type: 'string', hidden: true }),
    ({ receiver, profile }) =>
      exitWith(async () =>
        receiver
          ? (await import('../../src/hi/receiver/main.js')).runReceiver(receiver)
          : (await import('../commands/hi.js')).runHi(profile),
      ),
  );
}
