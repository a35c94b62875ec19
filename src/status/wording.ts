import { ourCommand } from '../base/advice.js';
import { countOf } from '../base/plural.js';
import { dollars, turnsOf } from '../turns/budget.js';
import type { Totals, TurnView } from '../turns/usage-report.js';
import { WHY_NEW } from '../turns/why-new.js';
import type { BudgetStatus } from './report.js';

// The books in words, alike in the terminal and on the dashboard.

export function reuseOf({ why_not_reused: why }: TurnView): string {
  return why ? `new: ${WHY_NEW[why].label}` : 'reused';
}

export function kindOf({ kind, purpose }: TurnView): string {
  return kind === 'completion' && purpose ? purpose.replace('_', ' ') : kind;
}

/** A failure by its cause. */
export function outcomeOf({ outcome, failure }: TurnView): string {
  return (outcome === 'not_sent' ? outcome : (failure ?? outcome)).replaceAll('_', ' ');
}

export function compact(count: number): string {
  if (count < 1e4) return String(count);
  return count < 1e6 ? `${Math.round(count / 1e3)}k` : `${(count / 1e6).toFixed(1)}M`;
}

export function tokensOf({ tokens_estimated, input_tokens, output_tokens }: TurnView): string {
  return `${tokens_estimated ? '~' : ''}${compact(input_tokens)} / ${compact(output_tokens)}`;
}

/** It says what it covers, unless that is every turn. */
export function cacheShareOf({
  cache_share: share,
  cache_share_turns: covered,
  turns,
}: Pick<Totals, 'cache_share' | 'cache_share_turns' | 'turns'>): string {
  return share === null
    ? ''
    : `${percent(share)}${covered < turns ? ` (${covered} of ${countOf(turns, 'turn')})` : ''}`;
}

export function costOfTurn({ cost, cost_usd }: TurnView): string {
  return cost === 'reported' ? dollars(cost_usd ?? 0) : cost;
}

/** A total that lacks a turn's cost says so. */
export function costOfTotals({
  cost_usd,
  turns_without_cost: lacking,
}: Pick<Totals, 'cost_usd' | 'turns_without_cost'>): string {
  if (cost_usd === null) return lacking ? 'not reported' : 'none yet';
  return lacking ? `${dollars(cost_usd)} + ${lacking} not reported` : dollars(cost_usd);
}

export function percent(share: number): string {
  return `${Math.floor(100 * share)}%`;
}

/** Month, day and minute, in local time. */
export function shortTime(time: number | string): string {
  return new Date(time).toLocaleString('sv-SE').slice(5, 16);
}

export function noCapNote(): string {
  return `There is no daily cap; ${ourCommand('budget --usd N')} sets one.`;
}

export function capUse(
  { unit, limit }: BudgetStatus['caps'][number],
  today: BudgetStatus['today'],
): { used: number; text: string } {
  if (unit === 'turns') return { used: today.turns, text: turnsOf(today.turns, limit) };
  return {
    used: today.counted_usd,
    text: `${dollars(today.counted_usd)} of ${dollars(limit)}${today.assumed_usd ? ` (${dollars(today.assumed_usd)} assumed)` : ''}`,
  };
}

type Summable = Pick<Totals, 'turns' | 'input_tokens' | 'cost_usd' | 'turns_without_cost'>;

export function sumOf(rows: Summable[]): Summable {
  const sum = (key: keyof Summable): number => rows.reduce((total, row) => total + (row[key] ?? 0), 0);
  return {
    turns: sum('turns'),
    input_tokens: sum('input_tokens'),
    cost_usd: rows.some(({ cost_usd }) => cost_usd !== null) ? sum('cost_usd') : null,
    turns_without_cost: sum('turns_without_cost'),
  };
}
