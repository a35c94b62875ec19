// The dashboard in Chromium. SCREENSHOTS names a folder to save pictures of it in.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect } from 'vitest';
import { cookieRow, eventually, holdAfterFirstWord, latch } from '../support/rig.mjs';
import { fillBooks } from '../support/sample-books.mjs';
import { test } from '../support/test.mjs';

let browser;
beforeAll(async () => {
  const executablePath = process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium']).toString().trim();
  browser = await chromium.launch({ executablePath });
});
afterAll(() => browser?.close());

async function open(rig, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1100, height: 1150 }, ...options });
  const troubles = [];
  page.on('request', (request) => request.url().startsWith(rig.url) || troubles.push(request.url()));
  page.on('console', (message) => message.type() === 'error' && troubles.push(message.text()));
  page.on('pageerror', (error) => troubles.push(error.message));
  rig.onClose(() => page.close());
  await page.goto(rig.url);
  const save = (name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  return { page, troubles, save, text: (selector) => page.locator(selector).innerText() };
}

test('with no turns and no cookies, it says what to do', async ({ rig }) => {
  fs.rmSync(rig.cookies);
  await rig.serve();
  const { text, troubles, save } = await open(rig);
  expect(await text('#health')).toContain('hyperagent-svc cookies');
  expect(await text('#latest')).toContain('hyperagent-svc launch');
  expect(troubles).toEqual([]);
  await save('empty');
});

test("a turn shows live, with its client's name as text and none of its prompt", async ({ rig, standIn }) => {
  const held = latch();
  standIn.script = () => held;
  await rig.serve();
  const { page, text, troubles } = await open(rig);
  const client = await rig.mcp({}, undefined, undefined, '<img src=x onerror=alert(1)>');
  const reply = client.call('chat', { model: 'fable-5', prompt: 'confidential' });
  await eventually(async () => (await text('#under-way')).includes('fable-5'));
  held.release('OK');
  await reply;
  await eventually(async () => (await text('#latest')).includes('completed'));
  expect(await text('#latest')).toContain('onerror');
  expect(await page.locator('img').count()).toBe(0);
  expect(await page.content()).not.toContain('confidential');
  expect(troubles).toEqual([]);
});

test('no word or amount breaks in the middle, at any width', async ({ rig }) => {
  await rig.run(['budget', '--usd', '15']);
  fillBooks(rig, 9000);
  await rig.serve();
  for (const width of [390, 830, 900, 1030, 1400]) {
    const { page, save } = await open(rig, { viewport: { width, height: 1900 } });
    await save(`width-${width}`);
    await page.click('#daily summary');
    const broken = await page.evaluate(() => {
      const [words, walker] = [[], document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT)];
      for (let node = walker.nextNode(); node; node = walker.nextNode()) {
        for (const { 0: word, index } of node.data.matchAll(/[\w$.]+/g)) {
          const range = new Range();
          range.setStart(node, index);
          range.setEnd(node, index + word.length);
          if (range.getClientRects().length > 1) words.push(word);
        }
      }
      return [words, document.documentElement.scrollWidth > innerWidth];
    });
    expect(broken, `at ${width} px`).toEqual([[], false]);
  }
});

test('the day under the pointer shows, with its cache and causes, though a later one was clicked', async ({ rig }) => {
  await rig.run(['budget', '--off']);
  fillBooks(rig, 9000);
  await rig.serve();
  const { page } = await open(rig);
  const days = page.locator('.days li[tabindex]');
  await days.nth(20).click();
  await days.nth(5).hover();
  const shown = await page.$$eval('.readout', (all) =>
    all.filter((one) => getComputedStyle(one).opacity === '1').map((one) => one.textContent),
  );
  expect(shown).toEqual([await days.nth(5).locator('.readout').textContent()]);
  expect(shown[0]).toMatch(/From the cache: \d+%.*Sent again: .*\$/);
});

test('it is light and dark, and fits a narrow window', async ({ rig, standIn }) => {
  await rig.run(['budget', '--usd', '15', '--turns', '200']);
  fillBooks(rig, 900);
  standIn.script = latch;
  await rig.serve();
  void rig.ask('Hi', {}, { userAgent: 'opencode/1.18.0' });
  await eventually(() => standIn.turns[0]);
  const backgrounds = new Set();
  for (const [name, options] of Object.entries({
    light: {},
    dark: { colorScheme: 'dark' },
    narrow: { viewport: { width: 320, height: 2200 } },
  })) {
    const { page, save, text } = await open(rig, options);
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), name).toBe(true);
    expect(await text('#today')).toMatch(/Daily cap: .*\$15\.00/);
    expect(await text('#latest'), name).toMatch(/completion.*reused.*\d \/ \d|k \/ \d/s);
    await save(name);
  }
  expect(backgrounds.size).toBe(2);
});

test.for(['SIGKILL', 'SIGSTOP'])(
  'after %s a banner stays in view, and says how old the figures are',
  async (signal, { rig }) => {
    await rig.run(['budget', '--off']);
    fillBooks(rig, 100);
    const service = await rig.serve();
    const { page, text, save } = await open(rig, { viewport: { width: 800, height: 400 } });
    expect(await page.locator('#stale').isVisible()).toBe(false);
    service.kill(signal);
    await eventually(() => page.locator('#stale').isVisible());
    await page.mouse.wheel(0, 600);
    await eventually(() => page.evaluate(() => scrollY > 0));
    expect((await page.locator('#stale').boundingBox()).y).toBe(0);
    expect(await text('body')).toMatch(/^(?!.*All is well).*\d+ seconds old/s);
    await save('stale');
  },
);

