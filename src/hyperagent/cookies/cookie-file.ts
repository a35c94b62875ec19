import fs from 'node:fs';
import { ourCommand } from '../../base/advice.js';
import { SYSTEM_CLOCK } from '../../base/clock.js';
import { BridgeError, systemCode } from '../../base/errors.js';
import { versionOf } from '../../base/files.js';
import { SECOND } from '../../base/time.js';
import type { Settings } from '../../profile/settings.js';
import { CookieJar, type CookieSource, copyAgain, refuseOversize, unreadable } from './cookie-jar.js';

export interface Cookies {
  source: CookieSource;
  read(): CookieJar;
}

export function cookieSource(settings: Settings, name: string): CookieSource {
  return { name, host: new URL(settings.baseUrl).hostname, command: ourCommand('cookies') };
}

export function readCookieBytes(source: CookieSource): Buffer {
  try {
    const stats = fs.statSync(source.name);
    if (!stats.isFile()) throw unreadable(source, ' is not a regular file');
    refuseOversize(source, stats.size);
    return fs.readFileSync(source.name);
  } catch (error) {
    if (error instanceof BridgeError) throw error;
    const code = systemCode(error);
    if (code !== 'ENOENT' && code !== 'ENOTDIR') throw unreadable(source, ` cannot be read (${code})`);
    throw new BridgeError('cookies_missing', `There is no cookie file at ${source.name}.`, copyAgain(source));
  }
}

/** Checks the file every time, and returns the same jar for as long as the bytes are the same. */
export function cookieFile(settings: Settings): Cookies {
  const source = cookieSource(settings, settings.cookiesFile);
  let last: { bytes: Buffer; jar: CookieJar; version: string | undefined } | undefined;
  return {
    source,
    read(): CookieJar {
      const { stamp, changedAt = 0 } = versionOf(source.name) ?? {};
      // A file that has just changed might change again under the same timestamp.
      const version = SYSTEM_CLOCK.now() - changedAt > 2 * SECOND ? stamp : undefined;
      if (version && version === last?.version) return last.jar;
      const bytes = readCookieBytes(source);
      last = { bytes, jar: last?.bytes.equals(bytes) ? last.jar : new CookieJar(bytes, source), version };
      return last.jar;
    },
  };
}
