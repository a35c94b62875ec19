import { expect } from 'vitest';
import { eventually } from './rig.mjs';
import { SEEDED, test } from './test.mjs';
import { Bills, completionsUnderFire, runsUnderFire } from './under-fire.mjs';

const { seed } = SEEDED;
const LONG = { timeout: 400_000 };

/** `hasStatus` is whether Hyperagent tells when a turn is over. `scale` multiplies the turns and the kills. */
export function defineCrashTests(hasStatus, scale) {
  test.concurrent(
    'runs in processes that are killed at random all end, are sent once, and are reported',
    LONG,
    async ({ rig, standIn }) => {
      standIn.facts.status = hasStatus;
      const bills = new Bills(standIn);
      const tally = await runsUnderFire(rig, bills, { count: 50 * scale, killsInThousand: 120, longestMs: 1000, seed });
      expect(tally).toMatchObject({ crossed: 0, lost: 0, unreported: 0 });
      expect(tally.kills).toBeGreaterThan(2 * scale);
      // Only a run that was killed between its mark and its message may fail.
      expect(tally.unsent).toBeLessThan(5 + 5 * scale);
      expect(bills.twice).toBe(0);
      await eventually(() => bills.beside(rig).match).catch(() => {});
      expect(bills.beside(rig)).toMatchObject({ match: true });
    },
  );

  test.concurrent(
    'completions whose clients retry across kills are billed once, and leave no thread',
    LONG,
    async ({ rig, standIn }) => {
      standIn.facts.status = hasStatus;
      const bills = new Bills(standIn);
      const { service, ...tally } = await completionsUnderFire(rig, bills, {
        count: 150 * scale,
        kills: 2 * scale,
        seed,
      });
      expect(tally).toMatchObject({ crossed: 0, lost: 0 });
      expect(tally.unsent).toBeLessThan(15 + 15 * scale);
      expect(bills.twice).toBe(0);

      await service.crash();
      const { clock } = await rig.serveWithClock({ HYPERAGENT_THREAD_IDLE_SECONDS: '2' });
      // A kill can swallow the reply that names a new thread, which then stays empty.
      await clock.windUntil(
        eventually(() => !standIn.liveThreads.some(({ cost }) => cost)),
        60_000,
      );
      expect(bills.beside(rig)).toMatchObject({ match: true });
    },
  );
}
