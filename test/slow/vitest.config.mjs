import { defineConfig } from 'vitest/config';

// These download packages or take minutes, so `npm test` leaves them out.
export default defineConfig({
  test: {
    include: ['test/slow/*.test.mjs'],
    globalSetup: ['test/support/source.mjs', 'test/support/no-leftovers.mjs'],
    testTimeout: 600_000,
    hookTimeout: 600_000,
    maxWorkers: 1,
  },
});
