import path from 'node:path';
import { z } from 'zod';
import { readVersionedJson, versionedJson, writeIfChanged } from '../../src/base/files.js';
import type { Settings } from '../../src/profile/settings.js';

const recordSchema = z.object({
  /** Every file that `launch` has written, for `doctor` and `uninstall`. */
  files: z.array(z.string()),
  /** The effort that we last gave Codex, to tell it from one that Codex has saved. */
  codexEffort: z.string().optional(),
  /** The source of `model` in the user's own Claude Code settings, or null if they had none. */
  claudeModel: z.string().nullish(),
});

export type LaunchRecord = z.output<typeof recordSchema>;

export function launchRecordFile({ configDir }: Settings): string {
  return path.join(configDir, 'launch.json');
}

export function readLaunchRecord(settings: Settings): LaunchRecord {
  return readVersionedJson(launchRecordFile(settings), recordSchema) ?? { files: [] };
}

/** The record goes first, so that `uninstall` finds a file even if we are killed between the two. */
export function writeLaunchFiles(
  settings: Settings,
  files: Record<string, string>,
  notes: Omit<LaunchRecord, 'files'>,
): void {
  const record = readLaunchRecord(settings);
  const known = [...new Set([...record.files, ...Object.keys(files)])];
  writeIfChanged(launchRecordFile(settings), versionedJson({ ...record, ...notes, files: known }));
  for (const [file, text] of Object.entries(files)) writeIfChanged(file, text);
}
