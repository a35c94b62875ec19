import type { Clock } from '../base/clock.js';
import type { ErrorCode } from '../base/errors.js';
import { DAY } from '../base/time.js';
import type { Purpose, TokenCounts } from '../conversation/conversation.js';
import type { Locator, Route, Thread } from '../hyperagent/upstream.js';
import type { Store, Value } from '../store/store.js';
import type { Workers } from '../store/workers.js';

const KEEP_ROWS_MS = 90 * DAY;

export type TurnKind = 'completion' | 'repair' | 'chat' | 'run' | 'catalog';

/**
 * `unsure`: the message may or may not have arrived. `not_sent`: its thread shows that it did not, so it counts in no total.
 * `cut_off`: it did, and its process died before the answer.
 */
export type Outcome = 'completed' | 'recovered' | 'failed' | 'interrupted' | 'unsure' | 'not_sent' | 'cut_off';

/** Why a turn took a new thread. docs/threads.md explains each. */
export type WhyNew =
  | 'first_message'
  | 'reuse_off'
  | 'thread_expired'
  | 'thread_busy'
  | 'thread_gone'
  | 'turn_failed'
  | 'model_changed'
  | 'effort_changed'
  | 'system_changed'
  | 'history_changed'
  | 'regenerated'
  | 'subagent'
  | 'tag_in_message'
  | 'credentials_changed'
  /** Only in rows that version 0.2 wrote. */
  | 'no_matching_thread';

/** What is known of a turn before it is sent. */
export interface NewTurn {
  model: { alias: string; effort: string };
  client: string;
  kind: TurnKind;
  route: Route;
  thread: Thread | undefined;
  /** Left out if the thread has had a turn before. */
  whyNew: WhyNew | undefined;
  inputTokens: number;
  /** The id of the request or run that sends it. */
  owner?: string;
  locator?: Locator;
  purpose?: Purpose;
  /** The launch whose client asks. */
  launchId?: string;
}

/** A message that may have reached Hyperagent. Its row is the one record of that. */
export interface SentTurn {
  id: number;
  owner: string;
  kind: TurnKind;
  route: Route;
  threadId: string | null;
  account: string | null;
  locator: Locator;
  /** False while it is not known whether the message arrived. */
  wasAccepted: boolean;
}

export interface TurnEnd {
  outcome: Outcome;
  thread?: Thread;
  /** The model that really ran, if Hyperagent said. */
  modelId?: string;
  outputTokens?: number;
  savedTokens?: number;
  failure?: ErrorCode;
}

/**
 * One row for each billed turn, with no text. Triggers keep the day's totals in step. Call what changes them inside
 * `store.write`.
 */
export class Books {
  constructor(
    private readonly store: Store,
    private readonly workers: Workers,
    private readonly clock: Clock,
  ) {}

  insert(turn: NewTurn, outcome: 'reserved' | 'sending'): number {
    const now = this.clock.now();
    return this.store.insert('turns', {
      started_at: now,
      day: localDay(now),
      worker: this.workers.self,
      model: turn.model.alias,
      effort: turn.route === 'official' ? 'agent' : turn.model.effort,
      client: turn.client,
      kind: turn.kind,
      route: turn.route,
      thread_id: turn.thread?.id,
      account: turn.thread?.account,
      why_new: turn.whyNew,
      input_tokens: turn.inputTokens,
      owner: turn.owner,
      purpose: turn.purpose,
      launch_id: turn.launchId,
      locator: turn.locator && JSON.stringify(turn.locator),
      outcome,
    });
  }

  /** For a message that is known not to have been accepted. */
  withdraw(id: number): void {
    this.store.run(`DELETE FROM turns WHERE id = ? AND outcome IN ('reserved', 'sending')`, id);
  }

  markAccepted(id: number, thread: Thread | undefined): void {
    const sql = `UPDATE turns SET outcome = 'running', thread_id = ? WHERE id = ? AND ended_at IS NULL`;
    this.store.run(sql, thread?.id, id);
  }

  /** The turns of a request or run, oldest first. */
  sentBy(owner: string): SentTurn[] {
    return this.#sent('owner = ? ORDER BY id', owner);
  }

  /** Undefined once its thread is deleted. */
  sent(id: number): SentTurn | undefined {
    return this.#sent('id = ?', id)[0];
  }

  lastIn(threadId: string): SentTurn | undefined {
    return this.#sent('thread_id = ? ORDER BY id DESC LIMIT 1', threadId)[0];
  }

