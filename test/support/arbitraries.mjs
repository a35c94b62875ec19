// Strings and numbers that are easy to get wrong, for property tests.
import fc from 'fast-check';

const units = fc.constantFrom('\ud83e', '\udda6', '🦦', '\\', '\\ud83e', '"', '\n', ' ', '1234567890123456789');
export const anyText = fc.string({ unit: fc.oneof(units, fc.string({ unit: 'binary', minLength: 1, maxLength: 1 })) });
export const anyNumber = fc.oneof(
  fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n }).map(String),
  fc.stringMatching(/^-?(0|[1-9]\d{0,18})\.\d{1,22}([eE][+-]?\d{1,3})?$/),
  fc.constantFrom('-0', '1.0', '1e400', '9007199254740993'),
);
