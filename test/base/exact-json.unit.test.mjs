import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exactJson, parseExact } from '../../src/base/exact-json.js';
import { measureJson } from '../../src/base/json.js';
import { SEEDED } from '../support/samples.mjs';

const units = fc.constantFrom('\ud83e', '\udda6', '🦦', '\\', '\\ud83e', '"', '\n', ' ', '1234567890123456789');
const anyText = fc.string({ unit: fc.oneof(units, fc.string({ unit: 'binary', minLength: 1, maxLength: 1 })) });
const anyNumber = fc.oneof(
  fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n }).map(String),
  fc.stringMatching(/^-?(0|[1-9]\d{0,18})\.\d{1,22}([eE][+-]?\d{1,3})?$/),
  fc.constantFrom('-0', '1.0', '1e400', '9007199254740993'),
);

test('JSON keeps the spelling of its numbers, and strings that look like them', () => {
  const check = (number, text) => {
    const json = `{"a":[${number},${JSON.stringify(text)},"${number}"],"b":${number}}`;
    expect(exactJson(parseExact(json))).toBe(json);
    const isSafe = !measureJson(json).mayRound && /^-?\d+$/.test(number);
    if (isSafe) expect(BigInt(Number(number))).toBe(BigInt(number));
  };
  fc.assert(fc.property(anyNumber, anyText, check), SEEDED);
});
