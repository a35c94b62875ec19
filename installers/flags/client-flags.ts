import type { Argv } from 'yargs';
import { inProfile, type ProfileFlag } from './shared.js';

const CLIENTS = ['opencode', 'codex', 'claude', 'pi', 'cline', 'openai', 'anthropic'] as const;

export function addClientCommands(cli: Argv<ProfileFlag>): void {
  const launch = inProfile(async () => (await import('../commands/clients.js')).launch);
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
    inProfile(async () => (await import('../commands/clients.js')).showConfig),
  );
}
