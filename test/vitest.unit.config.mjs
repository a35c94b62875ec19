import { defineConfig } from 'vitest/config';

// These need no build, process or socket. `npm test` runs them too.
export default defineConfig({
  test: {
    include: ['test/**/*.unit.test.mjs'],
    setupFiles: ['test/support/fresh-modules.mjs'],
    isolate: false,
    maxWorkers: 2,
    testTimeout: 30_000,
  },
});
