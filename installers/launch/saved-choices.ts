// A client's /model saves its choice in the user's own settings, where the plain client would find a model it can't use.
import fs from 'node:fs';
import { readIfExists, writeAtomically } from '../../src/base/files.js';
import { nodeAt, removeProperty, replaceSource, sourceOf } from '../../src/set-up/jsonc-edit.js';
import type { LaunchPlan } from '../../src/set-up/launcher.js';

export type SavedChoice = NonNullable<LaunchPlan['savedChoices']>[number];

/** The choice as it is written now, or null if there is none. */
export function sourceOfChoice({ file, path }: SavedChoice): string | null {
  const text = readIfExists(file)?.toString() ?? '';
  const node = nodeAt(text, path);
  return node ? sourceOf(text, node) : null;
}

export function restoreChoice({ file, path, isOurs }: SavedChoice, original: string | null): void {
  const text = readIfExists(file)?.toString() ?? '';
  const node = nodeAt(text, path);
  if (!node || !isOurs(node.value) || sourceOf(text, node) === original) return;
  const restored = original ? replaceSource(text, node, original) : removeProperty(text, path);
  writeAtomically(file, restored, fs.statSync(file).mode & 0o7777);
}
