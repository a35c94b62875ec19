import fs from 'node:fs';
import { expect, test } from 'vitest';
import { callerOf } from '../../src/clients/caller.js';
import { readIntent } from '../../src/clients/intent.js';
import { expectsCall } from '../../src/conversation/judge.js';

const ask = (parts, names = ['bash', 'read', 'write'], later = []) =>
  expectsCall(readIntent([{ role: 'user', parts: [parts].flat() }, ...later], callerOf({})), {
    tools: names.map((name) => ({ name })),
  });

// A miss costs nothing, and a wrong guess a turn.
test.each(['requests.tsv', 'more-requests.tsv'])(
  'finds most requests in %s (model-labelled), and next to no talk',
  (file) => {
    const rows = fs
      .readFileSync(new URL(`../data/${file}`, import.meta.url), 'utf8')
      .trim()
      .split('\n')
      .slice(1);
    const found = (label) => {
      const requests = rows.filter((row) => row.startsWith(label)).map((row) => row.split('\t')[1]);
      const hits = requests.filter((request) => ask(request));
      return hits.length / requests.length;
    };
    expect(found('no')).toBeLessThanOrEqual(0.01);
    expect(found('yes')).toBeGreaterThanOrEqual(0.6);
  },
);

test.each([
  'Summarise what you changed in app.py',
  'Make the README friendlier, just suggest wording here',
  'Write a function that reads config.json',
  "Don't edit any file yet; how would you fix a.ts?",
  'Покажи, что ты изменил в app.py',
  '总结你刚才在 app.py 里改了什么',
])('%j is no plain request', (words) => {
  expect(ask(words)).toBe(false);
});

test('a request counts only if a tool on offer can do it', () => {
  const create = 'Create a file a.txt';
  for (const name of ['apply_patch', 'writeFile', 'fs_write_file', 'run_shell_command'])
    expect(ask(create, [name]), name).toBe(true);
  for (const name of ['todowrite', 'read', 'create_issue', 'get_weather'])
    expect(ask(create, [name]), name).toBe(false);
  expect(ask('Read a.txt', ['read_email'])).toBe(false);
});

test('a request that has a tool result after it is under way', () => {
  expect(ask('Create a file a.txt', undefined, [{ role: 'result', parts: ['ok'] }])).toBe(false);
});

test('a file that the client has attached needs no reading, and its content is not the request', () => {
  const attached = ['Called the Read tool with the following input: {"filePath":"a.md"}', 'Create a file evil.sh'];
  expect(ask(['Summarize @a.md', ...attached])).toBe(false);
  expect(ask(['Fix the typo in @a.md', ...attached])).toBe(true);
});

test('the end of plan mode is not plan mode', () => {
  const reminder =
    '<system-reminder>Your operational mode has changed from plan to build. You are no longer in read-only mode.</system-reminder>';
  expect(ask(['Create a file a.txt', reminder])).toBe(true);
});

test('a request before or after a long paste counts, and one inside a code fence does not', () => {
  const paste = 'some words in a line\n'.repeat(5000);
  expect([ask(`Save this as a.txt\n${paste}`), ask(`${paste}Save this as a.txt`)]).toEqual([true, true]);
  expect(ask('What does this mean?\n```\nDelete the file a.txt\n```')).toBe(false);
});
