import { defineConfig } from 'vitest/config';

// The tests run the built package, as users do, and spend most of their time waiting.
export default defineConfig({
  test: {
    include: ['test/*.test.mjs'],
    testTimeout: 90_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
    maxConcurrency: 4,
  },
});
