// A client's /model saves its choice in the user's own settings, where the plain client would find a model it can't use.
import fs from 'node:fs';
import { readIfExists, writeAtomically } from '../../src/base/files.js';
import type { Settings } from '../../src/profile/settings.js';
import { nodeAt, removeProperty, replaceSource, sourceOf, syntaxFault, valueAt } from '../../src/set-up/jsonc-edit.js';
import { changeLaunchRecord, readLaunchRecord } from '../../src/set-up/launch-record.js';
import type { SavedChoice } from '../../src/set-up/launcher.js';

/** Remembers the user's own choice, in the launch record too, and puts it back if one of ours has replaced it. */
export class ChoiceKeeper {
  /** For each path, its source in the user's own choice, or null for none. Undefined while that is not known. */
  #originals: (string | null)[] | undefined;
  readonly #keys: string[];

  constructor(
    private readonly settings: Settings,
    private readonly program: string,
    private readonly choice: SavedChoice,
  ) {
    const { originals, choiceFiles } = readLaunchRecord(settings);
    this.#keys = choice.paths.map((path) => `${program} ${path.join('.')}`);
    // A launch that still runs, or that was killed, has left these.
    const isLeft = this.#keys.every((key) => key in originals) && (choiceFiles[program] ?? choice.file) === choice.file;
    if (isLeft) this.#originals = this.#keys.map((key) => originals[key] ?? null);
  }

  /** Call it at the start of a launch and while it runs, since the user may choose anew meanwhile. */
  look(): void {
    const text = this.#text();
    // The file may be half written.
    if (this.#originals && (!text.trim() || syntaxFault(text)) && fs.existsSync(this.choice.file)) return;
    if (!this.#originals || !this.#isOurs(text)) this.#originals = this.#sourcesIn(text);
    changeLaunchRecord(this.settings, ({ originals, choiceFiles }) => {
      choiceFiles[this.program] = this.choice.file;
      for (const [at, key] of this.#keys.entries()) originals[key] = this.#originals?.[at] ?? null;
    });
  }

  /** Returns whether it changed the file. */
  restore(): boolean {
    const { file, paths } = this.choice;
    const before = this.#text();
    let text = before;
    for (const [at, path] of this.#originals && this.#isOurs(before) ? paths.entries() : []) {
      const [node, original] = [nodeAt(text, path), this.#originals?.[at]];
      if (node) text = original ? replaceSource(text, node, original) : removeProperty(text, path);
    }
    if (text !== before) writeAtomically(file, text, fs.statSync(file).mode & 0o7777);
    if (this.#originals)
      changeLaunchRecord(this.settings, ({ originals }) => {
        for (const key of this.#keys) delete originals[key];
      });
    return text !== before;
  }

  #text(): string {
    return readIfExists(this.choice.file)?.toString() ?? '';
  }

  #isOurs(text: string): boolean {
    return this.choice.isOurs(...this.choice.paths.map((path) => valueAt(text, path)));
  }

  #sourcesIn(text: string): (string | null)[] {
    return this.choice.paths.map((path) => nodeAt(text, path)).map((node) => (node ? sourceOf(text, node) : null));
  }
}
