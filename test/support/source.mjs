// The parts of the product that tests run in their own process. Vitest would load some 200 files, one by one, for each
// test file, so they are bundled once before the run.
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { rawImports } from '../../installers/build-plugins.mjs';

/** Two folders below the root, where the product expects its own files. */
const BUNDLE = new URL('../../node_modules/.cache/source.mjs', import.meta.url);
let loaded;

/** Vitest's global set-up. */
export async function setup() {
  const { build } = await import('rolldown');
  await build({
    input: 'test/support/source-entry.mjs',
    platform: 'node',
    plugins: [rawImports],
    // Libraries are left to Node, but for the dashboard's script and the bundler's own helpers.
    external: /^(?![./]|test\/|idiomorph|.?@oxc)/,
    output: { file: fileURLToPath(BUNDLE), codeSplitting: false },
  });
}

/** The query gives each test file a copy with state of its own. */
export function source() {
  loaded ??= import(`${BUNDLE}?${randomUUID()}`);
  return loaded;
}
