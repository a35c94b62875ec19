import type { WhyNew } from '../turns/books.js';
import { dollars } from '../turns/budget.js';
import type { Totals, TurnView } from '../turns/usage-report.js';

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
