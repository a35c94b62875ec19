// When polling a thread gives up.
import { expect, test } from 'vitest';
import { awaitAnswer, awaitArrival, deadlineCheck } from '../../src/turns/recovery.js';

const MINUTE = 60_000;

/** Polls that see `states` in turn. The reply to the one at `slowAt` takes five minutes to arrive. */
function polling(states, slowAt) {
  let [time, count] = [0, 0];
  const after = (ms, work) => {
    time += ms;
    queueMicrotask(work);
    return () => {};
  };
  const poll = async () => {
    if (count > 1000) throw new Error('The polling never ends.');
    const seen = { state: states[count] ?? states.at(-1), askedAt: time, ms: 3000 };
    if (count++ === slowAt) time += 5 * MINUTE;
    return seen;
  };
  return { clock: { awake: () => time, after }, poll, deadline: 60 * MINUTE, maxWaitMs: 3 * MINUTE };
}

test.for([
  [['absent', 'running', 'final'], 0, 'final'],
  [['missing', 'missing', 'final'], 1, 'final'],
  [['running', 'offline', 'final'], 1, 'final'],
  [['absent', 'settling', 'settling', 'final'], 0, 'final'],
  [['absent', 'settling'], 0, 'settling'],
  [['absent'], 0, 'absent'],
  [['missing'], 1, 'missing'],
])('polls for an answer that see %j, with reply %i slow, end in %s', async ([states, slowAt, end]) => {
  expect((await awaitAnswer(polling(states, slowAt))).state).toBe(end);
});

test('a slow reply from before a message arrived does not show that it never did', async () => {
  expect(await awaitArrival(polling(['missing', 'running'], 0))).toBe('arrived');
  expect(await awaitArrival(polling(['missing'], 0))).toMatchObject({ state: 'missing' });
});

test.for([
  ['settling', 0, true],
  ['offline', 0, false],
  ['offline', -MINUTE, true],
  ['absent', -MINUTE, false],
  ['running', 0, false],
])('a turn that is %s, and was due %i ms after we took it up, gets a grace period: %s', ([state, until, hasGrace]) => {
  const hasTimedOut = deadlineCheck({ awake: () => 0 });
  const timedOutAt = (askedAt) => hasTimedOut(until, { state, askedAt });
  expect([timedOutAt(0), timedOutAt(2 * MINUTE)]).toEqual([!hasGrace, true]);
});
