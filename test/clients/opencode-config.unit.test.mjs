import fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { expect, test } from 'vitest';
import { addEntries, entriesFor, removeEntries } from '../../src/clients/opencode/entries.js';
import { contextOf } from '../../src/set-up/context.js';
import { syntaxFault } from '../../src/set-up/jsonc-edit.js';
import { SEEDED } from '../support/samples.mjs';

function entries(port = 18457, profile = 'default') {
  const context = contextOf({ profile, port, configDir: '/no/such/folder', effort: 'max' });
  const all = entriesFor(context);
  all.mcp[context.name].command = ['/bin/node', '/a {env:X}/index.js'];
  delete all.mcp[context.name].environment;
  return all;
}
const parsed = (text) => parse(text.replace('\uFEFF', ''), [], { allowTrailingComma: true });

const gap = fc.constantFrom('', ' ', '\n', '\n\t', '\n\n    ', ' // a, "b" }\n', ' /* c, */ ');
const objectOf = (members) =>
  fc
    .tuple(fc.shuffledSubarray(Object.keys(members)), fc.record(members), fc.infiniteStream(gap), fc.boolean())
    .map(([keys, values, gaps, trailing]) => {
      const space = () => gaps.next().value;
      const body = keys.map((key) => `${space()}"${key}":${space()}${values[key]}${space()}`).join(',');
      return `{${body}${keys.length && trailing ? ',' : ''}${space()}}`;
    });
const leaf = fc.constantFrom('1', '"http://x"', '[1, 2,]');
const config = fc
  .tuple(
    fc.constantFrom('', '\uFEFF', '// top\n'),
    objectOf({
      theme: leaf,
      provider: objectOf({
        other: leaf,
        hyperagent: objectOf({ npm: leaf, mine: leaf, options: objectOf({ baseURL: leaf, mine: leaf }) }),
      }),
      mcp: objectOf({ other: leaf, hyperagent: objectOf({ command: leaf, timeout: leaf }) }),
    }),
    fc.constantFrom('\n', '\r\n'),
  )
  .map(([head, body, eol]) => `${head}${body}\n`.replaceAll('\n', eol));

test('a placeholder without quotes is kept to the byte', () => {
  const original = '{\n  "autoupdate": {file:./a "b".txt},\n  "provider": { "other": {env:OTHER} }\n}\n';
  const { text, undo } = addEntries(original, entries(), []);
  expect(text).toMatch(/\{file:\.\/a "b"\.txt\}.*\{env:OTHER\}.*fable-5/s);
  expect(removeEntries(text, undo)).toBe(original);
});

test('for any layout, install keeps what is there, a second changes nothing, and uninstall gives back the bytes', () => {
  const property = fc.property(config, (original) => {
    const first = addEntries(original, entries(), []);
    expect(syntaxFault(first.text)).toBeUndefined();
    expect(parsed(first.text)).toMatchObject(entries());
    expect(parsed(first.text).provider.hyperagent.options.mine).toEqual(
      parsed(original).provider?.hyperagent?.options?.mine,
    );
    expect(/(?<!\r)\n/.test(first.text)).toBe(!original.includes('\r'));
    expect(addEntries(first.text, entries(), first.undo)).toEqual(first);
    const moved = addEntries(first.text, entries(9000), first.undo);
    expect(parsed(moved.text)).toMatchObject(entries(9000));
    expect(removeEntries(moved.text, moved.undo)).toBe(original);
  });
  fc.assert(property, { ...SEEDED, numRuns: 100 });
});

test("one profile's uninstall leaves another's entries, and the user's later edits", () => {
  const home = addEntries('{\n  "a": 1\n}\n', entries(), []);
  const work = addEntries(home.text, entries(9000, 'work'), []);
  const left = removeEntries(work.text.replace('"a": 1', '"a": 2'), home.undo);
  expect(parsed(left)).toEqual({ a: 2, ...entries(9000, 'work') });
});

test("a path is never taken for one of OpenCode's substitutions", () => {
  expect(addEntries('{}', entries(), []).text).not.toContain('{env:');
});
