import { expect } from 'vitest';
import { test } from '../support/test.mjs';

test.concurrent.for([
  [[], 0, /Commands:/],
  [['runs'], 0, /There are no runs/],
  [['runs', 'show'], 2, /See `hyperagent-svc runs show --help`/],
  [['launch', 'claude-code'], 2, /Did you mean `hyperagent-svc launch claude`/],
])('the words %j end with %i, and say %s', async ([words, status, said], { rig }) => {
  expect(await rig.run(words)).toMatchObject({ status, all: expect.stringMatching(said) });
});
