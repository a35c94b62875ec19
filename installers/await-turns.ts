import { tryOr } from '../src/base/errors.js';
import { countOf } from '../src/base/plural.js';
import { sleep } from '../src/base/time.js';
import type { Worker, Workers } from '../src/store/workers.js';
import type { TurnView, UsageReport } from '../src/turns/usage-report.js';
import type { Say } from './terminal.js';

/**
 * Waits for the turns that the process `pid` has under way, and for their repairs. Later ones are not waited for,
 * since an agent's loop would never leave a gap.
 */
export async function awaitTurns(
  { workers, usage }: { workers: Workers; usage: UsageReport },
  pid: number | undefined,
  say: Say,
  signal?: AbortSignal,
): Promise<void> {
  const turnsOf = ({ id, pid: its }: Worker): TurnView[] => (its === pid ? usage.underWay(id) : []);
  // A damaged database must not keep the service from being stopped.
  const underWay = (): TurnView[] => tryOr([], () => workers.alive().flatMap(turnsOf));
  const first = underWay();
  if (!first.length) return;
  say(`Waiting for ${countOf(first.length, 'turn')} under way to end. Add --now to go ahead at once.`);
  const isAwaited = (turn: TurnView): boolean => turn.kind === 'repair' || first.some(({ id }) => id === turn.id);
  // Two quiet polls in a row, since a repair begins a moment after the turn that it mends.
  for (let quietPolls = 0; quietPolls < 2; await sleep(200, signal))
    quietPolls = underWay().some(isAwaited) ? 0 : quietPolls + 1;
}
