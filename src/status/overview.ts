import { ourCommand } from '../base/advice.js';
import type { Clock } from '../base/clock.js';
import { aliasesOf } from '../base/models.js';
import { RUNNING } from '../base/package-info.js';
import { localDay } from '../turns/books.js';
import type { Totals, TurnView } from '../turns/usage-report.js';
import type { Check } from './check.js';
import { fail, failedWith, warn } from './check.js';
import { isOutdated } from './health.js';
import type { StatusParts } from './parts.js';
import type { BudgetStatus } from './report.js';
import { checkBudget, checkStore } from './state-checks.js';
import { readBudget } from './stored-status.js';

export const OVERVIEW_DAYS = 30;
const LATEST_TURNS = 20;

export interface Overview {
  profile: string;
  version: string;
  route: string;
  /** Empty if all is well. */
  faults: Check[];
  /** Left out while the database can't be read. */
  books?: {
    budget: BudgetStatus;
    aliases: string[];
    /** Oldest first, today last. */
    days: string[];
    totals: (Totals & { day: string; model: string })[];
    underWay: TurnView[];
    latest: TurnView[];
  };
}

/** What the dashboard shows. It is asked for every few seconds, so it makes no call to Hyperagent. */
export async function readOverview(parts: StatusParts & { clock: Clock }): Promise<Overview> {
  const { settings, upstream, usage, endpoints, clock } = parts;
  const head = { profile: settings.profile, version: RUNNING.version, route: upstream.route };
  const checks = [await checkStore(parts, false), ...checkCredentials(parts)];
  if (isOutdated(RUNNING))
    checks.push(warn('version', 'The package on disk is newer than the service.', `Run ${ourCommand('restart')}.`));
  const faults = (): Check[] => checks.filter(({ result }) => result !== 'ok');
  try {
    const failing = endpoints.list().filter(({ last_error }) => last_error);
    const failed = failing.map(({ name, last_error }) =>
      warn(
        'endpoint',
        `The endpoint ${name} is failing: ${last_error}.`,
        `Check it with ${ourCommand(`endpoints test ${name}`)}.`,
      ),
    );
    checks.push(...checkBudget(parts), ...failed);
    const books = {
      budget: readBudget(parts),
      aliases: aliasesOf(parts.models()),
      days: Array.from({ length: OVERVIEW_DAYS }, (_, at) => localDay(clock.now(), OVERVIEW_DAYS - 1 - at)),
      totals: usage.totals(OVERVIEW_DAYS, 'day', 'model'),
      underWay: usage.underWay(),
      latest: usage.turns(90, LATEST_TURNS),
    };
    return { ...head, faults: faults(), books };
  } catch (error) {
    return { ...head, faults: faults().length ? faults() : [failedWith('store', error)] };
  }
}

function checkCredentials({ upstream, session, official }: StatusParts): Check[] {
  const [cookies, login] = [ourCommand('cookies'), ourCommand('login')];
  if (upstream.route === 'official')
    return official.signIn.exists() ? [] : [fail('sign-in', 'There is no sign-in to Hyperagent.', `Run ${login}.`)];
  const faults = {
    valid: [],
    missing: [
      fail('session', 'There are no credentials yet.', `Add cookies with ${cookies}, or sign in with ${login}.`),
    ],
    expired: [fail('session', 'The session has expired.', `Copy the cookies again, with ${cookies}.`)],
    unreadable: [fail('session', 'The cookie file has no usable row.', `Copy the cookies again, with ${cookies}.`)],
    unknown: [
      warn(
        'session',
        'Hyperagent has not confirmed the session.',
        `Check the network, or run ${ourCommand('doctor')}.`,
      ),
    ],
  };
  return faults[session.state];
}
