import { expect } from 'vitest';
import { eventually, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

test.concurrent.for([
  ['Something went wrong', 900_000, 'context_length_exceeded'],
  ['Something went wrong', 9000, 'turn_failed'],
  ['The request took too long', 9000, 'turn_failed'],
  ['Input is too long for requested model.', 9000, 'context_length_exceeded'],
  ['The input token count (1200) exceeds the maximum allowed', undefined, 'context_length_exceeded'],
])('"%s" with a context of %s is %s', async ([content, input_tokens, code], { rig, standIn }) => {
  standIn.script = ({ isFirst }) => (isFirst ? 'OK' : [{ type: 'error', content }]);
  const lastCapture = input_tokens && { input_tokens, output_tokens: 1 };
  standIn.override = ({ path, send }) =>
    path.endsWith('/usage') && send(200, { lastCapture, totals: { total_cost_usd: 1 } });
  await rig.serveHere();
  const { message } = await rig.ask('Hi');
  await eventually(async () => (await rig.books())[0]?.cost_usd);
  expect((await rig.ask([user('Hi'), message, user('More')], { stream: false })).error.code).toBe(code);
});
