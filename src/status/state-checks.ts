import { ourCommand } from '../base/advice.js';
import { describeCap, howToRaise, isAtShare } from '../turns/budget.js';
import type { Check } from './check.js';
import { failedWith, ok, warn } from './check.js';
import type { StatusParts } from './parts.js';

export async function checkStore({ store }: StatusParts, thoroughly: boolean): Promise<Check> {
  if (!store.exists()) return ok('store', 'There is no database yet.');
  const fault = await store.fault(thoroughly);
  return fault ? failedWith('store', fault) : ok('store', store.file);
}

/** Why a cap in dollars can't do its job, if there is one and it can't. */
export function dollarCapGap({ budget, upstream }: Pick<StatusParts, 'budget' | 'upstream'>): string | undefined {
  if (!budget.caps().some(({ unit }) => unit === 'usd')) return undefined;
  const isBlind = budget.today().uncountedTurns > 0 || (upstream.route === 'official' && !budget.knowsCosts());
  return isBlind
    ? 'Hyperagent has told no cost for some turns and there is no average to count them at, so only a cap on turns can hold.'
    : undefined;
}

export function checkBudget(parts: StatusParts): Check[] {
  const { budget } = parts;
  const [caps, spending, gap] = [budget.caps(), budget.today(), dollarCapGap(parts)];
  if (!caps.length) return [ok('budget', `There is no daily cap; ${ourCommand('budget --usd N')} sets one.`)];
  const checks = caps.map((cap) =>
    isAtShare(1, cap, spending)
      ? warn('budget', `The daily cap is reached: ${describeCap(cap, spending)}.`, howToRaise(cap))
      : ok('budget', describeCap(cap, spending)),
  );
  const hasTurnCap = caps.some(({ unit }) => unit === 'turns');
  if (gap)
    checks.push(
      hasTurnCap ? ok('budget', gap) : warn('budget', gap, `Set one with ${ourCommand('budget --turns N')}.`),
    );
  return checks;
}
