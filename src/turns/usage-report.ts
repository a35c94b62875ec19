import type { Clock } from '../base/clock.js';
import { SECOND } from '../base/time.js';
import type { Route } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';
import type { Workers } from '../store/workers.js';
import { localDay, type Outcome, type TurnKind, type WhyNew } from './books.js';
import { roundedUsd } from './budget.js';

export const GROUPINGS = ['client', 'model', 'effort'] as const;
export type Grouping = (typeof GROUPINGS)[number];

export interface Totals {
  turns: number;
  repairs: number;
  estimated_turns: number;
  input_tokens: number;
  output_tokens: number;
  estimated_saved_tokens: number;
  reused_turns: number;
  joined_retries: number;
  /** What Hyperagent has reported, or null if it has reported nothing. */
  cost_usd: number | null;
  /** Above 0, `cost_usd` is not the whole bill. */
  turns_without_cost: number;
}

export interface TurnView {
  id: number;
  started_at: string;
  model: string;
  effort: string;
  client: string;
  kind: TurnKind;
  route: Route;
  thread_id: string | null;
  reused: boolean;
  why_not_reused: WhyNew | null;
  outcome: Outcome | 'running';
  seconds: number | null;
  input_tokens: number;
  output_tokens: number;
  tokens_estimated: boolean;
  joined_retries: number;
  cost_usd: number | null;
  /** `included`: in the cost of a later turn of its thread. */
  cost: 'reported' | 'included' | 'unknown';
}

interface TurnRow
  extends Pick<
    TurnView,
    | 'id'
    | 'model'
    | 'effort'
    | 'client'
    | 'kind'
    | 'route'
    | 'thread_id'
    | 'input_tokens'
    | 'output_tokens'
    | 'cost_usd'
  > {
  started_at: number;
  ended_at: number | null;
  worker: string;
  why_new: WhyNew | null;
  outcome: Outcome | 'sending' | 'running';
  estimated: number;
  joins: number;
  cost_included: number;
}

const SUMS = `sum(turns) AS turns, sum(repairs) AS repairs, sum(estimated_turns) AS estimated_turns,
  sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens, sum(saved_tokens) AS estimated_saved_tokens,
  sum(reused_turns) AS reused_turns, sum(joins) AS joined_retries,
  iif(sum(priced_turns), round(sum(cost_usd), 8), NULL) AS cost_usd, sum(turns - priced_turns) AS turns_without_cost`;

/** Reads the books. It makes no database where there is none. */
export class UsageReport {
  constructor(
    private readonly store: Store,
    private readonly workers: Workers,
    private readonly clock: Clock,
  ) {}

  totals<Key extends Grouping | 'day'>(days: number, ...keys: Key[]): (Totals & Record<Key, string>)[] {
    const sql = `SELECT ${keys}, ${SUMS} FROM day_totals WHERE day > ? GROUP BY ${keys} ORDER BY ${keys}`;
    return this.store.exists() ? this.store.all(sql, localDay(this.clock.now(), days)) : [];
  }

  /** Newest first. */
  turns(days: number, limit = -1): TurnView[] {
    return this.#views('day > ? ORDER BY id DESC LIMIT ?', localDay(this.clock.now(), days), limit);
  }

  /** Oldest first. `worker` narrows them to one process. */
  underWay(worker?: string): TurnView[] {
    const open = this.#views('ended_at IS NULL AND worker = coalesce(?, worker) ORDER BY id', worker ?? null);
    return open.filter(({ outcome }) => outcome === 'running');
  }

  #views(condition: string, ...values: (string | number | null)[]): TurnView[] {
    const rows = this.store.exists()
      ? this.store.all<TurnRow>(`SELECT * FROM turns WHERE ${condition}`, ...values)
      : [];
    return rows.map((row) => {
      const outcome = this.#outcomeOf(row);
      const hasDuration = outcome !== 'cut_off' && outcome !== 'unsure';
      return {
        id: row.id,
        started_at: new Date(row.started_at).toISOString(),
        model: row.model,
        effort: row.effort,
        client: row.client,
        kind: row.kind,
        route: row.route,
        thread_id: row.thread_id,
        reused: row.why_new === null,
        why_not_reused: row.why_new,
        outcome,
        seconds: hasDuration
          ? Math.round(((row.ended_at ?? this.clock.now()) - row.started_at) / 100) / (SECOND / 100)
          : null,
        input_tokens: row.input_tokens,
        output_tokens: row.output_tokens,
        tokens_estimated: row.estimated > 0,
        joined_retries: row.joins,
        cost_usd: row.cost_usd === null ? null : roundedUsd(row.cost_usd),
        cost: row.cost_usd === null ? 'unknown' : row.cost_included ? 'included' : 'reported',
      };
    });
  }

  /** A process that has just died has left its rows open. */
  #outcomeOf({ outcome, worker }: TurnRow): TurnView['outcome'] {
    if (outcome !== 'sending' && outcome !== 'running') return outcome;
    if (this.workers.isAlive(worker)) return 'running';
    return outcome === 'sending' ? 'unsure' : 'cut_off';
  }
}
