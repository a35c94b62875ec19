import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exactJson, parseExact } from '../../src/base/exact-json.js';
import { measureJson } from '../../src/base/json.js';
import { anyNumber, anyText } from '../support/arbitraries.mjs';
import { SEEDED } from '../support/samples.mjs';

test('JSON keeps the spelling of its numbers, and strings that look like them', () => {
  const check = (number, text) => {
    const json = `{"a":[${number},${JSON.stringify(text)},"${number}"],"b":${number}}`;
    expect(exactJson(parseExact(json))).toBe(json);
    const isSafe = !measureJson(json).mayRound && /^-?\d+$/.test(number);
    if (isSafe) expect(BigInt(Number(number))).toBe(BigInt(number));
  };
  fc.assert(fc.property(anyNumber, anyText, check), SEEDED);
});
