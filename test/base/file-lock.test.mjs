import fs from 'node:fs';
import { expect } from 'vitest';
import { isLocked } from '../../src/base/file-lock.js';
import { eventually } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

test('a lock whose file another process is making or removing is free', async ({ rig }) => {
  const file = rig.path('lock');
  const script = `for (;;) fs.writeFileSync('lock', ''), fs.unlinkSync('lock')`;
  rig.spawn(rig.node, ['-e', script]);
  await eventually(() => fs.existsSync(file));
  expect(Array.from({ length: 2000 }, () => isLocked(file))).not.toContain(true);
});

test('a lock that cannot be read is an error, and not free', ({ rig }) => {
  expect(() => isLocked(rig.write('lock', 'Not a database. '.repeat(100)))).toThrow(/not a database/);
});
