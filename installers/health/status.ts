import { buildOnDisk } from '../../src/base/package-info.js';
import { SECOND, withDeadline } from '../../src/base/time.js';
import type { Bridge } from '../../src/bridge.js';
import { readInstallRecord } from '../../src/set-up/install-record.js';
import { readFaults } from '../../src/status/faults.js';
import { isOutdated } from '../../src/status/health.js';
import type { Status } from '../../src/status/report.js';
import { readStoredStatus } from '../../src/status/stored-status.js';
import { installedManager } from '../managers/choose.js';
import { probeHealth } from './probe.js';

export async function readStatus(bridge: Bridge): Promise<Status> {
  const { settings, store, upstream, accountStatus } = bridge;
  const health = await probeHealth(bridge);
  // A failure of the first shows in the session's state, and the second is a call that few clients make.
  const quietly = <T>(call: (signal: AbortSignal) => Promise<T>): Promise<T | null> =>
    withDeadline(3 * SECOND, undefined, call).catch(() => null);
  const isWatched = health !== undefined && accountStatus.session() !== 'unknown';
  if (!isWatched && settings.route !== 'official') await quietly((signal) => upstream.checkSession(signal));
  const sessionState = accountStatus.session();
  const credit = sessionState === 'valid' ? await quietly((signal) => upstream.session.credit(signal)) : null;
  if (credit !== null) accountStatus.noteCredit(credit);
  const stored = readStoredStatus(bridge);
  const managed = (): Promise<{ pid?: number }> =>
    installedManager(bridge)
      .state()
      .catch(() => ({}));
  const { pid } = health ?? (await managed());
  return {
    profile: settings.profile,
    running: health !== undefined,
    pid: pid ?? null,
    version: (health ?? buildOnDisk()).version,
    needs_restart: health !== undefined && isOutdated(health),
    manager: readInstallRecord(settings)?.manager ?? null,
    port: settings.port,
    cookies_file: settings.cookiesFile,
    session: sessionState,
    signed_in: bridge.signIn.exists(),
    route: accountStatus.route(),
    faults: readFaults(bridge),
    settings_fault: settings.fault?.message ?? null,
    credit_usd: credit ?? null,
    ...stored,
    store_fault: stored.store_fault ?? (store.exists() ? (await store.findFault('write'))?.message : undefined) ?? null,
  };
}
