import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { isLocked, tryLock, type Unlock } from '../base/file-lock.js';
import type { Store } from './store.js';

/** `background` is a service that `start` runs with no service manager. `host` is an MCP server that its host has started. */
export type Role = 'service' | 'background' | 'host';

export interface Worker {
  id: string;
  pid: number;
  role: Role;
  credentialSet: string;
}

/**
 * The processes that hold threads or runs. Each keeps a file locked while it lives,
 * which, unlike a pid or a heartbeat, stays true across a reboot and a laptop's sleep.
 */
export class Workers {
  readonly self: string = randomUUID();
  #unlock: Unlock | undefined;

  constructor(
    private readonly store: Store,
    private readonly locksDir: string,
    /** Names this process's credential files and route. Processes with the same set can execute each other's runs. */
    readonly credentialSet: string,
  ) {}

  /** The row may have to wait for a locked database. The lock alone shows that we are alive. */
  register(role: Role): void {
    if (this.#unlock) return;
    this.store.open();
    const known = this.store.all<Worker>('SELECT id FROM workers');
    this.#unlock = tryLock(this.#lockOf(this.self));
    for (const { id } of known) if (!this.isAlive(id)) this.#forget(id);
    const row = { id: this.self, pid: process.pid, role, credential_set: this.credentialSet };
    void this.store.writeEventually(() => this.store.insert('workers', row));
  }

  leave(): void {
    if (!this.#unlock) return;
    this.#unlock();
    this.#unlock = undefined;
    this.#forget(this.self);
    this.store.notifier.notify();
  }

  isAlive(id: string): boolean {
    return id === this.self || isLocked(this.#lockOf(id));
  }

  alive(): Worker[] {
    const known = this.store.all<Worker>('SELECT id, pid, role, credential_set AS credentialSet FROM workers');
    return known.filter(({ id }) => this.isAlive(id));
  }

  #forget(id: string): void {
    fs.rmSync(this.#lockOf(id), { force: true });
    this.store.writeEventually(() => this.store.run('DELETE FROM workers WHERE id = ?', id));
  }

  #lockOf(id: string): string {
    return path.join(this.locksDir, `worker-${id}`);
  }
}
