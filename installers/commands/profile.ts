import { createLog, type Log } from '../../src/base/log.js';
import type { Environment } from '../../src/base/variables.js';
import type { LocalState } from '../../src/local-state.js';
import { loadSettings, type Settings, salvageSettings } from '../../src/profile/settings.js';

export type PartsClass<Parts> = new (settings: Settings, log: Log) => Parts;

export async function withProfile<Parts extends LocalState>(
  Profile: PartsClass<Parts>,
  env: Environment,
  despiteBadSettings: boolean,
  work: (parts: Parts) => Promise<unknown>,
): Promise<unknown> {
  const settings = (despiteBadSettings ? salvageSettings : loadSettings)(env);
  const parts = new Profile(settings, createLog('silent'));
  try {
    return await work(parts);
  } finally {
    await parts.close();
  }
}