  /** The digests of the messages that have gone to a turn's thread since. */
  digestsAfter({ id, threadId }: SentTurn): string[] {
    const later = this.#sent(
      `thread_id = ? AND id > ? AND outcome NOT IN ('unsure', 'not_sent') ORDER BY id`,
      threadId,
      id,
    );
    return later.map(({ locator }) => locator.digests[0] ?? '');
  }

  #sent(condition: string, ...values: Value[]): SentTurn[] {
    const sql = `SELECT id, owner, kind, route, thread_id AS threadId, account, locator, outcome FROM turns
      WHERE locator IS NOT NULL AND ${condition}`;
    return this.store
      .all<Omit<SentTurn, 'locator'> & { locator: string; outcome: string }>(sql, ...values)
      .map(({ locator, outcome, ...turn }) => ({
        ...turn,
        locator: JSON.parse(locator),
        wasAccepted: !['sending', 'unsure', 'not_sent'].includes(outcome),
      }));
  }

  /** Takes over a turn that was left unfinished. */
  reopen(id: number): void {
    this.store.run(
      `UPDATE turns SET worker = ?, ended_at = NULL, outcome = iif(outcome IN ('sending', 'unsure'), 'sending', 'running')
       WHERE id = ? AND (ended_at IS NULL OR outcome NOT IN ('completed', 'recovered', 'not_sent'))`,
      this.workers.self,
      id,
    );
  }

  close(
    id: number,
    { outcome, thread, modelId, outputTokens = 0, savedTokens = 0, failure }: TurnEnd,
    endedAt: number,
  ): void {
    const sql = `UPDATE turns SET outcome = ?, ended_at = ?, thread_id = coalesce(?, thread_id), model_id = ?, output_tokens = ?,
      saved_tokens = ?, failure = ?, awaits_cost = (route = 'session' AND ?1 != 'not_sent') WHERE id = ? AND ended_at IS NULL`;
    this.store.run(sql, outcome, endedAt, thread?.id, modelId, outputTokens, savedTokens, failure, id);
  }

  /** A request can fail though its turns went well, as when a repair does not help. */
  markFailed(owner: string, failure: ErrorCode): void {
    this.store.run('UPDATE turns SET failure = ? WHERE owner = ?', failure, owner);
  }

  addLaunch(id: string, project: string): void {
    this.store.insert('launches', { id, project, started_at: this.clock.now() });
  }

  markNotSent(id: number): void {
    this.store.run(
      `UPDATE turns SET outcome = 'not_sent', awaits_cost = 0 WHERE id = ? AND outcome = 'unsure' AND cost_usd IS NULL`,
      id,
    );
  }

  /** Retries got a request's answer, where they would have paid for another. Returns false if it has no turn yet. */
  countJoins(owner: string, count: number): boolean {
    const sql = 'UPDATE turns SET joins = joins + ? WHERE id = (SELECT max(id) FROM turns WHERE owner = ?)';
    return this.store.run(sql, count, owner) > 0;
  }

  /** A later step of a request's reply was handed out, where the client would have needed a turn. */
  countFreeStep(owner: string): void {
    const sql = 'UPDATE turns SET free_steps = free_steps + 1 WHERE id = (SELECT max(id) FROM turns WHERE owner = ?)';
    this.store.run(sql, owner);
  }

  /** Closes the turns of processes that have died. */
  closeOrphans(): void {
    const now = this.clock.now();
    for (const { worker } of this.store.all<{ worker: string }>(
      'SELECT DISTINCT worker FROM turns WHERE ended_at IS NULL',
    )) {
      if (this.workers.isAlive(worker)) continue;
      this.store.run(`DELETE FROM turns WHERE ended_at IS NULL AND worker = ? AND outcome = 'reserved'`, worker);
      this.store.run(
        `UPDATE turns SET outcome = iif(outcome = 'sending', 'unsure', 'cut_off'), ended_at = ?,
         awaits_cost = (route = 'session') WHERE ended_at IS NULL AND worker = ?`,
        now,
        worker,
      );
    }
  }

  prune(): void {
    // Ids rise with time, so this reads only the rows that go.
    const firstKept = 'SELECT id FROM turns WHERE started_at >= ? ORDER BY id LIMIT 1';
    this.store.run(`DELETE FROM turns WHERE id < coalesce((${firstKept}), 1e18)`, this.clock.now() - KEEP_ROWS_MS);
    // A launch can stay open for weeks.
    this.store.run('DELETE FROM launches WHERE started_at < ?', this.clock.now() - 2 * KEEP_ROWS_MS);
  }

  /** The threads of turns that ended since `time` and still have no cost. */
  threadsAwaitingCost(time: number): Thread[] {
    const sql = `SELECT DISTINCT thread_id, account FROM turns
      WHERE awaits_cost = 1 AND cost_usd IS NULL AND ended_at > ? AND thread_id IS NOT NULL LIMIT 100`;
    const rows = this.store.all<{ thread_id: string; account: string | null }>(sql, time);
    return rows.map(({ thread_id, account }) => ({ id: thread_id, route: 'session', account: account ?? undefined }));
  }

  /** Undefined while the turn's counts are only our estimate. */
  countsOf(id: number): TokenCounts | undefined {
    return this.store.get(
      `SELECT input_tokens AS input, output_tokens AS output, coalesce(cache_read_tokens, 0) AS cacheRead,
       coalesce(cache_write_tokens, 0) AS cacheWrite FROM turns WHERE id = ? AND NOT estimated`,
      id,
    );
  }
}

/** As YYYY-MM-DD, in this computer's time zone. */
export function localDay(time: number, daysBefore = 0): string {
  const date = new Date(time);
  return new Date(Date.UTC(date.getFullYear(), date.getMonth(), date.getDate() - daysBefore))
    .toISOString()
    .slice(0, 10);
}
