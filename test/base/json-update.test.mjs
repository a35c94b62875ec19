import fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { expect } from 'vitest';
import { updatedJson } from '../../src/base/json-update.js';
import { SEEDED, test } from '../support/test.mjs';

test('an update of a JSON file gives the wanted values, and loses no comment', ({ rig }) => {
  const leaf = fc.constantFrom(1, 'a', null, [], [1, 2], [{ a: 1 }]);
  const objectOf = (value) => fc.dictionary(fc.constantFrom('a', 'b', 'c'), value, { noNullPrototype: true });
  const content = objectOf(fc.oneof(leaf, objectOf(leaf)));
  const check = (before, after) => {
    const lines = JSON.stringify({ format: 1, ...before }, null, 2).split('\n');
    const text = updatedJson(rig.write('a.json', lines.map((line, at) => `${line} // note ${at}.\n`).join('')), after);
    expect(parse(text)).toEqual({ format: 1, ...after });
    expect(text.match(/note \d+/g)).toHaveLength(lines.length);
  };
  fc.assert(fc.property(content, content, check), { ...SEEDED, numRuns: 100 });
});
