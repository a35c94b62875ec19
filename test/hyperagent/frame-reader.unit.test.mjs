import { expect, test } from 'vitest';
import { LIMITS } from '../../src/base/limits.js';
import { DEFAULT_MODELS } from '../../src/base/models.js';
import { replyTooLarge } from '../../src/hyperagent/failures.js';
import { FrameReader } from '../../src/hyperagent/session/frame-reader.js';

const text = (content) => ({ type: 'text', content });

test.for([
  ['an error', { type: 'error', content: 'Boom' }, false],
  ['the end', { type: 'done' }, true],
])('nothing counts after %s, though it comes in the same read', ([, frame, isDone]) => {
  const reader = new FrameReader({ id: 't' }, DEFAULT_MODELS[0], '', false);
  const frames = [text('One'), frame, text(' two'), { type: 'done' }];
  const events = reader.feed(Buffer.from(frames.map((each) => `data: ${JSON.stringify(each)}\n\n`).join('')));
  expect([events, reader.done]).toEqual([[{ type: 'text', text: 'One' }], isDone]);
});

test('a frame that never ends is a failure, and a field that we do not know is none', () => {
  const reader = new FrameReader({ id: 't' }, DEFAULT_MODELS[0], '', false);
  reader.feed(Buffer.from('unknown: field\n\ndata: '));
  expect(reader.failure).toBeUndefined();
  reader.feed(Buffer.alloc(2 * LIMITS.replyChars + 1, 'x'));
  expect(reader.failure).toEqual(replyTooLarge());
});
