// `status --line`. It reads only the database and a few files, and loads nothing that speaks to the network.
import { ourCommand } from '../../src/base/advice.js';
import { createLog } from '../../src/base/log.js';
import { countOf } from '../../src/base/plural.js';
import type { Environment } from '../../src/base/variables.js';
import { LocalState } from '../../src/local-state.js';
import { salvageSettings } from '../../src/profile/settings.js';
import { failedWith, warn } from '../../src/status/check.js';
import { readFaults } from '../../src/status/faults.js';
import type { BudgetStatus } from '../../src/status/report.js';
import { readBudget } from '../../src/status/stored-status.js';
import { capUse } from '../../src/status/wording.js';
import { dollars } from '../../src/turns/budget.js';

export function showStatusLine(env: Environment): void {
  const deps = new LocalState(salvageSettings(env), createLog('silent'));
  const faults = readFaults(deps);
  let spent: string | undefined;
  try {
    spent = describeToday(readBudget(deps));
    if (deps.workers.alive().every(({ role }) => role === 'host'))
      faults.push(warn('service', 'The service is not running.', ''));
  } catch (error) {
    faults.unshift(failedWith('store', error));
  }
  const fault = faults[0] && `! ${faults[0].detail} See ${ourCommand('doctor')}.`.replaceAll('`', '');
  const line = [spent, fault].filter(Boolean).join(' · ');
  process.stdout.write(`${line.replace(/\p{Cc}+/gu, ' ')}\n`);
}

function describeToday({ today, caps }: BudgetStatus): string {
  const { turns, cost_usd: reportedUsd, turns_without_cost: turnsWithoutCost } = today;
  const usdCap = caps.find(({ unit }) => unit === 'usd');
  const turnCap = caps.find(({ unit }) => unit === 'turns');
  const uncapped =
    turns && turnsWithoutCost === turns
      ? 'cost not reported'
      : `${turnsWithoutCost ? 'at least ' : ''}${dollars(reportedUsd)}`;
  const figures = [
    usdCap ? capUse(usdCap, today).text : uncapped,
    turnCap ? capUse(turnCap, today).text : countOf(turns, 'turn'),
  ];
  return `Hyperagent today: ${figures.join(' · ')}${caps.length ? '' : ' · no cap'}`;
}
