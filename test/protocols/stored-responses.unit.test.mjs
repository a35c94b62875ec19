import { expect, test } from 'vitest';
import { StoredResponses } from '../../src/protocols/responses/stored-responses.js';
import { user } from '../support/samples.mjs';

test('a loop that sends a large history 100 times pushes no other response out', () => {
  const stored = new StoredResponses();
  const response = (id) => ({ id, instructions: 'Be brief. '.repeat(100_000), tools: [], output: [] });
  stored.keep([user('Hi')], response('resp_other'));
  for (let step = 0; step < 100; step++)
    stored.keep([user('A'.repeat(1_000_000)), user(`${step}`)], response(`resp_${step}`));
  expect(stored.itemsThrough('resp_other')).toEqual([user('Hi')]);
  expect(stored.get('resp_0')).toEqual(response('resp_0'));
});
