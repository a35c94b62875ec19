import { expect, test } from 'vitest';
import { BridgeError } from '../../src/base/errors.js';
import { statusOf } from '../../src/protocols/errors.js';

test.each([
  ['store_failed', 503],
  ['rate_limited', 429],
  ['unexpected', 500],
])('%s invites a retry only while nothing was billed', (code, free) => {
  const statuses = [false, true].map((billed) => statusOf(new BridgeError(code, '', '', { billed })));
  expect(statuses).toEqual([free, 400]);
});
