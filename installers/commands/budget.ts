import fs from 'node:fs';
import { DEFAULT_PROFILE, ourCommand } from '../../src/base/advice.js';
import { BridgeError } from '../../src/base/errors.js';
import { countOf } from '../../src/base/plural.js';
import type { LocalState } from '../../src/local-state.js';
import type { BudgetStatus } from '../../src/status/report.js';
import { readBudget } from '../../src/status/stored-status.js';
import { capUse } from '../../src/status/wording.js';
import { dollars } from '../../src/turns/budget.js';
import { sayJson, sayTable } from '../terminal.js';

export async function runBudget(
  state: LocalState,
  flags: { json: boolean; usd?: number; turns?: number; off?: boolean },
): Promise<void> {
  const { budget, settings, store } = state;
  if (settings.profile !== DEFAULT_PROFILE && !store.exists() && !fs.existsSync(settings.configDir)) {
    const reason = `There is no profile ${settings.profile}.`;
    throw new BridgeError(
      'bad_request',
      reason,
      `Check the name, or set the profile up with ${ourCommand('install')}.`,
    );
  }
  const { usd = budget.saved().usd, turns = budget.saved().turns } = flags;
  if (flags.off || flags.usd !== undefined || flags.turns !== undefined)
    await budget.save(flags.off ? {} : { usd, turns });
  if (flags.json) sayJson(readBudget(state));
  else sayTable([['profile', settings.profile], ...describeBudget(readBudget(state))]);
}

export function describeBudget({ today, caps, note }: BudgetStatus): string[][] {
  const unpriced = today.turns_without_cost ? ` and ${countOf(today.turns_without_cost, 'turn')} of unknown cost` : '';
  const capLines = caps.map((cap) => {
    const { used, text } = capUse(cap, today);
    return `${text}${used >= cap.limit ? ', reached' : ''} (set by ${cap.source === 'budget' ? 'the budget command' : cap.source})`;
  });
  return [
    ['today', `${countOf(today.turns, 'turn')}, ${dollars(today.cost_usd)}${unpriced}`],
    ...(capLines.length ? capLines : ['none']).map((line) => ['daily cap', line]),
    ...(note ? [['', note]] : []),
  ];
}
