import path from 'node:path';
import { BridgeError } from '../../src/base/errors.js';
import { readIfExists, writeAtomically } from '../../src/base/files.js';
import type { Bridge } from '../../src/bridge.js';
import { cookieSource, readCookieBytes } from '../../src/hyperagent/cookies/cookie-file.js';
import { CookieJar, holdsOtherHosts } from '../../src/hyperagent/cookies/cookie-jar.js';
import { SessionClient } from '../../src/hyperagent/session/session-client.js';
import { readSecret, remark, say } from '../terminal.js';

const HOW_TO_COPY = `1. Sign in to https://hyperagent.com in Chrome, and open DevTools > Application > Cookies.
2. Drag over all the rows for hyperagent.com, and copy them. Or copy any request to it as cURL.`;

/** The profile's file may be an export that other programs use too. */
function keepOtherSites(file: string, host: string): void {
  const bytes = readIfExists(file);
  if (!bytes || !holdsOtherHosts(bytes, host)) return;
  writeAtomically(`${file}.old`, bytes);
  remark(`${file} also held other sites' cookies, so it is kept as ${file}.old`);
}

/** Checks cookies against Hyperagent, and only then saves them. */
export async function saveCookies({ settings, network }: Bridge, flags: { file?: string }): Promise<void> {
  const file = flags.file === '-' ? undefined : flags.file;
  const source = cookieSource(settings, file ? path.resolve(file) : 'the input');
  if (!file && process.stdin.isTTY) remark(HOW_TO_COPY);
  const bytes = file
    ? readCookieBytes(source)
    : await readSecret('3. Paste them here (nothing is shown), then press Enter: ');
  try {
    const jar = new CookieJar(bytes, source);
    await new SessionClient(network, settings.baseUrl, { source, read: () => jar }).check();
    keepOtherSites(settings.cookiesFile, source.host);
    writeAtomically(settings.cookiesFile, jar.asTable());
  } catch (thrown) {
    const error = BridgeError.from(thrown);
    throw error.withReason(`Nothing was saved: ${error.reason}`);
  }
  say(`Hyperagent accepts the cookies. Saved in ${settings.cookiesFile}`);
}
