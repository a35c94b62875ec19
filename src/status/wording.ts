import type { WhyNew } from '../turns/books.js';
import { dollars } from '../turns/budget.js';
import type { Totals, TurnView } from '../turns/usage-report.js';
import type { BudgetStatus } from './report.js';

// The books in words, alike in the terminal and on the dashboard.

const WHY_NEW: Record<WhyNew, string> = {
  first_message: 'first message',
  reuse_off: 'reuse is off',
  no_matching_thread: 'no thread matched',
  tag_in_message: 'its tag was quoted',
  thread_gone: 'the old one was gone',
  credentials_changed: 'other credentials',
};

export function reuseOf({ why_not_reused: why }: TurnView): string {
  return why ? `new: ${WHY_NEW[why]}` : 'reused';
}

export function costOfTurn({ cost, cost_usd }: TurnView): string {
  return cost === 'reported' ? dollars(cost_usd ?? 0) : cost;
}

/** A total that lacks a turn's cost says so. */
export function costOfTotals({
  cost_usd,
  turns_without_cost: lacking,
}: Pick<Totals, 'cost_usd' | 'turns_without_cost'>): string {
  if (cost_usd === null) return 'not reported';
  return lacking ? `${dollars(cost_usd)} + ${lacking} not reported` : dollars(cost_usd);
}

export function countOf(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function capUse(
  { unit, limit }: BudgetStatus['caps'][number],
  today: BudgetStatus['today'],
): { used: number; text: string } {
  if (unit === 'turns') return { used: today.turns, text: `${today.turns} of ${countOf(limit, 'turn')}` };
  return {
    used: today.counted_usd,
    text: `${today.counted_usd > today.cost_usd ? 'about ' : ''}${dollars(today.counted_usd)} of ${dollars(limit)}`,
  };
}

export function sumOf(rows: Totals[]): Omit<Totals, 'repairs' | 'estimated_turns' | 'input_tokens' | 'output_tokens'> {
  const sum = (key: keyof Totals): number => rows.reduce((total, row) => total + (row[key] ?? 0), 0);
  return {
    turns: sum('turns'),
    reused_turns: sum('reused_turns'),
    joined_retries: sum('joined_retries'),
    estimated_saved_tokens: sum('estimated_saved_tokens'),
    cost_usd: rows.some(({ cost_usd }) => cost_usd !== null) ? sum('cost_usd') : null,
    turns_without_cost: sum('turns_without_cost'),
  };
}
