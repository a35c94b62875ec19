import fs from 'node:fs';
import type { DatabaseSyncInstance, StatementSyncInstance } from '@photostructure/sqlite';
import { SYSTEM_CLOCK } from '../base/clock.js';
import { BridgeError, tryOr } from '../base/errors.js';
import { isBusy } from '../base/file-lock.js';
import { createPrivateFile } from '../base/files.js';
import { type Log, logFailure } from '../base/log.js';
import type { Notifier } from '../base/notifier.js';
import { SECOND, within } from '../base/time.js';
import { formatOf, openDatabase } from './open-database.js';
import { isStoreFault, WriteQueue } from './write-queue.js';

/** `undefined` is stored as NULL, and a boolean as 0 or 1. */
export type Value = string | number | boolean | null | undefined;

const toSql = (value: Value): string | number | null => (typeof value === 'boolean' ? Number(value) : (value ?? null));

const LOCK_TIMEOUT_MS = 5 * SECOND;
const FLUSH_DELAY_MS = 100;
/** `waitFor` also polls, since an event's lease can expire with no notification. */
const RECHECK_MS = 1.5 * SECOND;

/**
 * The profile's database, shared by all its processes. It is created by the first write, and until then every read is
 * empty.
 */
export class Store {
  #database: DatabaseSyncInstance | undefined;
  #flushTimer: NodeJS.Timeout | undefined;
  /** Kept in memory too, since a full disk may refuse the file. */
  readonly #markers = new Set<string>();
  #shouldNotify = false;
  readonly #statements = new Map<string, StatementSyncInstance>();
  readonly #queue = new WriteQueue((work) => this.#transaction(work));

  constructor(
    readonly file: string,
    readonly notifier: Notifier,
    private readonly log: Log,
  ) {}

  exists(): boolean {
    return this.#database !== undefined || fs.existsSync(this.file);
  }

  /** Creates the database if need be, and throws if it can't be used. */
  open(): DatabaseSyncInstance {
    this.#database ??= openDatabase(this.file);
    return this.#database;
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    if (!this.exists()) return [];
    try {
      return this.#prepare(sql).all(...values.map(toSql)) as Row[];
    } catch (error) {
      this.#refuseNewerFormat(error);
      // Inside a write, the queue has to see the driver's own error.
      throw this.#database?.isTransaction ? error : this.#explained(error);
    }
  }

