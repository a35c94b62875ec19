import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findTurn, messageDigest, messageSchema, readTurn, watermarkOf } from '../../src/hyperagent/thread-messages.js';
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
