import fc from 'fast-check';
import { expect } from 'vitest';
import { BridgeError } from '../src/base/errors.js';
import { Network } from '../src/base/network.js';
import { rememberSecret, safeQuote } from '../src/base/secrets.js';
import { upload } from '../src/hyperagent/uploads.js';
import { statusOf } from '../src/protocols/errors.js';
import { SEEDED, test } from './support/test.mjs';

test.each([
  ['store_failed', 503],
  ['rate_limited', 429],
  ['unexpected', 500],
])('%s invites a retry only while nothing was billed', (code, free) => {
  const statuses = [false, true].map((billed) => statusOf(new BridgeError(code, '', '', { billed })));
  expect(statuses).toEqual([free, 400]);
});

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

test('a file is not uploaded to a plain http address that the real service names', async ({ standIn }) => {
  const file = { filename: 'a.txt', mimeType: 'text/plain', base64: 'YQ==' };
  // The slot is made up, so only the stand-in could be called.
  const uploadUnder = (baseUrl) => upload(new Network({ baseUrl }), file, async () => standIn.uploadSlot());
  await expect(uploadUnder('https://hyperagent.invalid')).rejects.toThrow(/not safe/);
  expect(standIn.uploads.size).toBe(0);
  await uploadUnder(standIn.url);
  expect(standIn.uploads.size).toBe(1);
});
