import type { Argv } from 'yargs';
import { EXIT, exitWith } from '../exit.js';
import type { ProfileFlag } from '../profile-flag.js';
import { EVEN_IF_BROKEN, inProfile, wholeNumberFlag } from './shared.js';

export const NOW_FLAG = {
  now: { type: 'boolean', default: false, describe: "Don't wait for the turns under way" },
} as const;

const load = (): Promise<typeof import('../commands/service.js')> => import('../commands/service.js');

export function addServiceCommands(cli: Argv<ProfileFlag>): void {
  cli.command(
    'start',
    'Start the service',
    (command) => command,
    inProfile(async () => (await load()).start),
  );
  cli.command(
    'stop',
    'Stop the service, after the turns under way',
    (command) => command.options(NOW_FLAG),
    inProfile(async () => (await load()).stop, EVEN_IF_BROKEN),
  );
  cli.command(
    'restart',
    'Stop the service and start it again',
    (command) => command.options(NOW_FLAG),
    inProfile(async () => (await load()).restart),
  );
  cli.command(
    'logs',
    "Show the service's log",
    (command) =>
      command.options({
        follow: { type: 'boolean', alias: 'f', default: false, describe: 'Go on as lines come' },
        lines: { ...wholeNumberFlag('lines', 0, 1e6, 'How many'), alias: 'n', default: 100 },
      }),
    inProfile(async () => (await load()).showLogs, EVEN_IF_BROKEN),
  );

  cli.command(
    'serve',
    'Run the service in the foreground',
    (command) => command.option('supervisor', { choices: ['launchd', 'background'] as const, hidden: true }),
    (flags) =>
      exitWith(
        async () => (await import('../commands/serve.js')).runService(flags),
        // launchd would restart a hopeless start for ever, unless it exits with 0.
        flags.supervisor === 'launchd' ? EXIT.ok : EXIT.badSettings,
      ),
  );
  cli.command(
    'mcp',
    'Run the MCP server, on stdio or over HTTP',
    (command) =>
      command.options({
        http: { type: 'boolean', describe: 'Serve POST /mcp and GET /healthz' },
        host: { type: 'string', requiresArg: true, implies: 'http', describe: 'Address; 127.0.0.1 by default' },
        port: { ...wholeNumberFlag('port', 1, 65535, 'Port; 8788 by default'), implies: 'http' },
      }),
    (flags) =>
      exitWith(async () =>
        flags.http
          ? (await import('../commands/serve.js')).runMcpOverHttp(flags)
          : (await import('../commands/stdio.js')).runStdio(flags),
      ),
  );
}
