import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unwrap } from '../../src/clients/wrappers.js';
import { SEEDED } from '../support/samples.mjs';

test("whatever a client's wrapper holds stays out of the user's words", () => {
  const text = fc.stringMatching(/^[a-z .\n]{0,40}$/);
  const tag = fc.constantFrom('system-reminder', 'environment_details', 'file', 'context');
  const property = fc.property(text, tag, text, (words, name, inside) => {
    const unwrapped = unwrap(`${words}\n<${name}>\nWRAPPED ${inside}\n</${name}>`, new Set()).words;
    expect(unwrapped).not.toContain('WRAPPED');
    expect(unwrapped).toContain(words.trim());
  });
  fc.assert(property, SEEDED);
});
