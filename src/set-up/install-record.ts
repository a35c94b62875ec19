import path from 'node:path';
import { z } from 'zod';
import { readVersionedJson, versionedJson, writeIfChanged } from '../base/files.js';
import type { Settings } from '../profile/settings.js';

/** Beside these fields, each client with an installer has one under its own name. */
const recordSchema = z.looseObject({
  manager: z.enum(['systemd', 'launchd', 'background']),
  /** The programs that the unit runs, for `doctor` to look for. */
  programs: z.array(z.string()),
  /** The clients whose files the user has told us to leave alone. Version 0.3 did not note them. */
  skipped: z.array(z.string()).optional(),
});

/** What `install` did, so that `uninstall` can undo exactly that. */
export type InstallRecord = z.output<typeof recordSchema>;

export function installRecordFile({ configDir }: Pick<Settings, 'configDir'>): string {
  return path.join(configDir, 'install.json');
}

export function readInstallRecord(settings: Pick<Settings, 'configDir'>): InstallRecord | undefined {
  return readVersionedJson(installRecordFile(settings), recordSchema);
}

export function saveClientRecord(settings: Pick<Settings, 'configDir'>, client: string, record: object): void {
  writeIfChanged(installRecordFile(settings), versionedJson({ ...readInstallRecord(settings), [client]: record }));
}

/** Where the choice was not noted, a client that got no entries was most likely skipped. */
export function isSkipped(record: InstallRecord | undefined, client: string): boolean {
  return record !== undefined && (record.skipped?.includes(client) ?? !record[client]);
}
