import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  findTranscript,
  findTurn,
  messageDigest,
  messageSchema,
  readTurn,
  watermarkOf,
} from '../../src/hyperagent/thread-messages.js';
import { SEEDED } from '../support/samples.mjs';

test("an earlier turn's answer is never taken for this one's, whatever repeats and however short the window", () => {
  const word = fc.constantFrom('x', 'y');
  const property = fc.property(
    fc.array(fc.tuple(word, word), { maxLength: 8 }),
    word,
    fc.integer({ min: 2, max: 20 }),
    (past, prompt, window) => {
      const thread = past.flatMap(([asked, said]) => [
        { role: 'user', content: asked },
        { role: 'assistant', content: said },
      ]);
      const read = () => thread.slice(-window).map((message) => messageSchema.parse(message));
      const watermark = watermarkOf(read());
      const found = () => findTurn(read(), { watermark, digests: [messageDigest(prompt)] })?.texts.at(-1);
      expect(found()).toBeUndefined();
      thread.push({ role: 'user', content: prompt });
      expect(found()).toBeUndefined();
      thread.push({ role: 'assistant', content: 'new' });
      if (window > 2 || !past.length) expect(found()).toBe('new');
    },
  );
  fc.assert(property, { ...SEEDED, numRuns: 2000 });
});

test.for([
  ['mcp__t__ExaSearch', false],
  [undefined, false],
  ['Bash', true],
])('a stored call of %s counts as more than a search: %s', ([name, isOther]) => {
  const message = messageSchema.parse({ role: 'assistant', content: '', contentBlocks: [{ type: 'tool_use', name }] });
  expect(readTurn([message])).toMatchObject({ usedTools: true, usedOtherTools: isOther });
});

/** Capitals are the user's messages, and small letters the answers. */
const threadOf = (words) =>
  words
    .split(' ')
    .map((content) => messageSchema.parse({ role: /[A-Z]/.test(content) ? 'user' : 'assistant', content }));

test.for([
  // The thread, our message before B, those after it, and B's answer.
  ['A a B b', 'A', '', 'b'],
  ['B old A a B b', 'A', '', 'b'],
  ['B old A a', 'A', '', undefined],
  ['A a B b C c', 'A', 'C', 'b'],
  ['A a B b A again B other', 'A', 'AB', 'b'],
  ['A a B b X x C c', 'A', 'C', 'b'],
  ['A a X x B b', 'A', '', 'b'],
  ['A a B b', 'A', 'C', undefined],
  // The window no longer reaches the message before.
  ['B old B b C c', 'A', 'C', 'b'],
  ['B old X x', 'A', '', undefined],
])('in "%s", after %s and before "%s", the answer to B is %s', ([words, before, after, answer]) => {
  const locator = {
    digests: [messageDigest('B')],
    watermark: { after: messageDigest(before) },
    later: [...after].map(messageDigest),
  };
  expect(findTurn(threadOf(words), locator)?.texts[0]).toBe(answer);
});

test.for([
  ['B b X x', '', 'b'],
  ['B old B b', '', 'b'],
  ['B b C c B other', 'CB', 'b'],
  ['X x', '', undefined],
])('in "%s", before "%s", the transcript of B says %s', ([words, after, answer]) => {
  const locator = { digests: [messageDigest('B')], later: [...after].map(messageDigest) };
  expect(findTranscript(threadOf(words), locator)).toEqual(answer && { sent: 'B', said: [answer] });
});
