import { ourCommand } from '../../src/base/advice.js';
import { buildOnDisk } from '../../src/base/package-info.js';
import { SECOND, withDeadline } from '../../src/base/time.js';
import type { Bridge } from '../../src/bridge.js';
import type { Status } from '../../src/status/report.js';
import { providerUrl } from '../clients/opencode/entries.js';
import { readInstallRecord } from '../install-record.js';
import { installedManager } from '../managers/choose.js';
import { isOutdated, probeHealth } from './probe.js';

export async function readStatus(bridge: Bridge): Promise<Status> {
  const { settings, store, upstream, session } = bridge;
  const health = await probeHealth(bridge);
  if (!health && settings.route !== 'official') {
    // A failure shows in the session's state.
    await withDeadline(5 * SECOND, undefined, (signal) => upstream.checkSession(signal)).catch(() => {});
  }
  const hasState = store.exists();
  const endpoints = hasState ? bridge.endpoints.list() : [];
  return {
    profile: settings.profile,
    running: health !== undefined,
    pid: health?.pid ?? (await installedManager(bridge).state()).pid ?? null,
    version: (health ?? buildOnDisk()).version,
    needs_restart: health !== undefined && isOutdated(health),
    manager: readInstallRecord(settings)?.manager ?? null,
    port: settings.port,
    cookies_file: settings.cookiesFile,
    session: health?.session ?? session.state,
    signed_in: bridge.official.signIn.exists(),
    route: health?.route ?? upstream.route,
    running_runs: hasState ? bridge.runs.open().filter(({ state }) => state === 'running').length : 0,
    unacknowledged_events: hasState ? bridge.events.unacknowledged() : 0,
    endpoints: endpoints.map(({ name, pending, given_up, last_error }) => ({ name, pending, given_up, last_error })),
  };
}

export function describeStatus(status: Status): string[][] {
  const run = (words: string): string => `run ${ourCommand(words)}`;
  const down = status.pid ? `pid ${status.pid} does not answer: ${run('restart')}` : `not running: ${run('start')}`;
  const needsCookies = status.route === 'session' && !['valid', 'unknown'].includes(status.session);
  return [
    ['service', status.running ? `running, pid ${status.pid}` : down],
    ['version', status.version + (status.needs_restart ? `, but the package on disk is newer: ${run('restart')}` : '')],
    ['profile', status.profile],
    ['manager', status.manager ?? 'none (not installed)'],
    ['address', providerUrl(status)],
    ['cookies', status.cookies_file],
    ['session', status.session + (needsCookies ? `: ${run('cookies')}` : '')],
    ['sign-in', status.signed_in ? 'saved' : 'none'],
    ['route', status.route],
    ['runs', `${status.running_runs} running, ${status.unacknowledged_events} unacknowledged events`],
    ...status.endpoints.map(({ name, pending, given_up, last_error }) => [
      'endpoint',
      `${name}: ${last_error ? `failing (${last_error})` : 'ok'}, ${pending} pending, ${given_up} given up`,
    ]),
  ];
}
