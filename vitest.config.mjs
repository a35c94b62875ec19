import { defineConfig } from 'vitest/config';

// The tests spend much of their time waiting for processes and sockets, so there are more workers than cores.
export default defineConfig({
  test: {
    include: ['test/**/*.test.mjs'],
    exclude: ['test/slow'],
    globalSetup: ['test/support/source.mjs', 'test/support/no-leftovers.mjs'],
    setupFiles: ['test/support/fresh-modules.mjs'],
    isolate: false,
    testTimeout: 90_000,
    hookTimeout: 60_000,
    maxWorkers: 4,
    maxConcurrency: 5,
  },
});
