// The one list of checks that the dashboard, `status`, `doctor` and the MCP tools show. None of them calls Hyperagent.

import fs from 'node:fs';
import { ourCommand } from '../base/advice.js';
import { aliasesOf } from '../base/models.js';
import { countOf } from '../base/plural.js';
import type { Route } from '../hyperagent/upstream.js';
import { allowedModels } from '../profile/models.js';
import { describeCap, dollars, howToRaise, isAtShare } from '../turns/budget.js';
import type { TurnView } from '../turns/usage-report.js';
import { LOW_CREDIT_USD } from './account-status.js';
import { type Check, checkMode, fail, failedWith, ok, warn } from './check.js';
import type { StatusDeps } from './deps.js';
import { noCapNote, outcomeOf } from './wording.js';

const FAILURES_IN_ROW = 3;

type Deps = Pick<
  StatusDeps,
  'settings' | 'providerThreads' | 'endpoints' | 'budget' | 'signIn' | 'accountStatus' | 'usage'
>;

/** What is wrong, the worst first. Empty if all is well. */
export function readFaults(deps: Deps): Check[] {
  const checks = readChecks(deps);
  return ['fail', 'warn'].flatMap((result) => checks.filter((check) => check.result === result));
}

export function readChecks(deps: Deps): Check[] {
  const { fault } = deps.settings;
  const checks = fault ? [failedWith('settings', fault)] : [];
  try {
    for (const check of [
      checkModels,
      checkCredentials,
      checkLastTurns,
      checkCredit,
      checkBudget,
      checkCleanUp,
      checkEndpoints,
    ])
      checks.push(...check(deps));
  } catch (error) {
    checks.push(failedWith('store', error));
  }
  return checks;
}

/** A fault on the route that is not in use is only a warning. */
export function checkCredentials(deps: Deps): Check[] {
  const { settings, signIn } = deps;
  const route = deps.accountStatus.route();
  const hasCookies = settings.route !== 'official' && fs.existsSync(settings.cookiesFile);
  const checks = hasCookies ? [checkMode('cookie file', settings.cookiesFile), checkRoute(deps, 'session', route)] : [];
  if (route === 'session' && !hasCookies) {
    const fix = `Add cookies with ${ourCommand('cookies')}, or sign in with ${ourCommand('login')}.`;
    checks.push(fail('cookie file', `There is no cookie file at ${settings.cookiesFile}.`, fix));
  }
  if (route === 'official' || (settings.route === 'auto' && signIn.exists())) {
    try {
      signIn.require();
      checks.push(checkMode('sign-in file', signIn.file), checkRoute(deps, 'official', route));
    } catch (error) {
      checks.push(failedWith('sign-in', error, route === 'official' ? fail : warn));
    }
  }
  return [...checks, ok('route', `${route} (HYPERAGENT_ROUTE is ${settings.route})`)];
}

function checkModels({ settings }: Deps): Check[] {
  try {
    return [ok('models', aliasesOf(allowedModels(settings)).join(', '))];
  } catch (error) {
    return [failedWith('models', error)];
  }
}

function checkRoute({ accountStatus }: Deps, route: Route, inUse: Route): Check {
  const name = route === 'session' ? 'session' : 'sign-in';
  const fault = accountStatus.faultOf(route);
  if (!fault) return ok(name, 'valid');
  if (route === inUse) return fail(name, fault.reason, fault.nextStep);
  const effect = route === 'session' ? ' So turns take the sign-in route, where costs are assumed.' : '';
  return warn(name, fault.reason + effect, fault.nextStep);
}

function checkLastTurns({ accountStatus, usage }: Deps): Check[] {
  const fault = accountStatus.turnFault();
  if (!fault) return checkFailures(usage.lastEnded(FAILURES_IN_ROW));
  const time = new Date(fault.at).toLocaleString('sv-SE').slice(0, 16);
  return [fail('last turn', fault.reason, `${fault.nextStep} This was at ${time}, and stays here until a turn works.`)];
}

function checkFailures(latest: TurnView[]): Check[] {
  if (latest.filter(({ failure }) => failure).length < FAILURES_IN_ROW) return [];
  const detail = `The last ${FAILURES_IN_ROW} turns were billed and failed: ${[...new Set(latest.map(outcomeOf))].join(', ')}.`;
  return [fail('last turns', detail, `${ourCommand('show')} prints the latest. This stays here until a turn works.`)];
}

function checkCredit({ accountStatus }: Deps): Check[] {
  const usd = accountStatus.credit();
  if (usd === undefined || usd >= LOW_CREDIT_USD || accountStatus.turnFault()?.code === 'no_credit') return [];
  return [warn('credit', `The account has ${dollars(usd)} of credit left.`, 'Add more at hyperagent.com.')];
}

function checkBudget({ budget }: Deps): Check[] {
  const caps = budget.capsInForce();
  if (!caps.length) return [ok('budget', noCapNote())];
  const spending = budget.today();
  return caps.map((cap) =>
    isAtShare(1, cap, spending)
      ? fail('budget', `The daily cap is reached: ${describeCap(cap, spending)}.`, howToRaise(cap))
      : ok('budget', describeCap(cap, spending)),
  );
}

function checkCleanUp({ providerThreads }: Deps): Check[] {
  const stuck = providerThreads.undeletable();
  if (!stuck.length) return [];
  const detail = `${countOf(stuck.length, 'thread')} with your prompts could be neither deleted nor archived, such as ${stuck[0]}.`;
  return [warn('threads', detail, 'The service keeps trying. You can also delete them at hyperagent.com.')];
}

function checkEndpoints({ endpoints }: Deps): Check[] {
  return endpoints.list().flatMap(({ name, last_error }) => {
    const fix = `Check it with ${ourCommand(`endpoints test ${name}`)}.`;
    return last_error ? warn('endpoint', `The endpoint ${name} is failing: ${last_error}.`, fix) : [];
  });
}
