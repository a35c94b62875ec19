import { type Log, logFailure } from '../src/base/log.js';
import { backoffMs } from '../src/base/retry.js';
import { MINUTE, SECOND } from '../src/base/time.js';
import type { StatusDeps } from '../src/status/deps.js';
import { CookieWatcher } from './cookie-watcher.js';

type Deps = Pick<StatusDeps, 'settings' | 'upstream' | 'session'> & { log: Log };

/** Checks the session at start, on a change of the cookie file, and for as long as the answer is unknown. */
export function monitorSession(
  { settings, upstream, session, log }: Deps,
  onValid: (userId: string) => void,
): () => Promise<void> {
  let current = new AbortController();
  let timer: NodeJS.Timeout | undefined;

  const check = async (attempt = 0): Promise<void> => {
    clearTimeout(timer);
    current.abort();
    current = new AbortController();
    const { signal } = current;
    try {
      onValid(await upstream.checkSession(signal));
      log.info(`The session in ${settings.cookiesFile} is valid`);
    } catch (error) {
      if (signal.aborted) return;
      if (session.state === 'missing' && upstream.route === 'official') log.info('There is no cookie file');
      else logFailure(log, `The session is ${session.state}`, error);
      if (session.state === 'unknown')
        timer = setTimeout(() => check(attempt + 1), backoffMs(attempt, 5 * SECOND, 30 * MINUTE));
    }
  };

  const watcher = new CookieWatcher(settings.cookiesFile, () => void check(), log);
  void check();
  return () => {
    clearTimeout(timer);
    current.abort();
    return watcher.close();
  };
}
