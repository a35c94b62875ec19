// `status --line`. It reads only the database and a few files, and loads nothing that speaks to the network.
import { ourCommand } from '../../src/base/advice.js';
import { Bell } from '../../src/base/bell.js';
import { SYSTEM_CLOCK } from '../../src/base/clock.js';
import { createLog } from '../../src/base/log.js';
import type { Environment } from '../../src/base/variables.js';
import { SignInFile } from '../../src/hyperagent/official/sign-in.js';
import { statePath } from '../../src/profile/paths.js';
import { salvageSettings } from '../../src/profile/settings.js';
import { failedWith, warn } from '../../src/status/check.js';
import { FaultLog } from '../../src/status/fault-log.js';
import { readFaults } from '../../src/status/faults.js';
import { capUse, countOf } from '../../src/status/wording.js';
import { Store } from '../../src/store/store.js';
import { Workers } from '../../src/store/workers.js';
import { Budget, dollars, type Spending } from '../../src/turns/budget.js';

export function showStatusLine(env: Environment): void {
  const settings = salvageSettings(env);
  const locksDir = statePath(settings, 'locks');
  const store = new Store(statePath(settings, 'database'), new Bell(`${locksDir}/bell`), createLog('silent'));
  const workers = new Workers(store, locksDir);
  const budget = new Budget(store, workers, settings.dailyCaps, () => {}, SYSTEM_CLOCK);
  const signIn = new SignInFile(settings);
  const faults = readFaults({ settings, store, budget, signIn, faultLog: new FaultLog(store, settings, SYSTEM_CLOCK) });
  let spent: string | undefined;
  try {
    spent = describeToday(budget.today(), budget);
    if (workers.alive().every(({ role }) => role === 'host'))
      faults.push(warn('service', 'The service is not running.', ''));
  } catch (error) {
    faults.unshift(failedWith('store', error));
  }
  const fault = faults[0] && `! ${faults[0].detail} See ${ourCommand('doctor')}.`.replaceAll('`', '');
  process.stdout.write(
    `${[spent, fault]
      .filter(Boolean)
      .join(' · ')
      .replace(/\p{Cc}+/gu, ' ')}\n`,
  );
}

function describeToday({ turns, reportedUsd, countedUsd, turnsWithoutCost }: Spending, budget: Budget): string {
  const today = { turns, cost_usd: reportedUsd, counted_usd: countedUsd, turns_without_cost: turnsWithoutCost };
  const caps = budget.caps();
  const [usd, count] = ['usd', 'turns'].map((unit) => caps.find((cap) => cap.unit === unit));
  const uncapped =
    turns && turnsWithoutCost === turns
      ? 'cost not reported'
      : `${turnsWithoutCost ? 'at least ' : ''}${dollars(reportedUsd)}`;
  const parts = [usd ? capUse(usd, today).text : uncapped, count ? capUse(count, today).text : countOf(turns, 'turn')];
  return `Hyperagent today: ${parts.join(' · ')}${caps.length ? '' : ' · no cap'}`;
}
