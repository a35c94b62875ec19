import { ourCommand } from '../base/advice.js';
import type { Clock } from '../base/clock.js';
import { aliasesOf } from '../base/models.js';
import { RUNNING } from '../base/package-info.js';
import { localDay } from '../turns/books.js';
import type { NewThreadCost, Totals, TurnView } from '../turns/usage-report.js';
import { type Check, failedWith, warn } from './check.js';
import type { StatusDeps } from './deps.js';
import { readFaults } from './faults.js';
import { isOutdated } from './health.js';
import type { BudgetStatus } from './report.js';
import { checkStore, readBudget } from './stored-status.js';

const OVERVIEW_DAYS = 30;
const LATEST_TURNS = 20;

export interface Overview {
  profile: string;
  version: string;
  route: string;
  /** When the credentials of that route were last seen to work. */
  workedAt: number | undefined;
  /** Empty if all is well. */
  faults: Check[];
  /** Left out while the database can't be read. */
  books?: {
    budget: BudgetStatus;
    aliases: string[];
    /** Oldest first, today last. */
    days: string[];
    totals: (Totals & { day: string; model: string })[];
    byDay: (Totals & { day: string })[];
    sum: Totals | undefined;
    byClient: (Totals & { client: string })[];
    resent: NewThreadCost[];
    underWay: TurnView[];
    latest: TurnView[];
  };
}

const dayOf = (turn: TurnView): string => localDay(Date.parse(turn.started_at));

/** What the dashboard shows. It is asked for every few seconds, so it makes no call to Hyperagent. */
export async function readOverview(deps: StatusDeps & { clock: Clock }): Promise<Overview> {
  const { settings, accountStatus, usage, clock } = deps;
  const store = await checkStore(deps, 'lock');
  const faults = [
    ...(store.result === 'ok' ? [] : [store]),
    ...readFaults(deps).filter(({ name }) => name !== 'store'),
  ];
  if (isOutdated(RUNNING))
    faults.push(warn('version', 'The package on disk is newer than the service.', `Run ${ourCommand('restart')}.`));
  const route = accountStatus.route();
  const head = {
    profile: settings.profile,
    version: RUNNING.version,
    route,
    workedAt: accountStatus.workedAt(route),
    faults,
  };
  try {
    const underWay = usage.underWay();
    // A turn that still runs has no cost yet, which is not the same as lacking one.
    const withoutRunning =
      <Row extends { turns_without_cost: number }>(isIn: (turn: TurnView, row: Row) => boolean) =>
      (row: Row): Row => ({
        ...row,
        turns_without_cost: row.turns_without_cost - underWay.filter((turn) => isIn(turn, row)).length,
      });
    const books = {
      budget: readBudget(deps),
      aliases: aliasesOf(deps.models()),
      days: Array.from({ length: OVERVIEW_DAYS }, (_, at) => localDay(clock.now(), OVERVIEW_DAYS - 1 - at)),
      totals: usage
        .totals(OVERVIEW_DAYS, 'day', 'model')
        .map(withoutRunning((turn, row) => turn.model === row.model && dayOf(turn) === row.day)),
      byDay: usage.totals(OVERVIEW_DAYS, 'day').map(withoutRunning((turn, row) => dayOf(turn) === row.day)),
      sum: usage.totals(OVERVIEW_DAYS).map(withoutRunning(() => true))[0],
      byClient: usage.totals(OVERVIEW_DAYS, 'client').map(withoutRunning((turn, row) => turn.client === row.client)),
      resent: usage
        .resent(OVERVIEW_DAYS)
        .map(withoutRunning((turn, row) => turn.why_not_reused === row.why && dayOf(turn) === row.day)),
      underWay,
      latest: usage.turns(90, LATEST_TURNS),
    };
    return { ...head, books };
  } catch (error) {
    return store.result === 'ok' ? { ...head, faults: [failedWith('books', error), ...faults] } : head;
  }
}
