import { describe, expect } from 'vitest';
import { eventually } from '../support/rig.mjs';
import { SEEDED, test } from '../support/test.mjs';
import { Bills, completionsUnderFire, runsUnderFire } from '../support/under-fire.mjs';

const { seed } = SEEDED;
const LONG = { timeout: 400_000 };

describe.each([true, false])('with a status call: %s', (hasStatus) => {
  test.concurrent(
    'runs in processes that are killed at random all end, are sent once, and are reported',
    LONG,
    async ({ rig, standIn }) => {
      standIn.facts.status = hasStatus;
      const bills = new Bills(standIn);
      const tally = await runsUnderFire(rig, bills, { count: 200, killsInThousand: 120, longestMs: 1000, seed });
      expect(tally).toMatchObject({ crossed: 0, lost: 0, unreported: 0 });
      expect(tally.kills).toBeGreaterThan(8);
      // Only a run that was killed between its mark and its message may fail.
      expect(tally.unsent).toBeLessThan(25);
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
      const { service, ...tally } = await completionsUnderFire(rig, bills, { count: 600, kills: 8, seed });
      expect(tally).toMatchObject({ crossed: 0, lost: 0 });
      expect(tally.unsent).toBeLessThan(75);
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
});
