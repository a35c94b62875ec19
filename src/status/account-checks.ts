import type { Models } from '../base/models.js';
import { SECOND, withDeadline } from '../base/time.js';
import { asConnectionError } from '../hyperagent/failures.js';
import { type Agent, agentFor, listAgents } from '../hyperagent/official/agents.js';
import { type Check, failedWith, ok, warn } from './check.js';
import type { StatusDeps } from './deps.js';

const WAIT_MS = 15 * SECOND;

/**
 * Tries the credentials with free calls, whose outcomes go to the account's status. Returns the checks of the sign-in
 * route's agents.
 */
export async function probeAccount(deps: StatusDeps): Promise<Check[]> {
  const { settings, upstream, official, signIn, accountStatus, models } = deps;
  const ofCookies = accountStatus.beginCall('session');
  // The router notes every outcome but that of a call which was cut short.
  if (settings.route !== 'official')
    await withDeadline(WAIT_MS, undefined, (signal) =>
      upstream
        .checkSession(signal)
        .catch(() => signal.aborted && ofCookies.failed('check', asConnectionError(signal.reason))),
    );
  if (settings.route === 'session' || !signIn.exists()) return [];
  const ofSignIn = accountStatus.beginCall('official');
  try {
    const agents = await withDeadline(WAIT_MS, undefined, (signal) => listAgents(official, signal));
    ofSignIn.worked('check');
    return checkAgents(models(), agents, signIn.require().agents);
  } catch (error) {
    ofSignIn.failed('check', asConnectionError(error));
    return [];
  }
}

export function checkAgents(models: Models, agents: Agent[], chosen: Record<string, string>): Check[] {
  return models.map((model) => {
    const name = `agent for ${model.alias}`;
    try {
      const agent = agentFor(model, agents, chosen[model.alias]);
      if (agent.executionMode === 'auto') return ok(name, agent.name);
      return warn(
        name,
        `“${agent.name}” asks before it acts, so Hyperagent may refuse it.`,
        'Set its execution mode to auto.',
      );
    } catch (error) {
      return failedWith(name, error, warn);
    }
  });
}
