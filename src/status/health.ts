import { z } from 'zod';
import { isBusy } from '../base/file-lock.js';
import { buildOnDisk, RUNNING } from '../base/package-info.js';
import type { StatusDeps } from './deps.js';
import { statusSchema } from './report.js';

/** The reply to GET /health. Anyone on this computer can read it, so it holds no secret and no path. */
export const healthSchema = statusSchema.pick({ version: true, session: true, route: true, profile: true }).extend({
  status: z.enum(['ok', 'degraded']),
  store: z.enum(['ok', 'locked', 'failing']).default('ok'),
  pid: z.int(),
  build: z.number(),
});

export type Health = z.output<typeof healthSchema>;

export async function readHealth({ settings, store, accountStatus }: StatusDeps): Promise<Health> {
  const fault = await store.findFault('lock');
  const faultKind = isBusy(fault) ? 'locked' : 'failing';
  return {
    status: fault ? 'degraded' : 'ok',
    ...RUNNING,
    pid: process.pid,
    session: accountStatus.session(),
    route: accountStatus.route(),
    profile: settings.profile,
    store: fault ? faultKind : 'ok',
  };
}

export function isOutdated({ version, build }: Pick<Health, 'version' | 'build'>): boolean {
  const onDisk = buildOnDisk();
  return version !== onDisk.version || build !== onDisk.build;
}
