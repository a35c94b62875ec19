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
    /** For each client with such a choice, the file that it is in. */
    choiceFiles: z.record(z.string(), z.string()).default({}),
    /** Of each of `files` as it was last written. */
    digests: z.record(z.string(), z.string()).default({}),
    // Version 0.2 had these two in their place.
    codexEffort: z.string().optional(),
    claudeModel: z.string().nullish(),
  })
  .transform(
    ({ defaults, originals, codexEffort, claudeModel, ...rest }): LaunchRecord => ({
      ...rest,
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
  choiceFiles: Record<string, string>;
  digests: Record<string, string>;
}

export function launchRecordFile({ configDir }: Settings): string {
  return path.join(configDir, 'launch.json');
}

export function readLaunchRecord(settings: Settings): LaunchRecord {
  return readVersionedJson(launchRecordFile(settings), recordSchema) ?? recordSchema.parse({ files: [], defaults: {} });
}

/** It reads the record anew, since other launches write it too. */
export function changeLaunchRecord(settings: Settings, change: (record: LaunchRecord) => void): void {
  const record = readLaunchRecord(settings);
  change(record);
  writeIfChanged(launchRecordFile(settings), versionedJson(record));
}
