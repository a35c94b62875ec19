import fs from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CookieJar, holdsOtherHosts } from '../../src/hyperagent/cookies/cookie-jar.js';
import { SEEDED } from '../support/samples.mjs';
import { SESSION_COOKIE as NAME } from '../support/stand-in.mjs';

const source = { name: 'cookies.md', host: 'hyperagent.com', command: '`the command`' };
const headerOf = (content) => new CookieJar(Buffer.from(content), source).header('/api/threads');

const chromeCells = ([name, value]) => [
  name,
  value,
  'hyperagent.com',
  '/',
  '2027-01-30T10:00:00.000Z',
  name.length + value.length,
  '✓',
  '✓',
  'Lax',
  '',
  '',
  'Medium',
];
const table = (cookies, joint = '\t') => cookies.map((cookie) => chromeCells(cookie).join(joint)).join('\n');
const markdown = (cookies, cell) =>
  `| Name | Value | Domain | Path |\n|:--|---|---|---|\n${cookies.map((cookie) => `| ${chromeCells(cookie).map(String).map(cell).join(' | ')} |`).join('\n')}`;

const pairs = (cookies) => cookies.map((cookie) => cookie.join('=')).join('; ');

const FORMS = {
  Chrome: table,
  'Chrome with trailing TABs': (cookies) => `${table(cookies).replaceAll('\n', '\t\n')}\t`,
  Safari: (cookies) =>
    cookies
      .map(
        ([name, value]) =>
          `${name}\t${value}\t.hyperagent.com\t/\t1/30/2027, 10:00:00 AM\t${name.length + value.length} B`,
      )
      .join('\n'),
  'a translated header': (cookies) => `名称\t值\tDomain\tPath\n${table(cookies)}`,
  'TABs turned into spaces': (cookies) => table(cookies, '    '),
  'TABs turned into one space': (cookies) => table(cookies, ' '),
  Markdown: (cookies) => markdown(cookies, (cell) => cell.replaceAll('|', '\\|')),
  'Markdown after a formatter': (cookies) => markdown(cookies, (cell) => cell.replace(/[_|*]/g, '\\$&')),
  'a spreadsheet with its columns moved': (cookies) =>
    [['Name', 'Value'], ...cookies]
      .map(([name, value], at) => [at ? '/' : 'Path', value, at ? 'hyperagent.com' : 'Domain', name])
      .map((cells) => cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(','))
      .join('\n'),
  'cookies.txt': (cookies) =>
    `# Netscape HTTP Cookie File\n${cookies.map(([name, value]) => `#HttpOnly_.hyperagent.com\tTRUE\t/\tTRUE\t1801303200\t${name}\t${value}`).join('\n')}`,
  ...Object.fromEntries(
    ['', 'Session'].map((expiry) => [
      `Netscape with the expiry "${expiry}"`,
      (cookies) =>
        cookies.map(([name, value]) => `hyperagent.com\tFALSE\t/\tTRUE\t${expiry}\t${name}\t${value}`).join('\n'),
    ]),
  ),
  'curly quotes and a space of no width': (cookies) =>
    cookies.map((cookie) => chromeCells(cookie).with(1, `“${cookie[1]}\u200B”`).join('\t')).join('\n'),
  'a JSON export': (cookies) =>
    JSON.stringify(
      cookies.map(([name, value]) => ({ domain: 'hyperagent.com', name, path: '/', value })),
      null,
      2,
    ),
  'Cookie Quick Manager': (cookies) =>
    JSON.stringify(
      cookies.map(([name, value]) => ({
        'Host raw': 'https://hyperagent.com/',
        'Name raw': name,
        'Path raw': '/',
        'Content raw': value,
      })),
    ),
  "Firefox's map": (cookies) => JSON.stringify({ 'Request Cookies': Object.fromEntries(cookies) }, null, '\t'),
  'cURL for bash': (cookies) =>
    `curl 'https://hyperagent.com/api/threads' \\\n  -H 'dnt: 1' \\\n  -b '${pairs(cookies)}'`,
  'cURL for cmd': (cookies) => {
    const quoted = (text) =>
      `^"${text
        .replaceAll('"', '\\"')
        .replace(/[^\w\s:=+~'/.,?;()*`-]/g, '^$&')
        .replace(/%(?=\w)/g, '%^')}^"`;
    return `curl ${quoted('https://hyperagent.com/api/threads')} ^\n  -b ${quoted(pairs(cookies))}`;
  },
  fetch: (cookies) =>
    `fetch("https://hyperagent.com/api/threads", ${JSON.stringify({ headers: { cookie: pairs(cookies) } }, null, 2)});`,
  'a Cookie header': (cookies) => `Cookie: ${pairs(cookies)}`,
  "a header's bare value": pairs,
};

