import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { measureJson } from '../../src/base/json.js';
import { readJsonOutput } from '../../src/conversation/json-output.js';
import { remainderAfter } from '../../src/conversation/remainder.js';
import { SEEDED } from '../support/samples.mjs';

test.for([
  ['Sorry, I cannot rank these; see note [1].', undefined],
  ['I will not return {} or anything.', undefined],
  ['Here you are: [1, 2].', '[1, 2]'],
  ['Sure! {"a": 1} Anything else?', '{"a": 1}'],
])('the JSON output in %j is %j', ([reply, json]) => {
  expect(readJsonOutput(reply, {}).json).toBe(json);
});

describe('for any input', () => {
  test('JSON output is read back as it was written, fenced or not', () => {
    const property = fc.property(
      fc.dictionary(fc.string(), fc.jsonValue()),
      fc.constantFrom('', '```', '```json'),
      (value, fence) => {
        const json = JSON.stringify(value, null, 1);
        const reply = fence ? `${fence}\n${json}\n\`\`\`\n` : json;
        expect(JSON.parse(readJsonOutput(reply, { type: 'object' }).json)).toEqual(JSON.parse(json));
      },
    );
    fc.assert(property, SEEDED);
  });

  test('brackets and quotes inside strings do not count as nesting', () => {
    const text = fc.string({ unit: fc.constantFrom('[', '{', '"', '\\', 'a'), minLength: 200, maxLength: 900 });
    const property = fc.property(text, fc.integer({ min: 120, max: 136 }), (inside, depth) => {
      const json = `${'['.repeat(depth)}${JSON.stringify(inside)}${']'.repeat(depth)}`;
      expect(measureJson(json).excess !== undefined).toBe(depth > 128);
    });
    fc.assert(property, SEEDED);
  });

  test('what was heard and the remainder make the whole', () => {
    const property = fc.property(fc.stringMatching(/^[ab]([ab \n]{0,30}[ab])?$/), fc.nat(32), (whole, cut) => {
      const heard = whole.slice(0, cut);
      expect((heard + remainderAfter(heard, whole)).replace(/\s/g, '')).toBe(whole.replace(/\s/g, ''));
      expect(remainderAfter(`${heard}c`, whole)).toBeUndefined();
    });
    fc.assert(property, SEEDED);
  });
});
