import { z } from 'zod';
import { readVersionedJson } from '../../base/files.js';
import type { Settings } from '../../profile/settings.js';
import { installRecordFile } from '../../set-up/install-record.js';
import { undoSchema } from './entries.js';

const recordSchema = z.object({
  file: z.string(),
  createdFile: z.boolean(),
  createdFolder: z.boolean(),
  /** The folder came from OPENCODE_CONFIG_DIR. */
  isInChosenFolder: z.boolean().optional(),
  appended: z.string().optional(),
  /** Our entries as we wrote them, to tell whether the user has edited them since. */
  entries: z.record(z.string(), z.unknown()),
  undo: undoSchema,
});

/** What `install` did to OpenCode's file. */
export type OpenCodeRecord = z.output<typeof recordSchema>;

export function readRecord(profile: Pick<Settings, 'configDir'>): OpenCodeRecord | undefined {
  return readVersionedJson(installRecordFile(profile), z.object({ opencode: recordSchema.optional() }))?.opencode;
}
