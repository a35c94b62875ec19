import type { Argv } from 'yargs';
import { exitWith } from '../exit.js';
import { inProfile, type ProfileFlag } from './shared.js';

const CLIENTS = ['opencode', 'codex', 'claude', 'pi', 'cline', 'openai', 'anthropic', 'hi'] as const;

export function addClientCommands(cli: Argv<ProfileFlag>): void {
  const launch = inProfile(async () => (await import('../commands/clients.js')).launch);
  const showConfig = inProfile(async () => (await import('../commands/clients.js')).showConfig);
  cli.command(
    'launch <client>',
    'Open Codex or Claude Code on your Hyperagent models. Arguments after -- go to it',
    (command) =>
      command
        .parserConfiguration({ 'populate--': true })
        .positional('client', { choices: ['codex', 'claude'] as const, demandOption: true }),
    // The parser would turn `007` into 7.
    (flags) =>
      launch({ ...flags, args: process.argv.includes('--') ? process.argv.slice(process.argv.indexOf('--') + 1) : [] }),
  );
  cli.command(
    'config <client>',
    "Print what to paste into a client's configuration",
    (command) => command.positional('client', { choices: CLIENTS, demandOption: true }),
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
