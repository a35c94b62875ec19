import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rememberSecret, safeQuote } from '../../src/base/secrets.js';
import { SEEDED } from '../support/samples.mjs';

test("any long piece of a credential or of the message is masked in a server's words", () => {
  const hex = (length) =>
    fc.uint8Array({ minLength: length, maxLength: length }).map((bytes) => Buffer.from(bytes).toString('hex'));
  const property = fc.property(
    fc.noBias(hex(30)),
    fc.noBias(hex(200)),
    fc.nat(48),
    fc.nat(368),
    (secret, sent, from, start) => {
      rememberSecret(secret);
      const words = `Bad: ${secret.slice(from, from + 12)}, in: ${sent.slice(start, start + 32)}!`;
      expect(safeQuote(words, sent)).toBe('Bad: [hidden], in: [your message]!');
    },
  );
  fc.assert(property, SEEDED);
});
