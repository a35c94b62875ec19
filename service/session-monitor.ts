import type { Clock } from '../src/base/clock.js';
import { type Log, logFailure } from '../src/base/log.js';
import { backoffMs } from '../src/base/retry.js';
import { MINUTE, SECOND } from '../src/base/time.js';
import type { StatusDeps } from '../src/status/deps.js';
import { CookieWatcher } from './cookie-watcher.js';

type Deps = Pick<StatusDeps, 'settings' | 'upstream' | 'accountStatus'> & { log: Log; clock: Clock };

/** Checks the session at start, on a change of the cookie file, and for as long as the answer is unknown. */
export function monitorSession(
  { settings, upstream, accountStatus, log, clock }: Deps,
  onValid: (userId: string) => void,
): () => Promise<void> {
  let current = new AbortController();
  let cancelRetry: (() => void) | undefined;

  const check = async (attempt = 0): Promise<void> => {
    cancelRetry?.();
    current.abort();
    current = new AbortController();
    const { signal } = current;
    try {
      onValid(await upstream.checkSession(signal));
      log.info(`The session in ${settings.cookiesFile} is valid`);
    } catch (error) {
      if (signal.aborted) return;
      const state = accountStatus.session();
      if (state === 'missing' && accountStatus.route() === 'official') log.info('There is no cookie file');
      else logFailure(log, `The session is ${state}`, error);
      if (state === 'unknown')
        cancelRetry = clock.after(backoffMs(attempt, 5 * SECOND, 30 * MINUTE), () => check(attempt + 1));
    }
  };

  const watcher = new CookieWatcher(settings.cookiesFile, () => void check(), log);
  void check();
  return () => {
    cancelRetry?.();
    current.abort();
    return watcher.close();
  };
}
