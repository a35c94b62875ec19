import fc from 'fast-check';
import { expect, test } from 'vitest';
import { WellFormedStream, wellFormedJson } from '../../src/base/well-formed.js';
import { anyText } from '../support/arbitraries.mjs';
import { SEEDED } from '../support/samples.mjs';

test('text is mended alike in one piece, in many, and as JSON', () => {
  const check = (pieces) => {
    const [stream, whole] = [new WellFormedStream(), pieces.join('')];
    const mended = [...pieces.map((piece) => stream.feed(piece)), stream.end()];
    expect(mended.join('')).toBe(whole.toWellFormed());
    expect(mended.every((piece) => piece.isWellFormed())).toBe(true);
    expect(JSON.parse(wellFormedJson(JSON.stringify(whole)))).toBe(whole.toWellFormed());
  };
  fc.assert(fc.property(fc.array(anyText), check), SEEDED);
});
