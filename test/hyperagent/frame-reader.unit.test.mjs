import { expect, test } from 'vitest';
import { DEFAULT_MODELS } from '../../src/base/models.js';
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
