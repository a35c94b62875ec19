import type { Argv } from 'yargs';
import { DOLLAR_AMOUNT, DOLLAR_RULE } from '../../src/base/advice.js';
import { exitWith } from '../exit.js';
import { environmentOf, type ProfileFlag } from '../profile-flag.js';
import { EVEN_IF_BROKEN, inLocalState, inProfile, JSON_FLAG, wholeNumberFlag } from './shared.js';

function amount(text: string): number {
  if (DOLLAR_AMOUNT.test(text)) return Number(text.replace('$', ''));
  throw new Error(`--usd ${DOLLAR_RULE}`);
}

/** An error that names a turn may hold invisible characters, which come along when its number is copied. */
function turnNumber(text: string): number {
  const digits = text.replace(/\p{Cf}/gu, '');
  if (/^\d{1,15}$/.test(digits)) return Number(digits);
  throw new Error('A turn is given by its number, which `usage --turns` shows');
}

export function addReportCommands(cli: Argv<ProfileFlag>): void {
  cli.command(
    'status',
    "Show the service, the session and today's spending",
    (command) =>
      command.options({
        ...JSON_FLAG,
        line: { type: 'boolean', describe: 'One line for a status bar, with no call to Hyperagent' },
      }),
    (flags) =>
      flags.line
        ? exitWith(async () => (await import('../commands/status-line.js')).showStatusLine(environmentOf(flags)))
        : inProfile(async () => (await import('../commands/status.js')).showStatus, EVEN_IF_BROKEN)(flags),
  );
  cli.command(
    'doctor',
    'Check the set-up, with a fix for each fault',
    (command) =>
      command.options({
        ...JSON_FLAG,
        live: { type: 'boolean', default: false, describe: 'Also try the real service, with a few small billed turns' },
        all: { type: 'boolean', describe: 'With --live: try every model, and not only the first' },
      }),
    inProfile(async () => (await import('../commands/doctor.js')).runDoctor, EVEN_IF_BROKEN),
  );
  cli.command(
    'usage',
    'Show turns, tokens and cost',
    (command) =>
      command.options({
        ...JSON_FLAG,
        days: { ...wholeNumberFlag('days', 1, 36500, 'How many days, today included'), default: 7 },
        turns: { type: 'boolean', describe: 'One row for each turn, newest first' },
        by: {
          choices: ['client', 'model', 'effort', 'project'] as const,
          describe: 'Totals for each of these, not for each day',
        },
      }),
    inLocalState(async () => (await import('../commands/usage.js')).showUsage),
  );
  cli.command(
    'show [turn]',
    'Print what a turn was sent and what the model said',
    (command) =>
      command.options(JSON_FLAG).positional('turn', {
        type: 'string',
        coerce: turnNumber,
        describe: 'Its number in `usage --turns`; the latest by default',
      }),
    inProfile(async () => (await import('../commands/show.js')).showTurn),
  );
  cli.command(
    'dashboard',
    'Open the dashboard in a browser',
    (command) =>
      command.option('browser', { type: 'boolean', default: true, describe: '--no-browser: only print its address' }),
    inProfile(async () => (await import('../commands/dashboard.js')).openDashboard),
  );
  cli.command(
    'budget',
    'Show or set the daily caps',
    (command) =>
      command.options({
        ...JSON_FLAG,
        usd: { type: 'string', requiresArg: true, coerce: amount, describe: 'The most dollars in a day' },
        turns: wholeNumberFlag('turns', 0, 1e9, 'The most turns in a day'),
        off: { type: 'boolean', conflicts: ['usd', 'turns'], describe: 'Remove both caps' },
      }),
    inLocalState(async () => (await import('../commands/budget.js')).runBudget),
  );
}
