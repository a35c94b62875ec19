import fs from 'node:fs';
import { ourCommand, shellQuoted } from '../base/advice.js';
import type { Models } from '../base/models.js';
import { SECOND, withDeadline } from '../base/time.js';
import { type Agent, agentFor, listAgents } from '../hyperagent/official/agents.js';
import type { Check } from './check.js';
import { fail, failedWith, ok, warn } from './check.js';
import type { StatusParts } from './parts.js';

const WAIT_MS = 15 * SECOND;

/** A fault on the route that is not in use is only a warning. */
export async function checkAccount(parts: StatusParts): Promise<Check[]> {
  const { settings, upstream, official } = parts;
  const cookies = settings.route === 'official' ? [] : await checkCookies(parts);
  const inUse = upstream.route;
  const wantsSignIn = inUse === 'official' || (settings.route === 'auto' && official.signIn.exists());
  const signIn = wantsSignIn ? await checkSignIn(parts, inUse === 'official' ? fail : warn) : [];
  return [...cookies, ...signIn, ok('route', `${inUse} (HYPERAGENT_ROUTE is ${settings.route})`)];
}

async function checkCookies({ settings, upstream, session }: StatusParts): Promise<Check[]> {
  const file = checkMode('cookie file', settings.cookiesFile);
  try {
    await withDeadline(WAIT_MS, undefined, (signal) => upstream.checkSession(signal));
    return [...file, ok('session', 'valid')];
  } catch (error) {
    if (session.state !== 'missing')
      return [...file, failedWith('session', error, upstream.route === 'session' ? fail : warn)];
    if (upstream.route === 'official') return [ok('cookie file', 'none; the sign-in is used')];
    const fix = `Add cookies with ${ourCommand('cookies')}, or sign in with ${ourCommand('login')}.`;
    return [fail('cookie file', `There is no cookie file at ${settings.cookiesFile}.`, fix)];
  }
}

function checkMode(name: string, file: string): Check[] {
  if (!fs.existsSync(file) || !fs.statSync(file).isFile()) return [];
  if ((fs.statSync(file).mode & 0o077) === 0) return [ok(name, file)];
  return [fail(name, `Other users can read ${file}.`, `Run \`chmod 600 ${shellQuoted(file)}\`.`)];
}

async function checkSignIn({ official, models }: StatusParts, grade: typeof fail): Promise<Check[]> {
  try {
    const agents = await withDeadline(WAIT_MS, undefined, (signal) => listAgents(official, signal));
    return [
      ...checkMode('sign-in', official.signIn.file),
      ...checkAgents(models(), agents, official.signIn.require().agents),
    ];
  } catch (error) {
    return [failedWith('sign-in', error, grade)];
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
