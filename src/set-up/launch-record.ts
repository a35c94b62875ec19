import path from 'node:path';
import { z } from 'zod';
import { readVersionedJson, versionedJson, writeIfChanged } from '../base/files.js';
import type { Settings } from '../profile/settings.js';

const recordSchema = z
  .object({
    /** Every file that `launch` has written, for `doctor` and `uninstall`. */
    files: z.array(z.string()),
    /** For each client, the defaults of its last launch. */
    defaults: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
    /** For each choice that a client saves, its source in the user's settings before the launch, or null for none. */
    originals: z.record(z.string(), z.string().nullable()).optional(),
    // Version 0.2 had these two in their place.
    codexEffort: z.string().optional(),
    claudeModel: z.string().nullish(),
  })
  .transform(
    ({ files, defaults, originals, codexEffort, claudeModel }): LaunchRecord => ({
      files,
      defaults: defaults ?? {
        codex: { model_reasoning_effort: codexEffort },
        claude: { env: { CLAUDE_CODE_MAX_CONTEXT_TOKENS: '950000' }, permissions: { deny: ['WebSearch'] } },
      },
      originals: originals ?? (claudeModel === undefined ? {} : { 'claude model': claudeModel }),
    }),
  );

export interface LaunchRecord {
  files: string[];
  defaults: Record<string, Record<string, unknown>>;
  originals: Record<string, string | null>;
}

export function launchRecordFile({ configDir }: Settings): string {
  return path.join(configDir, 'launch.json');
}

export function readLaunchRecord(settings: Settings): LaunchRecord {
  return readVersionedJson(launchRecordFile(settings), recordSchema) ?? { files: [], defaults: {}, originals: {} };
}

export function writeLaunchRecord(settings: Settings, record: LaunchRecord): void {
  writeIfChanged(launchRecordFile(settings), versionedJson(record));
}
