import fs from 'node:fs';
import { SYSTEM_CLOCK } from './clock.js';
import { createPrivateFile } from './files.js';

const POLL_WITHOUT_WATCH_MS = 200;

/** Tells all of a profile's processes that something has changed, by touching a file that they watch. So none has to poll. */
export class Notifier {
  readonly #listeners = new Set<() => void>();
  #isWatching = false;
  #isEmitQueued = false;

  constructor(private readonly file: string) {}

  /** Touching a file takes no space, so this works on a full disk too. */
  async notify(): Promise<void> {
    const now = new Date(SYSTEM_CLOCK.now());
    this.#emit();
    // With no file, nobody listens in another process.
    await fs.promises.utimes(this.file, now, now).catch(() => {});
  }

  /** Returns the function that unsubscribes. */
  subscribe(listener: () => void): () => void {
    this.#watch();
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #emit(): void {
    if (this.#isEmitQueued) return;
    this.#isEmitQueued = true;
    setImmediate(() => {
      this.#isEmitQueued = false;
      for (const listener of [...this.#listeners]) listener();
    });
  }

  #watch(): void {
    if (this.#isWatching) return;
    this.#isWatching = true;
    const poll = (): unknown => setInterval(() => this.#emit(), POLL_WITHOUT_WATCH_MS).unref();
    try {
      createPrivateFile(this.file);
      fs.watch(this.file, { persistent: false }, () => this.#emit()).once('error', poll);
    } catch {
      // An editor may have used up the user's inotify watches.
      poll();
    }
  }
}
