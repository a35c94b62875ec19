import type { Clock } from '../base/clock.js';
import type { ErrorCode } from '../base/errors.js';
import type { Purpose } from '../conversation/conversation.js';
import type { Route } from '../hyperagent/upstream.js';
import type { Store, Value } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import { localDay, type Outcome, type TurnKind, type WhyNew } from './books.js';

export type Grouping = 'client' | 'model' | 'effort';

export interface Totals {
  turns: number;
  repairs: number;
  estimated_turns: number;
  input_tokens: number;
  output_tokens: number;
  /** These two are parts of `input_tokens`. */
  cache_read_tokens: number;
  cache_write_tokens: number;
  /** How much of the input came from the cache, over the turns for which Hyperagent has told. */
  cache_share: number | null;
  /** How many turns those are. */
  cache_share_turns: number;
  estimated_saved_tokens: number;
  reused_turns: number;
  joined_retries: number;
  /** The steps that were handed out with no turn. */
  saved_turns: number;
  /** What Hyperagent has reported, or null if it has reported nothing. */
  cost_usd: number | null;
  /** Above 0, `cost_usd` is not the whole bill. */
  turns_without_cost: number;
}

export interface NewThreadCost extends Pick<Totals, 'turns' | 'input_tokens' | 'cost_usd' | 'turns_without_cost'> {
  day: string;
  why: WhyNew;
}

export interface TurnView {
  id: number;
  started_at: string;
  model: string;
  /** The model that really ran, where Hyperagent said. */
  model_id: string | null;
  effort: string;
  client: string;
  kind: TurnKind;
  /** Null for a turn that is not a client's. */
  purpose: Purpose | null;
  route: Route;
  thread_id: string | null;
  reused: boolean;
  why_not_reused: WhyNew | null;
  outcome: Outcome | 'running';
  /** The code of the error that its request ended in. */
  failure: ErrorCode | null;
  seconds: number | null;
  input_tokens: number;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  output_tokens: number;
  tokens_estimated: boolean;
  joined_retries: number;
  saved_turns: number;
  cost_usd: number | null;
  /** `included`: in the cost of a later turn of its thread. `none`: the message never arrived. */
  cost: 'reported' | 'included' | 'unknown' | 'none';
}

/** The fields of a view that SQL can't give as they are. */
type Converted = 'started_at' | 'reused' | 'tokens_estimated' | 'outcome' | 'seconds';

interface TurnRow extends Omit<TurnView, Converted> {
  started_at: number;
  ended_at: number | null;
  worker: string;
  outcome: Outcome | 'sending' | 'running';
  estimated: number;
}

const TURN_COLUMNS = `id, started_at, ended_at, worker, model, model_id, effort, client, kind, purpose, failure, route, thread_id,
  why_new AS why_not_reused, outcome, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, estimated,
  joins AS joined_retries, free_steps AS saved_turns, round(cost_usd, 8) AS cost_usd,
  iif(cost_usd IS NULL, iif(outcome = 'not_sent', 'none', 'unknown'), iif(cost_included, 'included', 'reported')) AS cost`;

const SUMS = `sum(turns) AS turns, sum(repairs) AS repairs, sum(estimated_turns) AS estimated_turns,
  sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens, sum(saved_tokens) AS estimated_saved_tokens,
  sum(cache_read_tokens) AS cache_read_tokens, sum(cache_write_tokens) AS cache_write_tokens,
  round(total(cache_read_tokens) / sum(cacheable_tokens), 4) AS cache_share, sum(cache_turns) AS cache_share_turns,
  sum(reused_turns) AS reused_turns, sum(joins) AS joined_retries, sum(free_steps) AS saved_turns,
  iif(sum(priced_turns), round(sum(cost_usd), 8), NULL) AS cost_usd, sum(turns - priced_turns) AS turns_without_cost`;

/** Rows of turns, summed into the columns of the day's totals. */
const SUMS_OF_ROWS = `SELECT launch_id, count(*) AS turns, sum(kind = 'repair') AS repairs, sum(estimated) AS estimated_turns,
  sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens, sum(saved_tokens) AS saved_tokens,
  total(cache_read_tokens) AS cache_read_tokens, total(cache_write_tokens) AS cache_write_tokens,
  sum(iif(cache_read_tokens IS NULL, 0, input_tokens)) AS cacheable_tokens, count(cache_read_tokens) AS cache_turns,
  sum(why_new IS NULL AND kind = 'completion') AS reused_turns, sum(joins) AS joins, sum(free_steps) AS free_steps,
  total(cost_usd) AS cost_usd, count(cost_usd) AS priced_turns FROM turns WHERE outcome NOT IN ('reserved', 'not_sent')`;

