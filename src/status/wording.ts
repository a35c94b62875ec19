import { ourCommand } from '../base/advice.js';
import type { WhyNew } from '../turns/books.js';
import { dollars } from '../turns/budget.js';
import type { Totals, TurnView } from '../turns/usage-report.js';
import type { BudgetStatus } from './report.js';

// The books in words, alike in the terminal and on the dashboard.

/** Each cause in a few words, and what a user can do to pay for it less often. */
export const WHY_NEW: Record<WhyNew, { label: string; advice?: string }> = {
  first_message: { label: 'first message' },
  reuse_off: { label: 'reuse is off', advice: 'Set HYPERAGENT_THREAD_IDLE_SECONDS above 0.' },
  thread_expired: { label: 'the thread had expired', advice: 'Raise HYPERAGENT_THREAD_IDLE_SECONDS.' },
  thread_busy: { label: 'the thread was busy', advice: 'Ask a side question between turns.' },
  thread_gone: { label: 'the thread was gone', advice: "Don't delete the bridge's threads in Hyperagent." },
  turn_failed: { label: 'the turn before failed' },
  model_changed: { label: 'the model changed', advice: 'Choose the model before a conversation starts.' },
  effort_changed: { label: 'the effort changed', advice: 'Choose the effort before a conversation starts.' },
  system_changed: { label: 'the system prompt changed', advice: 'Keep what changes, such as the time, out of it.' },
  history_changed: { label: 'the history changed', advice: 'Correct with a new message, in place of an undo or edit.' },
  regenerated: { label: 'a reply was regenerated', advice: 'Say what to do differently in a new message.' },
  subagent: { label: 'a subagent was forked', advice: "Start subagents without the parent's history." },
  tag_in_message: { label: 'its tag was quoted' },
  credentials_changed: { label: 'other credentials' },
  no_matching_thread: { label: 'no thread matched' },
};

export function reuseOf({ why_not_reused: why }: TurnView): string {
  return why ? `new: ${WHY_NEW[why].label}` : 'reused';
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

export function countOf(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function noCapNote(): string {
  return `There is no daily cap; ${ourCommand('budget --usd N')} sets one.`;
}

export function capUse(
  { unit, limit }: BudgetStatus['caps'][number],
  today: BudgetStatus['today'],
): { used: number; text: string } {
  if (unit === 'turns') return { used: today.turns, text: `${today.turns} of ${countOf(limit, 'turn')}` };
  return {
    used: today.counted_usd,
    text: `${dollars(today.counted_usd)} of ${dollars(limit)}${today.assumed_usd ? ` (${dollars(today.assumed_usd)} assumed)` : ''}`,
  };
}

export function sumOf(rows: Totals[]): Pick<Totals, 'turns' | 'cost_usd' | 'turns_without_cost'> {
  const sum = (key: keyof Totals): number => rows.reduce((total, row) => total + (row[key] ?? 0), 0);
  return {
    turns: sum('turns'),
    cost_usd: rows.some(({ cost_usd }) => cost_usd !== null) ? sum('cost_usd') : null,
    turns_without_cost: sum('turns_without_cost'),
  };
}
