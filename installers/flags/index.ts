import yargs from 'yargs';
import { hideBin } from 'yargs/helpers';
import { PROFILE_NAME, PROFILE_RULE } from '../../src/base/advice.js';
import { RUNNING } from '../../src/base/package-info.js';
import { flagsIn } from '../../src/set-up/arguments.js';
import { EXIT } from '../exit.js';
import { remark } from '../terminal.js';
import { addClientCommands } from './client-flags.js';
import { addModelCommands } from './model-flags.js';
import { addReportCommands } from './report-flags.js';
import { addRunCommands } from './run-flags.js';
import { addServiceCommands } from './service-flags.js';
import { addSetupCommands } from './setup-flags.js';

const words = hideBin(process.argv);
const cli = yargs(words.length ? words : ['--help'])
  .scriptName('hyperagent-svc')
  .locale('en')
  .usage("$0 <command>\n\nUse your Hyperagent account's models from your own tools. Start with: $0 install")
  .parserConfiguration({ 'duplicate-arguments-array': false })
  .option('profile', {
    type: 'string',
    coerce: (given: unknown): string => {
      const name = [given].flat().at(-1);
      if (typeof name === 'string' && PROFILE_NAME.test(name)) return name;
      throw new Error(`--profile ${PROFILE_RULE}`);
    },
    requiresArg: true,
    describe: 'One account, with its own credentials, state and port',
  });

addSetupCommands(cli);
addClientCommands(cli);
addModelCommands(cli);
addServiceCommands(cli);
addReportCommands(cli);
addRunCommands(cli);

await cli
  .completion('completion', 'Print a completion script for bash or zsh')
  .demandCommand(1, 'Name a command')
  .recommendCommands()
  .strict()
  .version(RUNNING.version)
  .alias('help', 'h')
  .wrap(Math.min(110, process.stdout.columns || 110))
  .epilogue('Exit status: 0 done, 1 failed, 2 bad usage, 3 not running, 4 partly installed, 78 bad settings')
  .check(refuseSwitchValues)
  .fail((message, error) => exitWithUsage(message ?? error.message))
  .parseAsync()
  // In a command that is built asynchronously, an error of `coerce` does not reach `fail`.
  .catch((error) => exitWithUsage(error.message));

/** The parser reads any value but `true` as false, so `--dry-run=1` would install. */
function refuseSwitchValues(flags: Record<string, unknown>): true {
  for (const word of flagsIn(process.argv)) {
    const name = /^--([\w-]+)=(?!(?:true|false)$)/.exec(word)?.[1] ?? '';
    if (typeof flags[name] === 'boolean') throw new Error(`--${name} takes no value`);
  }
  return true;
}

function exitWithUsage(message: string): never {
  const hint = process.argv.includes('launch') ? "Put the client's own arguments after --. " : '';
  // Only the parser knows which of the words it has taken for commands, and its types leave that out.
  const commands: string[] = Object(cli)
    .getInternalMethods()
    .getContext()
    .commands.filter((name: string) => name !== '$0');
  remark(`hyperagent-svc: ${message}\n${hint}See \`${['hyperagent-svc', ...commands, '--help'].join(' ')}\`.`);
  process.exit(EXIT.usage);
}