/** Reads the books. */
export class UsageReport {
  constructor(
    private readonly store: Store,
    private readonly workers: Workers,
    private readonly clock: Clock,
  ) {}

  totals<Key extends Grouping | 'day'>(days: number, ...keys: Key[]): (Totals & Record<Key, string>)[] {
    const sql = keys.length
      ? `SELECT ${keys}, ${SUMS} FROM day_totals WHERE day > ? GROUP BY ${keys} ORDER BY ${keys}`
      : `SELECT ${SUMS} FROM day_totals WHERE day > ? HAVING count(*)`;
    return this.store.all(sql, localDay(this.clock.now(), days));
  }

  /** By the folder that `launch` ran in, which is null for all other turns. It reaches as far back as the rows do. */
  byProject(days: number): (Totals & { project: string | null })[] {
    const sql = `SELECT project, ${SUMS} FROM (${SUMS_OF_ROWS} AND day > ? GROUP BY launch_id)
      LEFT JOIN launches ON id = launch_id GROUP BY project ORDER BY project IS NULL, project`;
    return this.store.all(sql, localDay(this.clock.now(), days));
  }

  /** Undefined if it had no turn. */
  ofLaunch(id: string): Totals | undefined {
    return this.store.get(`SELECT ${SUMS} FROM (${SUMS_OF_ROWS} AND launch_id = ?) WHERE turns HAVING count(*)`, id);
  }

  /** What sending a history again has cost, by day and cause, dearest first. */
  resent(days: number): NewThreadCost[] {
    const sql = `SELECT day, why_new AS why, count(*) AS turns, sum(input_tokens) AS input_tokens, sum(cost_usd) AS cost_usd,
      count(*) - count(cost_usd) AS turns_without_cost FROM turns INDEXED BY resent_turns
      WHERE why_new != 'first_message' AND day > ? GROUP BY day, why_new ORDER BY cost_usd DESC, input_tokens DESC`;
    return this.store.all(sql, localDay(this.clock.now(), days));
  }

  /** Newest first. */
  turns(days: number, limit = -1): TurnView[] {
    return this.#views('day > ? ORDER BY id DESC LIMIT ?', localDay(this.clock.now(), days), limit);
  }

  /** With no `id`, the latest. */
  turn(id?: number): TurnView | undefined {
    return (id === undefined ? this.#views('true ORDER BY id DESC LIMIT 1') : this.#views('id = ?', id))[0];
  }

  /** The latest turns that were billed and ran to their end, newest first. */
  lastEnded(count: number): TurnView[] {
    return this.#views(
      `ended_at IS NOT NULL AND (failure IS NOT NULL OR outcome != 'interrupted') AND outcome != 'not_sent' ORDER BY id DESC LIMIT ?`,
      count,
    );
  }

  /** Oldest first. `worker` narrows them to one process. */
  underWay(worker?: string): TurnView[] {
    const open = this.#views('ended_at IS NULL AND worker = coalesce(?, worker) ORDER BY id', worker);
    return open.filter(({ outcome }) => outcome === 'running');
  }

  #views(condition: string, ...values: Value[]): TurnView[] {
    const sql = `SELECT ${TURN_COLUMNS} FROM turns WHERE outcome != 'reserved' AND ${condition}`;
    return this.store.all<TurnRow>(sql, ...values).map(({ ended_at, worker, estimated, ...row }) => {
      const outcome = this.#outcomeOf(row.outcome, worker);
      const ms = (ended_at ?? this.clock.now()) - row.started_at;
      return {
        ...row,
        started_at: new Date(row.started_at).toISOString(),
        reused: row.why_not_reused === null,
        outcome,
        seconds: outcome === 'cut_off' || outcome === 'unsure' ? null : Math.round(ms / 100) / 10,
        tokens_estimated: estimated > 0,
      };
    });
  }

  /** A process that has just died has left its rows open. */
  #outcomeOf(outcome: TurnRow['outcome'], worker: string): TurnView['outcome'] {
    if (outcome !== 'sending' && outcome !== 'running') return outcome;
    if (this.workers.isAlive(worker)) return 'running';
    return outcome === 'sending' ? 'unsure' : 'cut_off';
  }
}
