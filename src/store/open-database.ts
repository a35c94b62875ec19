import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import { SYSTEM_CLOCK } from '../base/clock.js';
import { BridgeError } from '../base/errors.js';
import { isBusy } from '../base/file-lock.js';
import { createPrivateFile } from '../base/files.js';
import { MIGRATIONS } from './schema.js';

/** The driver's wait for a lock blocks the whole process, so only opening may wait long. */
const BUSY_TIMEOUT_MS = { opening: 10_000, later: 10 };

export function openDatabase(file: string): DatabaseSyncInstance {
  let database: DatabaseSyncInstance | undefined;
  try {
    createPrivateFile(file);
    database = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS.opening });
    useWriteAheadLog(database);
    if (formatOf(database, file) < MIGRATIONS.length) migrate(database, file);
    // Deleted prompts and secrets are overwritten. The store flushes commits itself, off the event loop.
    database.exec(
      `PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS.later}`,
    );
    return database;
  } catch (error) {
    database?.close();
    if (error instanceof BridgeError) throw error;
    throw new BridgeError(
      'bad_settings',
      `The database ${file} cannot be opened: ${(error as Error).message}.`,
      'Check HYPERAGENT_STATE_DIR and the free space there, or move a damaged file away.',
    );
  }
}

/** This pragma ignores the busy timeout, so processes that open a new database at once have to retry it. */
function useWriteAheadLog(database: DatabaseSyncInstance): void {
  for (const end = SYSTEM_CLOCK.awake() + BUSY_TIMEOUT_MS.opening; ; ) {
    try {
      database.exec('PRAGMA journal_mode = WAL');
      return;
    } catch (error) {
      if (!isBusy(error) || SYSTEM_CLOCK.awake() > end) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5 + Math.random() * 20);
    }
  }
}

/** It throws if the format is newer than this program. */
export function formatOf(database: DatabaseSyncInstance, file: string): number {
  const format = Number(database.prepare('PRAGMA user_version').get().user_version);
  if (format <= MIGRATIONS.length) return format;
  throw new BridgeError(
    'bad_settings',
    `${file} was written by a newer hyperagent-svc.`,
    'Upgrade the package, or restart this process if you just have.',
  );
}

/** The format is read again under the lock, since another process may have been first. */
function migrate(database: DatabaseSyncInstance, file: string): void {
  database.exec('BEGIN IMMEDIATE');
  for (const migration of MIGRATIONS.slice(formatOf(database, file))) {
    if (typeof migration === 'string') database.exec(migration);
    else migration(database);
  }
  database.exec(`PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
}
