import type { Argv } from 'yargs';
import { BridgeError } from '../../src/base/errors.js';
import { createLog } from '../../src/base/log.js';
import type { Bridge } from '../../src/bridge.js';
import { EXIT, exitWith } from '../exit.js';
import { install } from '../install.js';
import { planInstall } from '../install-plan.js';
import { cancelled, isInteractive, remark, say } from '../terminal.js';
import { uninstall } from '../uninstall.js';
import { saveCookies } from './cookies.js';
import { login } from './login.js';
import { environmentOf, type ProfileFlag, wholeNumber, withBridge } from './profile.js';

export function addSetupCommands(cli: Argv<ProfileFlag>): void {
  cli.command(
    'install',
    'Set up the user service and OpenCode',
    (command) =>
      command.options({
        port: {
          type: 'number',
          requiresArg: true,
          coerce: wholeNumber('port', 1, 65535),
          describe: 'Port on 127.0.0.1',
        },
        cookies: { type: 'string', requiresArg: true, describe: "Make this the profile's cookie file" },
        opencode: {
          type: 'boolean',
          default: true,
          describe: "Add the entries to OpenCode's file (--no-opencode: don't)",
        },
        manager: { choices: ['systemd', 'launchd'] as const, describe: "Service manager; by default the system's own" },
        'dry-run': { type: 'boolean', default: false, describe: 'Print every file and command, and touch nothing' },
        yes: { type: 'boolean', alias: 'y', default: false, describe: 'Ask nothing' },
      }),
    (flags) =>
      exitWith(async () => {
        const env = environmentOf(flags);
        if (flags.port) env.HYPERAGENT_PROVIDER_PORT = String(flags.port);
        if (flags.cookies) env.HYPERAGENT_COOKIES_FILE = flags.cookies;
        const options = { env, manager: flags.manager, opencode: flags.opencode, dryRun: flags.dryRun };
        const plan = await planInstall(options, createLog('silent'));
        try {
          if (isInteractive() && !flags.yes && !flags.dryRun) await offerWaysIn(plan.bridge);
          const interrupt = new AbortController();
          for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => interrupt.abort(cancelled()));
          return (await install(plan, { ...options, signal: interrupt.signal }, say)) ? EXIT.ok : EXIT.partlyInstalled;
        } finally {
          await plan.bridge.close();
        }
      }),
  );

  cli.command(
    'uninstall',
    'Undo the install',
    (command) =>
      command.option('purge', {
        type: 'boolean',
        default: false,
        describe: "Also remove the profile's credentials and state",
      }),
    withBridge((bridge, { purge }) => uninstall(bridge, purge, say)),
  );

  cli.command(
    'cookies [file]',
    'Check and save cookies from a paste, a pipe or a file',
    (command) => command.positional('file', { type: 'string', describe: 'A file to copy them from' }),
    withBridge((bridge, { file }) => saveCookies(bridge, file === '-' ? undefined : file)),
  );

  cli.command(
    'login',
    "Sign in to Hyperagent's official MCP server",
    (command) =>
      command.parserConfiguration({ 'duplicate-arguments-array': true }).options({
        browser: { type: 'boolean', default: true, describe: 'Open the link (--no-browser: only print it)' },
        agent: { type: 'string', array: true, requiresArg: true, describe: "MODEL=NAME_OR_ID: a model's agent" },
      }),
    withBridge((bridge, { browser, agent }) => login(bridge, { browser, choices: agent ?? [] })),
  );

  cli.command(
    'logout',
    'Forget the sign-in',
    (command) => command,
    withBridge(async ({ official }) =>
      say((await official.signIn.forget()) ? 'Forgot the sign-in.' : 'There is no sign-in.'),
    ),
  );
}

async function offerWaysIn(bridge: Bridge): Promise<void> {
  // Loaded here, so that the service doesn't carry it.
  const { isCancel, select } = await import('@clack/prompts');
  const needsCookies = (): Promise<boolean> =>
    bridge.session.check().then(
      () => false,
      () => bridge.session.state !== 'unknown',
    );
  while (!bridge.official.signIn.exists() && (await needsCookies())) {
    const way = await select({
      message: 'How should the bridge reach your Hyperagent account?',
      options: [
        { value: 'cookies', label: 'Paste cookies', hint: 'streams; lasts until the session expires' },
        { value: 'login', label: 'Sign in with OAuth', hint: 'official; slower; needs an agent for each model' },
        { value: 'later', label: 'Later' },
      ],
    });
    if (isCancel(way)) throw cancelled();
    if (way === 'later') return;
    await (way === 'cookies' ? saveCookies(bridge) : login(bridge, { browser: true, choices: [] })).catch((error) => {
      if (BridgeError.from(error).code === 'cancelled') throw error;
      remark(BridgeError.from(error).reason);
    });
  }
}
