// How long a stored answer has to stay the same before it counts as whole.
import { expect, test } from 'vitest';
import { ThreadWatch } from '../../src/turns/thread-watch.js';

function watchOf(storedTurn, locator = {}) {
  const clock = { time: 0, awake: () => clock.time };
  const watch = new ThreadWatch({ upstream: { storedTurn }, clock }, { digests: [], watermark: [], ...locator });
  return { clock, poll: (stream) => watch.poll({ id: 't' }, { text: '', state: 'broken', ...stream }) };
}

const turn = (status, text = 'One two', endsIn = 'text') => ({ status, texts: text ? [text] : [], endsIn });

test.for([
  [undefined, {}, 'absent'],
  [turn('missing'), {}, 'missing'],
  [turn('running'), {}, 'running'],
  [turn('queued'), {}, 'running'],
  [turn('failed'), {}, 'final'],
  [turn('over'), {}, 1500],
  [turn('over', ''), {}, 3000],
  [turn('over'), { text: 'One two three' }, 3000],
  [turn('over'), { state: 'ended' }, 1500],
  [turn('over', ''), { state: 'ended' }, 'final'],
  [turn('idle'), {}, 3000],
  [turn('idle', '', 'nothing'), {}, 180_000],
  [turn('unknown'), {}, 20_000],
  [turn('unknown', ''), {}, 'unanswered'],
  [turn('unknown', 'One two', 'other'), {}, 'unanswered'],
  [turn('unknown'), { text: 'One two three' }, 'unanswered'],
  [turn('unknown'), { text: 'One two', state: 'open' }, 'unanswered'],
  [turn('unknown'), { text: 'One', state: 'open' }, 20_000],
])('%j beside the stream %j: %s', async ([stored, stream, expected]) => {
  const { state, ms } = await watchOf(async () => stored).poll(stream);
  expect(ms ?? state).toBe(expected);
});

test('the wait starts again when the answer changes, and is not due once we have written since', async () => {
  let text = 'One';
  const { clock, poll } = watchOf(async () => turn('over', text));
  await poll();
  [clock.time, text] = [1000, 'One two'];
  expect(await poll()).toMatchObject({ state: 'settling', ms: 1500 });
  clock.time = 2500;
  expect((await poll()).state).toBe('final');
  expect((await watchOf(async () => turn('over'), { later: ['x'] }).poll()).state).toBe('final');
});

test('with no watermark, no stored answer is ours', async () => {
  expect(await watchOf(async () => turn('failed'), { watermark: null }).poll()).toMatchObject({ state: 'unreadable' });
});

test('the time that a reply takes to arrive does not count as time in which the answer stayed the same', async () => {
  const { clock, poll } = watchOf(async () => {
    const seen = turn('unknown');
    clock.time += 30_000;
    return seen;
  });
  expect([(await poll()).state, (await poll()).state, (await poll()).state]).toEqual(['settling', 'settling', 'final']);
});
