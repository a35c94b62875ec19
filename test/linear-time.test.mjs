// A pattern that backtracks takes seconds on 100,000 characters, and a linear one milliseconds. The time limit
// only tells those two apart, and ends the former.
import fs from 'node:fs';
import vm from 'node:vm';
import fc from 'fast-check';
import { parseAst } from 'rolldown/parseAst';
import { expect, test } from 'vitest';
import { callerOf } from '../src/clients/caller.js';
import { answerLocally, interpret } from '../src/clients/interpret.js';
import { expectsCall, judge } from '../src/conversation/judge.js';
import { ROOT } from './support/rig.mjs';
import { SEEDED } from './support/test.mjs';

const CHARS = 100_000;
const UNITS = [
  ' ',
  '\n',
  '\t\n',
  'a',
  '0',
  '.',
  '`',
  '<',
  '"',
  '\\',
  '{',
  '/',
  ';',
  '_',
  'я',
  'a ',
  '<a>',
  '<a ',
  '[@',
];

const [context, call] = [vm.createContext(), new vm.Script('work()')];

function hangs(work) {
  try {
    context.work = work;
    call.runInContext(context, { timeout: 1500 });
    return false;
  } catch (error) {
    if (error.code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    return true;
  }
}

function patternsIn(folder) {
  const found = [];
  for (const name of fs.readdirSync(`${ROOT}/${folder}`, { recursive: true }).filter((file) => file.endsWith('.ts'))) {
    const tree = parseAst(fs.readFileSync(`${ROOT}/${folder}/${name}`, 'utf8'), { lang: 'ts' });
    JSON.stringify(tree, (key, value) => (key === 'regex' ? void found.push(value) : value));
  }
  return found;
}

/** Long runs of one unit, alone and after the pattern's own words, which lead into its loops. */
function textsFor(source, numRuns) {
  const words = [
    '',
    ...source
      .replace(/\\[a-z]/gi, '|')
      .replaceAll('\\/', '/')
      .split(/[\\^$.*+?()[\]{}|]+:?/),
  ];
  const word = fc.constantFrom(...words);
  const mixed = fc.sample(fc.tuple(word, fc.oneof(word, fc.constantFrom(...UNITS))), { ...SEEDED, numRuns });
  const starts = [...new Set(words)].slice(0, 3);
  return [...starts.flatMap((start) => UNITS.map((unit) => [start, unit])), ...mixed]
    .filter(([, unit]) => unit)
    .map(([start, unit]) => `${start}${unit.repeat(CHARS / unit.length)}!`);
}

const isSlow = ({ pattern, flags }) =>
  textsFor(pattern, 12).some((text) => hangs(() => text.replace(new RegExp(pattern, flags), '')));

test('the search finds a pattern that backtracks', () => {
  expect(isSlow({ pattern: '^\\s*Content from', flags: 'm' })).toBe(true);
});

test("every pattern that can meet a user's or a model's text takes linear time", { timeout: 200_000 }, () => {
  const patterns = ['src/clients', 'src/conversation', 'src/protocols'].flatMap(patternsIn);
  expect(patterns.length).toBeGreaterThan(100);
  expect(patterns.filter(({ pattern }) => /[*+]|,\d*\}/.test(pattern)).filter(isSlow)).toEqual([]);
});

test("so does reading a request with every client's habits, and judging its reply", { timeout: 200_000 }, () => {
  const caller = callerOf({});
  const read = (text) => {
    const messages = [{ role: 'user', parts: [text] }];
    const tools = [{ name: 'write', description: '', parameters: {} }];
    const { conversation, intent } = interpret({ messages, tools, choice: 'auto', stopSequences: [] }, caller);
    answerLocally(conversation, caller);
    intent.isPlanning();
    expectsCall(intent, conversation);
    judge({ text, questions: [] }, { conversation, intent, tag: 'tag' });
  };
  const texts = textsFor('Edit a.txt:|```|<system-reminder>|<task>|<local-call-tag>|local_write|{"name"', 40);
  expect(texts.filter((text) => hangs(() => read(text))).map((text) => text.slice(0, 40))).toEqual([]);
});
