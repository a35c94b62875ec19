import type { Argv } from 'yargs';
import { flagsIn } from '../../src/set-up/arguments.js';
import type { SetUp } from '../../src/set-up/set-up.js';
import { exitWith } from '../exit.js';
import type { ProfileFlag } from '../profile-flag.js';
import { inLocalState, inProfile } from './shared.js';

/** For help and completion only: a command names a wrong client better than the parser, and loads just its own. */
async function listed(fits: (setUp: SetUp) => unknown, ...others: string[]): Promise<{ choices?: string[] }> {
  if (!flagsIn(process.argv).some((word) => /^(?:-h|--help|--get-yargs-completions)$/.test(word))) return {};
  const setUps = await (await import('../../src/clients/index.js')).loadSetUps();
  return { choices: [...[...setUps].flatMap(([name, setUp]) => (fits(setUp) ? name : [])), ...others] };
}

export function addClientCommands(cli: Argv<ProfileFlag>): void {
  const launch = inProfile(async () => (await import('../commands/clients.js')).launch);
  const showConfig = inLocalState(async () => (await import('../commands/clients.js')).showConfig);
  cli.command(
    'launch [client]',
    'Open a coding client on your Hyperagent models, or list those on PATH. Arguments after -- go to it',
    async (command) =>
      command
        .parserConfiguration({ 'populate--': true })
        .positional('client', { type: 'string', ...(await listed(({ launcher }) => launcher)) }),
    // The parser would turn `007` into 7.
    (flags) =>
      launch({ ...flags, args: process.argv.includes('--') ? process.argv.slice(process.argv.indexOf('--') + 1) : [] }),
  );
  cli.command(
    'config <client>',
    "Print what to paste into a client's configuration",
    async (command) =>
      command.positional('client', { type: 'string', demandOption: true, ...(await listed(Boolean, 'hi')) }),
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
