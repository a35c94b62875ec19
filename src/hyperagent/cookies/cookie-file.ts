import fs from 'node:fs';
import { ourCommand } from '../../base/advice.js';
import { BridgeError, systemCode } from '../../base/errors.js';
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

/** Reads the file every time, and gives the same jar for as long as the bytes are the same. */
export function cookieFile(settings: Settings): Cookies {
  const source = cookieSource(settings, settings.cookiesFile);
  let last: { bytes: Buffer; jar: CookieJar } | undefined;
  return {
    source,
    read(): CookieJar {
      const bytes = readCookieBytes(source);
      if (!last?.bytes.equals(bytes)) last = { bytes, jar: new CookieJar(bytes, source) };
      return last.jar;
    },
  };
}
