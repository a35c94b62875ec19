import { ourCommand } from '../../src/base/advice.js';
import { countOf } from '../../src/base/plural.js';
import type { Bridge } from '../../src/bridge.js';
import { providerUrl } from '../../src/profile/paths.js';
import type { Status } from '../../src/status/report.js';
import { dollars } from '../../src/turns/budget.js';
import { EXIT } from '../exit.js';
import { readStatus } from '../health/status.js';
import { sayJson, sayTable } from '../terminal.js';
import { describeBudget } from './budget.js';

export async function showStatus(bridge: Bridge, { json }: { json: boolean }): Promise<number> {
  const status = await readStatus(bridge);
  if (json) sayJson(status);
  else sayTable(describeStatus(status));
  return status.running ? EXIT.ok : EXIT.notRunning;
}

function describeStatus(status: Status): string[][] {
  const run = (words: string): string => `run ${ourCommand(words)}`;
  const down = status.pid ? `pid ${status.pid} does not answer: ${run('restart')}` : `not running: ${run('start')}`;
  const turns = status.turns_under_way.map(
    ({ model, kind, client, seconds }) => `${model}, a ${kind} for ${client}, ${Math.round(seconds ?? 0)} s so far`,
  );
  return [
    ['service', status.running ? `running, pid ${status.pid}` : down],
    ['version', status.version + (status.needs_restart ? `, but the package on disk is newer: ${run('restart')}` : '')],
    ...status.faults.map(({ result, detail, fix }) => [result === 'fail' ? 'fault' : 'warning', `${detail} ${fix}`]),
    ...(status.store_fault ? [['store', status.store_fault]] : []),
    ['profile', status.profile],
    ['manager', status.manager ?? 'none (not installed)'],
    ['address', providerUrl(status)],
    ['cookies', status.cookies_file],
    ['session', status.session],
    ['sign-in', status.signed_in ? 'saved' : 'none'],
    ['route', status.route],
    ...(turns.length ? turns : ['no turn']).map((turn) => ['under way', turn]),
    ...(status.budget ? describeBudget(status.budget) : []),
    ...(status.credit_usd === null ? [] : [['credit', `${dollars(status.credit_usd)} left`]]),
    ...(status.threads_left
      ? [
          [
            'threads',
            `${status.threads_left} of the sign-in route stay at hyperagent.com until cookies can delete them: ${run('cookies')}`,
          ],
        ]
      : []),
    ['runs', `${status.running_runs} running, ${countOf(status.unacknowledged_events, 'unacknowledged event')}`],
    ...status.endpoints.map(({ name, pending, given_up, last_error }) => [
      'endpoint',
      `${name}: ${last_error ? `failing (${last_error})` : 'ok'}, ${pending} pending, ${given_up} given up`,
    ]),
  ];
}