/** Each makes a fault, and gives what mends it. */
const refuse =
  (status, body, headers) =>
  async ({ rig, standIn }) => {
    standIn.override = ({ path, send }) => path.endsWith('/chat') && send(status, body, headers);
    await rig.ask('One');
    standIn.override = () => false;
    return () => rig.ask('Two');
  };
const FAULTS = [
  [/no credit|out of credit/i, refuse(402)],
  [/bot check/, refuse(403, '<html>Just a moment</html>', { 'content-type': 'text/html' })],
  [/503/, refuse(503)],
  [
    /connection to Hyperagent failed/,
    async ({ rig, link }) => {
      link.down();
      await rig.ask('One');
      return () => link.up().then(() => rig.run(['doctor']));
    },
  ],
  [
    /expired/,
    async ({ rig, standIn }) => {
      standIn.session = 'renewed';
      await rig.run(['doctor']);
      return () => rig.write(rig.cookies, cookieRow('renewed'));
    },
  ],
  [
    /Other users can read/,
    ({ rig }) => {
      fs.chmodSync(rig.cookies, 0o644);
      return () => fs.chmodSync(rig.cookies, 0o600);
    },
  ],
  [
    /sign-in\.json/,
    ({ rig }) => {
      rig.write(`${rig.stateDir}/sign-in.json`, '{');
      return () => rig.run(['logout']);
    },
  ],
  [
    /neither deleted nor archived/,
    async ({ rig, standIn }) => {
      Object.assign(standIn.facts, { delete: false, isArchived: false });
      await rig.ask('One', { stop: 'K' });
      return () => Object.assign(standIn.facts, { delete: true });
    },
  ],
];

test.concurrent.for(FAULTS)(
  '%s shows on the page and in status and doctor, until it is mended',
  async ([words, cause], { rig, standIn }) => {
    const link = await rig.link(new URL(standIn.url).port);
    rig.env.HYPERAGENT_BASE_URL = link.url;
    await rig.serve();
    const { page, text } = await open(rig);
    const mend = await cause({ rig, standIn, link });
    await eventually(async () => words.test(await text('[role=status]')), 60);
    expect(await page.title()).toMatch(/^1 fault/);
    for (const command of [['status'], ['status', '--line'], ['doctor']])
      expect((await rig.run(command)).out).toMatch(words);
    // A user selects the fix in order to copy it.
    await page.locator('#health p').first().selectText();
    await mend();
    await eventually(async () => (await text('#health')).includes('All is well'), 60);
    expect(await page.title()).toBe('hyperagent-svc');
  },
);

test('a fall-back to the sign-in shows, and so does a sign-in that is revoked', async ({ rig, standIn }) => {
  await rig.login();
  await rig.serve();
  const { text } = await open(rig);
  standIn.session = 'another';
  await rig.ask('One');
  await eventually(async () => /take the sign-in route/.test(await text('#health')));
  standIn.official.revoked = true;
  await rig.ask('Two');
  await eventually(async () => /Fault: .*hyperagent-svc login/.test(await text('#health')));
});

test('an update keeps the selection, the focus, the scroll and an open table', async ({ rig }) => {
  await rig.run(['budget', '--off']);
  fillBooks(rig, 900);
  await rig.serve();
  const { page, text } = await open(rig, { viewport: { width: 1100, height: 500 } });
  await page.locator('summary').click();
  await page.locator('#latest tbody tr').nth(3).selectText();
  await page.locator('summary').focus();
  const state = () =>
    page.evaluate(() => [
      String(getSelection()),
      document.activeElement.tagName,
      scrollY > 0,
      document.querySelector('details').open,
    ]);
  const before = await state();
  await rig.ask('Hi', {}, { userAgent: 'newcomer/1' });
  await eventually(async () => (await text('#latest')).includes('newcomer'));
  expect([await state(), before]).toEqual([before, [expect.stringContaining('completed'), 'SUMMARY', true, true]]);
});

test("a day's total can be had by keyboard and by touch, and the page says what to change to pay less", async ({
  rig,
}) => {
  await rig.run(['budget', '--off']);
  fillBooks(rig, 900);
  await rig.serve();
  const { page, text, save } = await open(rig, { hasTouch: true });
  const shown = () =>
    page.$$eval('.readout', (all) =>
      all.filter((one) => getComputedStyle(one).opacity === '1').map((one) => one.textContent),
    );
  await page.keyboard.press('Tab');
  const first = await shown();
  await page.locator('.days li[tabindex]').nth(9).tap();
  const total = expect.stringMatching(/^\w+ \d+: \$[\d.]+, \d+ turns/);
  expect([first, await shown()]).toEqual([[total], [total]]);
  expect(await shown()).not.toEqual(first);
  expect(await text('.scale')).toMatch(/\$[\d.]+\s+\$[\d.]+\s+\$0\.00/);
  expect(await text('#clients')).toMatch(/codex.*%.*\$/);
  expect(await text('#reuse')).toMatch(/\d+%\s+of the input came from the cache/);
  expect(await text('#resent')).toMatch(/had expired.*HYPERAGENT_THREAD_IDLE_SECONDS.*\$/);
  await save('readout');
});

test('a running turn raises no warning, and a cap that is near says so in words, in the terminal too', async ({
  rig,
  standIn,
}) => {
  const held = holdAfterFirstWord(standIn);
  await rig.serve({ HYPERAGENT_DAILY_USD: '0.6' });
  const reply = rig.ask('Hi');
  await eventually(() => standIn.turns[0]);
  const { text } = await open(rig);
  expect(await text('main')).toMatch(/^(?!.*reported).*All is well/s);
  held.release();
  await reply;
  await eventually(async () => (await text('#today')).includes('Daily cap: $0.50 of $0.60, nearly reached'));
  expect((await rig.run(['status', '--line'])).out).toBe('Hyperagent today: $0.50 of $0.60 · 1 turn\n');
});
