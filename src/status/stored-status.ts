import { BridgeError } from '../base/errors.js';
import type { Store } from '../store/store.js';
import { roundedUsd } from '../turns/budget.js';
import { type Check, failedWith, ok } from './check.js';
import type { StatusDeps } from './deps.js';
import type { BudgetStatus, Status } from './report.js';

type StoredStatus = Pick<
  Status,
  'store_fault' | 'turns_under_way' | 'budget' | 'threads_left' | 'running_runs' | 'unacknowledged_events' | 'endpoints'
>;

export async function checkStore({ store }: StatusDeps, depth: Parameters<Store['findFault']>[0]): Promise<Check> {
  if (!store.exists()) return ok('store', 'There is no database yet.');
  const fault = await store.findFault(depth);
  return fault ? failedWith('store', fault) : ok('store', store.file);
}

export function readBudget({ budget }: Pick<StatusDeps, 'budget'>): BudgetStatus {
  const { turns, reportedUsd, turnsWithoutCost, countedUsd } = budget.today();
  return {
    today: {
      turns,
      cost_usd: reportedUsd,
      turns_without_cost: turnsWithoutCost,
      assumed_usd: roundedUsd(countedUsd - reportedUsd),
      counted_usd: countedUsd,
    },
    caps: budget.capsInForce(),
    note: budget.unheldCapNote() ?? null,
  };
}

/** The part of the status that the database holds. A fault of the database is part of the status, not an error. */
export function readStoredStatus(deps: StatusDeps): StoredStatus {
  const { usage, runs, events, endpoints } = deps;
  try {
    return {
      store_fault: null,
      turns_under_way: usage
        .underWay()
        .map(({ started_at, seconds, model, client, kind }) => ({ started_at, seconds, model, client, kind })),
      budget: readBudget(deps),
      threads_left: deps.providerThreads.countLeft(),
      running_runs: runs.unfinished().filter(({ state }) => state === 'running').length,
      unacknowledged_events: events.countUnacknowledged(),
      endpoints: endpoints
        .list()
        .map(({ name, pending, given_up, last_error }) => ({ name, pending, given_up, last_error })),
    };
  } catch (error) {
    const empty = {
      turns_under_way: [],
      budget: null,
      threads_left: 0,
      running_runs: 0,
      unacknowledged_events: 0,
      endpoints: [],
    };
    return { ...empty, store_fault: BridgeError.from(error).message };
  }
}
