import { expect } from 'vitest';
import { test } from '../support/test.mjs';

test.concurrent('models.json may have comments and trailing commas, and keeps them', async ({ rig }) => {
  const file = rig.write(
    '.config/hyperagent/models.json',
    '{"format": 1, "models": [\n// Cheap\n{"alias": "a", "id": "opus-latest",},\n]}',
  );
  await rig.run(['models', 'add', 'b', '--id', 'sonnet-latest']);
  expect((await rig.json(['models'])).models.map(({ alias }) => alias).slice(2)).toEqual(['a', 'b']);
  expect(rig.read(file)).toContain('// Cheap');
  rig.write(file, '{"format": 1,\n"models": [}');
  expect((await rig.run(['models'])).all).toContain('line 2');
});
