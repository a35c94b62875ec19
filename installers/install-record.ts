import path from 'node:path';
import { z } from 'zod';
import { readVersionedJson } from '../src/base/files.js';
import type { Settings } from '../src/profile/settings.js';
import { undoSchema } from './clients/opencode/entries.js';

const recordSchema = z.object({
  manager: z.enum(['systemd', 'launchd', 'background']),
  /** The programs that the unit runs, for `doctor` to look for. */
  programs: z.array(z.string()),
  opencode: z
    .object({
      file: z.string(),
      createdFile: z.boolean(),
      createdFolder: z.boolean(),
      /** The folder came from OPENCODE_CONFIG_DIR. */
      isInChosenFolder: z.boolean().optional(),
      appended: z.string().optional(),
      /** Our entries as we wrote them, to tell whether the user has edited them since. */
      entries: z.record(z.string(), z.unknown()),
      undo: undoSchema,
    })
    .optional(),
});

/** What `install` did, so that `uninstall` can undo exactly that. */
export type InstallRecord = z.output<typeof recordSchema>;

export function installRecordFile({ configDir }: Pick<Settings, 'configDir'>): string {
  return path.join(configDir, 'install.json');
}

export function readInstallRecord(settings: Pick<Settings, 'configDir'>): InstallRecord | undefined {
  return readVersionedJson(installRecordFile(settings), recordSchema);
}