const SAVINGS = [
  (text) => text,
  (text) => `\uFEFF${text}\n`.replaceAll('\n', '\r\n'),
  (text) => text.replaceAll('\n', '\r'),
  (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
  (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
  (text) => `# My cookies\n\nCopied today:\n\n\`\`\`\n${text}\n\`\`\`\n`,
  (text) => `\n\n${text.replace(/^/gm, '    ').replace(/$/gm, '  ')}\n\n`,
];

describe('every form gives the same cookies, however it is saved', () => {
  const token = fc.stringMatching(/^[A-Za-z0-9._~%+/=|:$-]{1,60}$/);
  const other = fc.tuple(
    fc.stringMatching(/^[a-z_][\w.-]{0,12}$/),
    fc.oneof(token, fc.constant('{"id": "a b", "n": [1, 2]}')),
  );
  const jars = fc.tuple(token, fc.uniqueArray(other, { selector: ([name]) => name, maxLength: 4 }));
  test.each(Object.keys(FORMS))('%s', (form) => {
    const property = fc.property(jars, fc.constantFrom(...SAVINGS), ([session, others], save) => {
      const cookies = [...others, [NAME, session]];
      expect(headerOf(save(FORMS[form](cookies)))).toBe(cookies.map((cookie) => cookie.join('=')).join('; '));
    });
    fc.assert(property, SEEDED);
  });
});

test('any text gives either a safe header or an error of our own', () => {
  const pieces = fc.constantFrom(
    NAME,
    '\t',
    '\n',
    '\r',
    ' ',
    '|',
    ';',
    '=',
    '\0',
    'hyperagent.com',
    '/',
    'v',
    '[{',
    '"',
    'Cookie:',
    'TRUE',
    '0',
  );
  const property = fc.property(fc.array(pieces, { maxLength: 30 }), (parts) => {
    let header = '';
    try {
      header = headerOf(parts.join(''));
    } catch (error) {
      expect(error.code).toBe('cookies_unreadable');
    }
    expect(header).toMatch(/^[ -~]*$/);
  });
  fc.assert(property, { ...SEEDED, numRuns: 3000 });
});

test("other hosts' and other paths' cookies are never sent, and an odd row of theirs does no harm", () => {
  const rows = [
    `a\t1; ${NAME}=2\texample.com\t/`,
    'b\t2\tapp.hyperagent.com\t/',
    'c\t3\tnothyperagent.com\t/',
    'd\t4\thyperagent.com\t/ap',
    'e\té\thyperagent.com\t/api',
  ];
  expect(headerOf(`${rows.join('\n')}\n${table([[NAME, 'v']])}`)).toBe(`e=Ã©; ${NAME}=v`);
});

test('notes are never sent, and never spoil the file', () => {
  const notes =
    'password=hunter2\nuser_session=x; logged_in=yes\nWork; copied from hyperagent.com / Chrome\n- [ ] see [this](x)';
  for (const form of ['Chrome', 'Markdown', 'a JSON export', 'a Cookie header']) {
    expect(headerOf(`${notes}\n${FORMS[form]([[NAME, 'v']])}\n${notes}`), form).toBe(`${NAME}=v`);
  }
  expect(headerOf(`> | **${NAME}** | v | [hyperagent.com](http://hyperagent.com) | / |`)).toBe(`${NAME}=v`);
});

test('the example file is read as it stands', () => {
  expect(headerOf(fs.readFileSync(new URL('../../cookies.example.md', import.meta.url)))).toBe(
    `${NAME}=paste-the-value-here`,
  );
});

test('a pasted header counts for hyperagent.com alone', () => {
  expect(() => new CookieJar(Buffer.from(`Cookie: ${NAME}=v`), { ...source, host: '127.0.0.1' })).toThrow(
    /no cookie for 127/,
  );
});

test('a clipped row beside a whole session cookie is left out', () => {
  expect(
    headerOf(
      table([
        ['analytics', 'abc'],
        [NAME, 'v'],
      ]).slice(3),
    ),
  ).toBe(`${NAME}=v`);
});

const whole = table([[NAME, 'top-secret']]);

test.each([
  ['a clipped name', whole.slice(4), /row 1, seems clipped.*Size/],
  ['a name clipped away', whole.slice(NAME.length + 3), /row 1, seems clipped/],
  ['a clipped last row', `${table([['a', 'b']])}\n${whole.slice(0, NAME.length + 7)}`, /row 2, seems clipped/],
  ['a semicolon', `\n${NAME}\ttop-secret; x=1\thyperagent.com\t/`, /row 2: the value/],
  [
    'a line break in JSON',
    JSON.stringify([{ name: NAME, value: 'top-secret\r\nX: 1', domain: 'hyperagent.com' }]),
    /row 1: the value/,
  ],
  ['two sessions', `${whole}\n${table([[NAME, 'other']])}`, /rows 1 and 2: two different sessions/],
  ['cut-off JSON', '[{"name": "a", "value": "top-secret', /cut off or not JSON/],
  ['a shortened header', `Cookie: ${NAME}=top-secret…abc`, /shortened/],
  ['an empty file', '\n', /is empty/],
  ['a huge file', whole.padEnd(1024 * 1024 + 1), /over 1 MiB/],
])('%s is refused with the file, the cause and no value', (_name, content, cause) => {
  expect(() => headerOf(content)).toThrow(cause);
  expect(() => headerOf(content)).toThrow(/^cookies\.md(?!.*secret)/);
});

test.each([
  [`curl 'https://example.com/' -b '${NAME}=secret'`, /only for other domains/],
  ['secretsecretsecretsecretsecretsecret', /bare value|value alone|single/i],
  ['{"log": {"entries": ["secret"]}}', /JSON/],
])('%s is refused with what was seen, and without the value', (content, words) => {
  expect(() => headerOf(content)).toThrow(words);
  expect(() => headerOf(content)).not.toThrow(/secret/);
});

test.each([
  `${NAME}\tvalue\thyperagent.com\t/\ncurl http://127.0.0.1:18457/health`,
  `\`curl 'https://hyperagent.com/' -b '${NAME}=value'\``,
  `% curl 'https://hyperagent.com/' -b '${NAME}=value'`,
  `const reply = await fetch("https://hyperagent.com/", { "headers": { "cookie": "${NAME}=value" } });`,
])('%j is read', (content) => {
  expect(headerOf(content)).toBe(`${NAME}=value`);
});

test("a file with another site's cookies is told from one with only ours, so that a save keeps it", () => {
  const ours = `${NAME}\tabc\thyperagent.com\t/\n`;
  const holds = (text) => holdsOtherHosts(Buffer.from(text), 'hyperagent.com');
  expect([holds(ours), holds(`${ours}a\tb\tother.example\t/\n`)]).toEqual([false, true]);
});
