import { expect } from 'vitest';
import { Network } from '../../src/base/network.js';
import { upload } from '../../src/hyperagent/uploads.js';
import { test } from '../support/test.mjs';

test('a file is not uploaded to a plain http address that the real service names', async ({ standIn }) => {
  const file = { filename: 'a.txt', mimeType: 'text/plain', base64: 'YQ==' };
  // The slot is made up, so only the stand-in could be called.
  const uploadUnder = (baseUrl) => upload(new Network({ baseUrl }), file, async () => standIn.uploadSlot());
  await expect(uploadUnder('https://hyperagent.invalid')).rejects.toThrow(/not safe/);
  expect(standIn.uploads.size).toBe(0);
  await uploadUnder(standIn.url);
  expect(standIn.uploads.size).toBe(1);
});
