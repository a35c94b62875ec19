import type { Argv } from 'yargs';
import { RUNNING } from '../../src/base/package-info.js';
import type { Diagnosis } from '../../src/status/report.js';
import type { UsageRow } from '../../src/turns/books.js';
import { EXIT } from '../exit.js';
import { diagnose, diagnosisOf } from '../health/doctor.js';
import { liveChecks, withoutHome } from '../health/live.js';
import { describeStatus, readStatus } from '../health/status.js';
import { remark, say, sayJson, sayTable } from '../terminal.js';
import { JSON_FLAG, type ProfileFlag, wholeNumber, withBridge } from './profile.js';

export function addReportCommands(cli: Argv<ProfileFlag>): void {
  cli.command(
    'status',
    'Show the service and the session at a glance',
    (command) => command.options(JSON_FLAG),
    withBridge(async (bridge, { json }) => {
      const status = await readStatus(bridge);
      if (json) sayJson(status);
      else sayTable(describeStatus(status));
      return status.running ? EXIT.ok : EXIT.notRunning;
    }),
  );

  cli.command(
    'doctor',
    'Check the set-up, with a fix for each fault',
    (command) =>
      command.options({
        ...JSON_FLAG,
        live: { type: 'boolean', default: false, describe: 'Also run two small billed turns for each model and route' },
      }),
    withBridge(async (bridge, { json, live }) => {
      const { checks } = await diagnose(bridge);
      if (live) checks.push(...(await liveChecks(bridge, remark)));
      const diagnosis = diagnosisOf(
        live
          ? checks.map((check) => ({
              ...check,
              detail: withoutHome(check.detail),
              fix: check.fix && withoutHome(check.fix),
            }))
          : checks,
      );
      if (json) sayJson(diagnosis);
      else sayDiagnosis(diagnosis);
      return diagnosis.ok ? EXIT.ok : EXIT.failed;
    }),
  );

  cli.command(
    'usage',
    'Show turns, tokens and cost by day and model',
    (command) =>
      command.options({
        ...JSON_FLAG,
        days: {
          requiresArg: true,
          type: 'number',
          default: 7,
          coerce: wholeNumber('days', 1, 36500),
          describe: 'How many days, today included',
        },
      }),
    withBridge(({ meter }, { json, days }) => {
      const rows = meter.lastDays(days);
      if (json)
        sayJson({
          days,
          usage: rows.map(({ saved_tokens, ...row }) => ({ ...row, estimated_saved_tokens: saved_tokens })),
        });
      else if (rows.length) sayUsage(rows);
      else say(`No turns in the last ${days === 1 ? 'day' : `${days} days`}.`);
    }),
  );
}

function sayDiagnosis({ checks }: Diagnosis): void {
  say(`hyperagent-svc ${RUNNING.version} on ${process.platform}`);
  for (const { name, result, detail, fix } of checks) {
    say(`${result.padEnd(4)}  ${name}: ${detail}${fix ? `\n      fix: ${fix}` : ''}`);
  }
}

function sayUsage(rows: UsageRow[]): void {
  const count = (value: number, estimated = false): string =>
    (estimated && value ? '~' : '') + value.toLocaleString('en-US');
  sayTable([
    ['day', 'model', 'turns', 'repairs', 'tokens in', 'tokens out', 'cost', 'tokens saved by reuse'],
    ...rows.map((row) => [
      ...[row.day, row.model, count(row.turns), count(row.repairs)],
      ...[row.input_tokens, row.output_tokens].map((tokens) => count(tokens, row.estimated_turns > 0)),
      row.cost_usd === null ? 'not reported' : `$${row.cost_usd.toFixed(2)}`,
      count(row.saved_tokens, true),
    ]),
  ]);
  say('\n~ is an estimate, in whole or in part. Turns include repairs. Cost is only what Hyperagent reported.');
}