  /** Only inside a write. Returns the number of rows changed. */
  run(sql: string, ...values: Value[]): number {
    return Number(this.#prepare(sql).run(...values.map(toSql)).changes);
  }

  /** Only inside a write. The keys of `row` are the columns. Returns the new rowid. */
  insert(table: string, row: Record<string, Value>, verb: 'INSERT' | 'REPLACE' = 'INSERT'): number {
    const columns = Object.keys(row);
    const sql = `${verb} INTO ${table} (${columns}) VALUES (${columns.map(() => '?')})`;
    return Number(this.#prepare(sql).run(...Object.values(row).map(toSql)).lastInsertRowid);
  }

  /** One transaction, which may be attempted more than once. It fails with `store_failed` if it can't be had soon. */
  write<T>(work: () => T, timeoutMs: number = LOCK_TIMEOUT_MS): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#queue.add({
        work,
        resolve,
        giveUpAt: SYSTEM_CLOCK.awake() + timeoutMs,
        reject: (error) => reject(this.#explained(error)),
      });
    });
  }

  /**
   * For a write after a paid message, which must neither fail nor delay the answer. It waits for as long as the
   * database is locked or failing. Any other error is only logged, so the promise need not be awaited.
   */
  writeEventually(work: () => void, isDeferred = false): Promise<void> {
    return new Promise((resolve) => {
      const reject = (error: unknown): void => resolve(logFailure(this.log, 'A record could not be written', error));
      this.#queue.add({ work, resolve: () => resolve(), reject, isDeferred });
    });
  }

  /** Like `writeEventually`, but it waits for the next write or the event loop's next turn. Until then no read sees it. */
  defer(work: () => void): Promise<void> {
    return this.writeEventually(work, true);
  }

  /** Leaves an empty file that tells the next process of a row which is out of date. Returns the function that removes it. */
  mark(marker: string): () => void {
    this.#markers.add(marker);
    tryOr(undefined, () => createPrivateFile(marker));
    return () => {
      this.#markers.delete(marker);
      fs.rmSync(marker, { force: true });
    };
  }

  /** While the database is locked or full, a marker stands in for a write until it is `written`. */
  markUntil(written: Promise<void>, marker: string): void {
    if (!this.#queue.isEmpty) void written.then(this.mark(marker));
  }

  isMarked(marker: string): boolean {
    return this.#markers.has(marker) || fs.existsSync(marker);
  }

  /** Call it inside `write`, to wake the profile's processes once that is committed. */
  notifyOnCommit(): void {
    this.#shouldNotify = true;
  }

  /** Calls `check` after each notification, until it finds something, the time is up or the signal fires. */
  async waitFor<T>(
    ms: number,
    check: () => T | false | undefined | Promise<T | false | undefined>,
    signal?: AbortSignal,
  ): Promise<T | undefined> {
    const end = SYSTEM_CLOCK.awake() + ms;
    let wake = (): void => {};
    const wakeUp = (): void => wake();
    const unsubscribe = this.notifier.subscribe(wakeUp);
    signal?.addEventListener('abort', wakeUp);
    try {
      while (!signal?.aborted) {
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const found = await check();
        if (found) return found;
        if (SYSTEM_CLOCK.awake() >= end) break;
        const timer = setTimeout(wakeUp, Math.min(RECHECK_MS, end - SYSTEM_CLOCK.awake()));
        await woken;
        clearTimeout(timer);
      }
      return undefined;
    } finally {
      unsubscribe();
      signal?.removeEventListener('abort', wakeUp);
    }
  }

  /** Syncs the write-ahead log to disk. A commit survives a crash at once, but a power cut only after this has run. */
  async flush(): Promise<void> {
    clearTimeout(this.#flushTimer);
    this.#flushTimer = undefined;
    // SQLite keeps no lock on its log, so opening and closing that file here is safe.
    const log = await fs.promises.open(`${this.file}-wal`, 'r+').catch(() => undefined);
    await log?.datasync().catch(() => {});
    await log?.close();
  }

  fact<T>(key: string): T | undefined {
    const row = this.get<{ value: string }>('SELECT value FROM facts WHERE key = ?', key);
    return row && JSON.parse(row.value);
  }

  setFact(key: string, value: unknown): void {
    this.insert('facts', { key, value: JSON.stringify(value) }, 'REPLACE');
  }

  /** Call it inside `write` to test the disk: a full one shows only when a page is written. */
  touch(): void {
    this.setFact('written at', [SYSTEM_CLOCK.now(), SYSTEM_CLOCK.awake()]);
  }

  /**
   * Why the store can't record a turn right now, if it can't. `lock` only takes the lock, unless the last write failed.
   * `write` tries the disk, and `pages` also reads the whole file.
   */
  async findFault(depth: 'lock' | 'write' | 'pages'): Promise<BridgeError | undefined> {
    try {
      await this.write(() => (depth !== 'lock' || this.#queue.hasFailed) && this.touch(), SECOND / 2);
      const check = depth === 'pages' ? this.get<{ quick_check: string }>('PRAGMA quick_check(1)') : undefined;
      const verdict = check?.quick_check ?? 'ok';
      return verdict === 'ok' ? undefined : BridgeError.from(this.#explained(new Error('it is malformed')));
    } catch (error) {
      return BridgeError.from(error);
    }
  }

  /** Gives writes that are still waiting a last chance. */
  async close(): Promise<void> {
    if (!this.#queue.isEmpty)
      await within(
        2 * SECOND,
        this.writeEventually(() => {}),
      );
    if (this.#flushTimer) await this.flush();
    this.#statements.clear();
    this.#database?.close();
    this.#database = undefined;
  }

  #transaction<T>(work: () => T): T {
    this.#shouldNotify = false;
    this.run('BEGIN IMMEDIATE');
    try {
      const result = work();
      this.run('COMMIT');
      this.#flushTimer ??= setTimeout(() => void this.flush(), FLUSH_DELAY_MS).unref();
      if (this.#shouldNotify) this.notifier.notify();
      return result;
    } catch (error) {
      this.#refuseNewerFormat(error);
      throw error;
    } finally {
      if (this.#database?.isTransaction) this.#database.exec('ROLLBACK');
    }
  }

  /** A newer version may have migrated the file while this process had it open. */
  #refuseNewerFormat(error: unknown): void {
    if (this.#database && /no such|no column|columns but/.test(String(error))) formatOf(this.#database, this.file);
  }

  #explained(error: unknown): unknown {
    if (!isStoreFault(error)) return error;
    const reason = `The database ${this.file} does not work: ${error.message}.`;
    return new BridgeError('store_failed', reason, adviceFor(error));
  }

  #prepare(sql: string): StatementSyncInstance {
    const statement = this.#statements.get(sql) ?? this.open().prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

function adviceFor(fault: Error): string {
  if (isBusy(fault)) return 'End the program that has it open, such as a database browser or a suspended process.';
  if (/full|I\/O/.test(fault.message)) return 'Free some space on that disk.';
  return 'Stop the service, and move the file away if it is damaged.';
}
