import fs from 'node:fs';
import path from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { linkChain, versionOf } from '../src/base/files.js';
import { type Log, logFailure } from '../src/base/log.js';

const SETTLE_MS = 150;

/**
 * Reports changes to a file that may not exist yet, may be replaced by a rename, or may be a symlink.
 * It watches the nearest folder that exists above each link, and finds those anew after every event.
 */
export class CookieWatcher {
  #watcher: FSWatcher | undefined;
  #timer: NodeJS.Timeout | undefined;
  #seen: string | undefined;

  constructor(
    private readonly file: string,
    private readonly onChange: () => void,
    private readonly log: Log,
  ) {
    this.#seen = versionOf(file)?.stamp;
    this.#arm();
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    await this.#watcher?.close();
  }

  #arm(): void {
    const chain = linkChain(this.file);
    const leadsToFile = (place: string): boolean =>
      chain.some((link) => link === place || link.startsWith(place.endsWith(path.sep) ? place : place + path.sep));
    const folders = chain.map(nearestFolder);
    const rearmSoon = (): void => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#rearm(), SETTLE_MS);
    };

    this.#watcher = watch(folders, { depth: 0, ignoreInitial: true, ignored: (place) => !leadsToFile(place) })
      .on('all', rearmSoon)
      // Raw events also tell of a dangling link, and of the watched folder's own removal.
      .on('raw', (_event, name) => {
        if (!name || chain.some((link) => link.split(path.sep).includes(path.basename(name)))) rearmSoon();
      })
      .on('ready', () => {
        if (String(linkChain(this.file).map(nearestFolder)) === String(folders)) this.#compare();
        else rearmSoon();
      })
      .on('error', (error) => logFailure(this.log, 'The cookie file cannot be watched', error));
  }

  async #rearm(): Promise<void> {
    const old = this.#watcher;
    await old?.close();
    if (this.#watcher === old) this.#arm();
  }

  #compare(): void {
    const stamp = versionOf(this.file)?.stamp;
    if (stamp === this.#seen) return;
    this.#seen = stamp;
    this.onChange();
  }
}

function nearestFolder(file: string): string {
  const folder = path.dirname(file);
  return fs.existsSync(folder) ? folder : nearestFolder(folder);
}
