import fs from 'node:fs';
import { createPrivateFile } from './files.js';

const POLL_WITHOUT_WATCH_MS = 200;

/** Wakes a profile's processes when there is news for them, so that none has to poll. */
export class Bell {
  readonly #listeners = new Set<() => void>();
  #isWatching = false;
  #isSounding = false;

  constructor(private readonly file: string) {}

  /** Touching a file takes no space, so it works on a full disk too. */
  async ring(): Promise<void> {
    const now = new Date();
    this.#sound();
    // With no file, nobody listens in another process.
    await fs.promises.utimes(this.file, now, now).catch(() => {});
  }

  /** Gives a function that ends the listening. */
  listen(listener: () => void): () => void {
    this.#watch();
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #sound(): void {
    if (this.#isSounding) return;
    this.#isSounding = true;
    setImmediate(() => {
      this.#isSounding = false;
      for (const listener of [...this.#listeners]) listener();
    });
  }

  #watch(): void {
    if (this.#isWatching) return;
    this.#isWatching = true;
    const poll = (): unknown => setInterval(() => this.#sound(), POLL_WITHOUT_WATCH_MS).unref();
    try {
      createPrivateFile(this.file);
      fs.watch(this.file, { persistent: false }, () => this.#sound()).once('error', poll);
    } catch {
      // An editor may have used up the user's inotify watches.
      poll();
    }
  }
}
