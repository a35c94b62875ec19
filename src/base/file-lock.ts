import os from 'node:os';
import { DatabaseSync } from '@photostructure/sqlite';
import { BridgeError } from './errors.js';
import { createPrivateFile } from './files.js';
import { MINUTE, pollFor } from './time.js';

// An open SQLite transaction on a file of its own is a lock that the OS frees when its holder dies.

export type Unlock = () => void;

export function isBusy(error: unknown): boolean {
  return /database is locked/.test(String(error));
}

/** Keep the result: the lock also ends when it is garbage-collected. */
export function tryLock(file: string): Unlock | undefined {
  createPrivateFile(file);
  const database = new DatabaseSync(file);
  try {
    database.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return () => database.close();
  } catch (error) {
    database.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
}

/** Only reads, so two processes that ask at once don't take each other for the holder. */
export function isLocked(file: string): boolean {
  try {
    const database = new DatabaseSync(file, { readOnly: true });
    try {
      database.exec('SELECT 1 FROM sqlite_master');
      return false;
    } finally {
      database.close();
    }
  } catch (error) {
    if (isBusy(error)) return true;
    // A second look at the file would not do: its holder may have made it since.
    if (Object(error).systemErrno === os.constants.errno.ENOENT) return false;
    throw error;
  }
}

/** Waits for the lock without blocking the process. `holder` words the refusal, as in "has held the sign-in". */
export async function awaitLock(file: string, holder: string): Promise<Unlock> {
  const unlock = await pollFor(2 * MINUTE, () => tryLock(file));
  if (unlock) return unlock;
  const reason = `Another hyperagent-svc process ${holder} for two minutes.`;
  throw new BridgeError('refused', reason, 'Resume or end that process.');
}

export async function withLock<T>(file: string, holder: string, work: () => Promise<T>): Promise<T> {
  const unlock = await awaitLock(file, holder);
  return work().finally(unlock);
}
