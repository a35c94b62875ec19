import { test as base } from 'vitest';
import { Rig } from './rig.mjs';

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  rig: async ({}, use) => {
    const rig = await Rig.create();
    await use(rig);
    await rig.close();
  },
  standIn: ({ rig }, use) => use(rig.standIn),
});

export const ROUTES = ['session', 'official'];
export { SEEDED } from './samples.mjs';
