import { createLog } from '../../src/base/log.js';
import type { Environment } from '../../src/base/variables.js';
import { Bridge } from '../../src/bridge.js';
import { loadSettings, salvageSettings } from '../../src/profile/settings.js';
import type { ProfileFlag, Work } from '../flags/shared.js';

export function environmentOf({ profile }: ProfileFlag): Environment {
  return { ...process.env, ...(profile !== undefined && { HYPERAGENT_PROFILE: profile }) };
}

export async function withBridge<Flags>(
  flags: Flags & ProfileFlag,
  work: Work<Flags>,
  despiteBadSettings: boolean,
): Promise<unknown> {
  const settings = (despiteBadSettings ? salvageSettings : loadSettings)(environmentOf(flags));
  const bridge = new Bridge(settings, createLog('silent'));
  try {
    return await work(bridge, flags);
  } finally {
    await bridge.close();
  }
}
