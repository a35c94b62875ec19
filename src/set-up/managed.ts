// An administrator's settings win over ours. Where they could send a prompt elsewhere, `launch` refuses.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { BridgeError, tryOr } from '../base/errors.js';
import { isObject, type JsonObject, parseJson } from '../base/json.js';

const PREFERENCES = '/Library/Managed Preferences';
const ADVICE = 'Ask your administrator, or use another client.';

export type Managed = [file: string, settings: JsonObject];

/** What a device manager has set for an app on macOS, for everyone and for this user. */
export function managedPreferences(domain: string): Managed[] {
  const files = ['', tryOr('', () => os.userInfo().username)].map((user) =>
    path.join(PREFERENCES, user, `${domain}.plist`),
  );
  return files
    .filter((file) => fs.existsSync(file))
    .map((file) => {
      const convert = (): string =>
        execFileSync('plutil', ['-convert', 'json', '-o', '-', file], { encoding: 'utf8', stdio: 'pipe' });
      const settings = parseJson(tryOr('', convert));
      if (isObject(settings)) return [file, settings];
      throw new BridgeError('command_failed', `${file} wins over our settings, and can't be read.`, ADVICE);
    });
}

/** `harmsOf` gives a true value under the name of each setting that would do harm. */
export function refuseManaged(sources: Managed[], harmsOf: (settings: JsonObject) => Record<string, unknown>): void {
  for (const [file, settings] of sources) {
    const [name] = Object.entries(harmsOf(settings)).find(([, isHarmful]) => isHarmful) ?? [];
    if (!name) continue;
    const reason = `${name} in ${file} wins over our settings, and could send your prompts or your key elsewhere.`;
    throw new BridgeError('command_failed', reason, ADVICE);
  }
}
