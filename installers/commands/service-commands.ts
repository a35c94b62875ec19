import fs from 'node:fs';
import type { Argv } from 'yargs';
import { serve, serveMcp } from '../../service/serve.js';
import { ourCommand } from '../../src/base/advice.js';
import { BridgeError } from '../../src/base/errors.js';
import type { Bridge } from '../../src/bridge.js';
import { serveStdio } from '../../src/mcp/stdio.js';
import { statePath } from '../../src/profile/paths.js';
import { loadSettings } from '../../src/profile/settings.js';
import { providerUrl } from '../clients/opencode/entries.js';
import { controlOf } from '../control.js';
import { EXIT, exitWith } from '../exit.js';
import { awaitHealthy, probeHealth } from '../health/probe.js';
import { installedManager } from '../managers/choose.js';
import { runAttached } from '../managers/manager.js';
import { remark, say } from '../terminal.js';
import { environmentOf, type ProfileFlag, wholeNumber, withBridge } from './profile.js';

const MCP_PORT = 8788;

export function addServiceCommands(cli: Argv<ProfileFlag>): void {
  cli.command('start', 'Start the service', (command) => command, withBridge(start));
  cli.command('stop', 'Stop the service', (command) => command, withBridge(stop));
  cli.command(
    'restart',
    'Stop the service and start it again',
    (command) => command,
    withBridge((bridge) => stop(bridge).then(() => start(bridge))),
  );

  cli.command(
    'logs',
    "Show the service's log",
    (command) =>
      command.options({
        follow: { type: 'boolean', alias: 'f', default: false, describe: 'Go on as lines come' },
        lines: {
          requiresArg: true,
          type: 'number',
          alias: 'n',
          default: 100,
          coerce: wholeNumber('lines', 0, 1e6),
          describe: 'How many',
        },
      }),
    withBridge((bridge, { lines, follow }) => {
      const manager = installedManager(bridge);
      const hasLog = manager.name === 'systemd' || fs.existsSync(statePath(bridge.settings, 'log'));
      return hasLog || follow ? runAttached(manager.logCommand(lines, follow)) : remark('There is no log yet.');
    }),
  );

  cli.command(
    'serve',
    'Run the service in the foreground',
    (command) => command.option('supervisor', { choices: ['launchd', 'background'] as const, hidden: true }),
    (flags) =>
      exitWith(
        async () => {
          const settings = loadSettings(environmentOf(flags));
          const logFile = flags.supervisor && statePath(settings, 'log');
          await serve(settings, controlOf, {
            role: flags.supervisor === 'background' ? 'background' : 'service',
            logFile,
          });
        },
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
        port: {
          type: 'number',
          implies: 'http',
          coerce: wholeNumber('port', 1, 65535),
          describe: `Port; ${MCP_PORT} by default`,
        },
      }),
    (flags) =>
      exitWith(async () => {
        const settings = loadSettings(environmentOf(flags));
        if (flags.http) await serveMcp(settings, controlOf, flags.host || '127.0.0.1', flags.port ?? MCP_PORT);
        else await serveStdio(settings, controlOf);
      }),
  );
}

async function start(bridge: Bridge): Promise<void> {
  const running = await probeHealth(bridge);
  const manager = installedManager(bridge);
  const { pid } = await manager.state();
  if (!running && !pid) await manager.start();
  if (!running && pid) remark(`Waiting for pid ${pid} to answer. If it hangs, run ${ourCommand('restart')}.`);
  const health = running ?? (await awaitHealthy(bridge, manager));
  say(`The service is ${running ? 'already ' : ''}running at ${providerUrl(bridge.settings)}, pid ${health.pid}.`);
}

async function stop(bridge: Bridge): Promise<void> {
  const manager = installedManager(bridge);
  const { pid } = await manager.state();
  await manager.stop();
  const other = await probeHealth(bridge);
  if (other) {
    const reason = `A service that this command did not start runs as pid ${other.pid}.`;
    throw new BridgeError('command_failed', reason, 'Stop it where you started it.');
  }
  say(pid ? 'Stopped the service.' : 'The service is not running.');
}
