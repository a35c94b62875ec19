// The dashboard in Chromium. SCREENSHOTS names a folder to save pictures of it in.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect } from 'vitest';
import { eventually, latch } from '../support/rig.mjs';
import { fillBooks } from '../support/sample-books.mjs';
import { test } from '../support/test.mjs';

let browser;
beforeAll(async () => {
  const executablePath = process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium']).toString().trim();
  browser = await chromium.launch({ executablePath });
});
afterAll(() => browser?.close());

async function open(rig, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1100, height: 800 }, ...options });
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
  expect(await text('#latest')).toContain('launch codex');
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
    narrow: { viewport: { width: 360, height: 1300 } },
  })) {
    const { page, save, text } = await open(rig, options);
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), name).toBe(true);
    expect(await text('#today')).toContain('$15.00');
    await save(name);
  }
  expect(backgrounds.size).toBe(2);
});

test('it says when the service is gone', async ({ rig }) => {
  const service = await rig.serve();
  const { page } = await open(rig);
  expect(await page.locator('#lost').isVisible()).toBe(false);
  await service.crash();
  await eventually(() => page.locator('#lost').isVisible());
});
