// The models that a profile allows: the defaults, and what `models add` has saved.

import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readVersionedJson, versionedJson, writeAtomically } from '../base/files.js';
import { updatedJson } from '../base/json-update.js';
import { DEFAULT_MODELS, MODEL_ID, type Model, type Models } from '../base/models.js';

/** For a model of which we know nothing. Too low a context makes clients compact early, and too high fails a turn. */
const UNKNOWN_LIMITS = { contextTokens: 200_000, outputTokens: 32_000 };

const tokens = z.int('must be a whole number').min(1000, 'must be at least 1000').max(100_000_000, 'is too large');

export const savedModelSchema = z.strictObject({
  alias: z
    .string()
    .regex(/^[a-z\d][a-z\d._-]{0,39}$/, 'must be 1 to 40 of a-z, 0-9, ., _ and -, starting with a letter or digit')
    .refine((alias) => alias !== 'agent' && !(alias in Object.prototype), 'is reserved'),
  id: z.string().regex(MODEL_ID, "must be one of Hyperagent's ids, such as claude-opus-4-8"),
  // Some clients expand braces in their configuration.
  name: z
    .string()
    .regex(/^[^\p{C}{}]{1,80}$/u, 'must be 1 to 80 characters, with no braces')
    .optional(),
  runtime: z
    .string()
    .regex(/^[\w.-]{1,80}$/, 'must be an id such as claude-agents-sdk')
    .optional(),
  context: tokens.optional(),
  output: tokens.optional(),
});
export type SavedModel = z.output<typeof savedModelSchema>;

const fileSchema = z.object({
  models: z
    .array(savedModelSchema)
    .max(100, 'has more than 100 entries')
    .refine((models) => new Set(models.map(({ alias }) => alias)).size === models.length, 'has an alias twice'),
});

type Profile = { configDir: string };

let cache: { version: string; models: Models } | undefined;

export function modelsFile({ configDir }: Profile): string {
  return path.join(configDir, 'models.json');
}

export function savedModels(profile: Profile): SavedModel[] {
  return readVersionedJson(modelsFile(profile), fileSchema)?.models ?? [];
}

export function saveModels(profile: Profile, models: SavedModel[]): void {
  const file = modelsFile(profile);
  const text = updatedJson(file, { models });
  if (text === versionedJson({ models: [] })) fs.rmSync(file, { force: true });
  else writeAtomically(file, text);
}

/** It checks the file each time, so a change applies at once in every process. */
export function allowedModels(profile: Profile): Models {
  const stats = fs.statSync(modelsFile(profile), { throwIfNoEntry: false });
  if (!stats) return DEFAULT_MODELS;
  const version = `${profile.configDir} ${stats.ino} ${stats.mtimeMs} ${stats.size}`;
  if (cache?.version !== version) {
    const all = [...DEFAULT_MODELS, ...savedModels(profile).map(withDefaults)];
    // A saved model takes the place of the default with its alias.
    cache = { version, models: [...new Map(all.map((model) => [model.alias, model])).values()] as Models };
  }
  return cache.models;
}

function withDefaults({ alias, id, name, runtime, context, output }: SavedModel): Model {
  const [claudeLike, gptLike] = DEFAULT_MODELS;
  const kin = /claude|fable|opus|sonnet|haiku/i.test(id) ? claudeLike : gptLike;
  const limits = /fable|\bsol\b/i.test(id) ? kin : UNKNOWN_LIMITS;
  return {
    alias,
    // The sign-in route finds its agent by this name, so a default alias keeps it.
    name: name ?? DEFAULT_MODELS.find((model) => model.alias === alias)?.name ?? alias,
    modelId: id,
    runtimeId: runtime ?? kin.runtimeId,
    contextTokens: context ?? limits.contextTokens,
    outputTokens: output ?? limits.outputTokens,
    thinkingTokens: kin.thinkingTokens,
  };
}
