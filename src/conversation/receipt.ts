import type { Intent, ToolOutcome } from './conversation.js';

const MOST_NAMES = 20;

/**
 * What the local tools did since the user's last message, as in "Local tools since your last message: read ×2, bash (1
 * failed)."
 */
export function receiptOf({ toolResults }: Intent): string {
  const byName = new Map<string, ToolOutcome[]>();
  for (const { name, outcome } of toolResults) {
    if (!byName.has(name)) byName.set(name, []);
    byName.get(name)?.push(outcome);
  }
  const entries = [...byName].map(([name, outcomes]) => {
    const faults = (['failed', 'refused'] as const).flatMap((fault) => {
      const count = outcomes.filter((outcome) => outcome === fault).length;
      return count ? `${count} ${fault}` : [];
    });
    return `${name.replace(/[\p{Cc}\p{Cf}]/gu, '')} ×${outcomes.length}${faults.length ? ` (${faults.join(', ')})` : ''}`;
  });
  const list = entries.slice(0, MOST_NAMES).join(', ') + (entries.length > MOST_NAMES ? ', and others' : '');
  if (toolResults.some(({ outcome }) => outcome !== 'refused')) return `Local tools since your last message: ${list}.`;
  return `No local tool ran since your last message${list && `: ${list}`}.`;
}
