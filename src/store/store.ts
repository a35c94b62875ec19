import fs from 'node:fs';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { BridgeError } from '../base/errors.js';
import { createPrivateFile } from '../base/files.js';
import { MIGRATIONS } from './schema.js';

export type Value = string | number | null;

const BUSY_TIMEOUT_MS = 10_000;

export function isBusy(error: unknown): boolean {
  return /database is locked/.test(String(error));
}

/** The profile's database, shared by all its processes. It is created at the first query. */
export class Store {
  #database: DatabaseSyncInstance | undefined;
  #flushed: Promise<void> = Promise.resolve();
  #flushIsQueued = false;
  readonly #statements = new Map<string, StatementSyncInstance>();

  constructor(readonly file: string) {}

  exists(): boolean {
    return fs.existsSync(this.file);
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#prepare(sql).all(...values) as Row[];
  }

  /** Gives the number of rows changed. */
  run(sql: string, ...values: Value[]): number {
    return Number(this.#prepare(sql).run(...values).changes);
  }

  transaction<T>(work: () => T): T {
    return inTransaction(this.#open(), work);
  }

  /** The commit survives a crash at once, and a power cut a moment later: the flush runs off the event loop. */
  withoutWaitingForDisk<T>(work: () => T): T {
    const database = this.#open();
    database.exec('PRAGMA synchronous = NORMAL');
    try {
      return work();
    } finally {
      database.exec('PRAGMA synchronous = FULL');
      this.#flush();
    }
  }

  fact<T>(key: string): T | undefined {
    const row = this.get<{ value: string }>('SELECT value FROM facts WHERE key = ?', key);
    return row && JSON.parse(row.value);
  }

  setFact(key: string, value: unknown): void {
    this.run('INSERT OR REPLACE INTO facts VALUES (?, ?)', key, JSON.stringify(value));
  }

  close(): void {
    this.#statements.clear();
    this.#database?.close();
    this.#database = undefined;
  }

  /** SQLite keeps no lock on its log, so opening and closing that file here is safe. */
  #flush(): void {
    if (this.#flushIsQueued) return;
    this.#flushIsQueued = true;
    this.#flushed = this.#flushed
      .then(async () => {
        this.#flushIsQueued = false;
        const log = await fs.promises.open(`${this.file}-wal`, 'r+');
        await log.datasync().finally(() => log.close());
      })
      .catch(() => {});
  }

  #prepare(sql: string): StatementSyncInstance {
    const statement = this.#statements.get(sql) ?? this.#open().prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #open(): DatabaseSyncInstance {
    this.#database ??= openDatabase(this.file);
    return this.#database;
  }
}

function inTransaction<T>(database: DatabaseSyncInstance, work: () => T): T {
  if (database.isTransaction) return work();
  database.exec('BEGIN IMMEDIATE');
  try {
    const result = work();
    database.exec('COMMIT');
    return result;
  } finally {
    if (database.isTransaction) database.exec('ROLLBACK');
  }
}

function openDatabase(file: string): DatabaseSyncInstance {
  try {
    createPrivateFile(file);
    const database = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS });
    useWriteAheadLog(database);
    // Deleted prompts and secrets are overwritten, and a commit survives a power cut.
    database.exec('PRAGMA secure_delete = ON; PRAGMA synchronous = FULL');
    inTransaction(database, () => migrate(database, file));
    return database;
  } catch (error) {
    if (error instanceof BridgeError) throw error;
    throw new BridgeError(
      'bad_settings',
      `The database ${file} cannot be opened: ${(error as Error).message}.`,
      'Check HYPERAGENT_STATE_DIR, or move a damaged file away.',
    );
  }
}

/** This pragma ignores the busy timeout, so processes that open a new database at once have to retry it. */
function useWriteAheadLog(database: DatabaseSyncInstance): void {
  for (const end = Date.now() + BUSY_TIMEOUT_MS; ; ) {
    try {
      database.exec('PRAGMA journal_mode = WAL');
      return;
    } catch (error) {
      if (!isBusy(error) || Date.now() > end) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5 + Math.random() * 20);
    }
  }
}

function migrate(database: DatabaseSyncInstance, file: string): void {
  const format = Number(database.prepare('PRAGMA user_version').get().user_version);
  if (format > MIGRATIONS.length) {
    throw new BridgeError('bad_settings', `${file} was written by a newer hyperagent-svc.`, 'Upgrade the package.');
  }
  for (const migration of MIGRATIONS.slice(format)) database.exec(migration);
  if (format < MIGRATIONS.length) database.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
}
