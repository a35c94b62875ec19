import { describe, expect } from 'vitest';
import { eventually, TOOLS as tools } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const pageOf = async (rig) => (await fetch(rig.url)).text();

describe.concurrent('a fault', () => {
  test('is credit that is nearly gone, until it is topped up', async ({ rig, standIn }) => {
    let remainingUsd = 0.5;
    standIn.override = ({ path, send }) =>
      path.includes('billing') && send(200, { creditData: { creditBlocks: [{ remainingUsd }] } });
    const { clock } = await rig.serveWithClock();
    await eventually(async () => (await rig.run(['status', '--line'])).out.includes('$0.50 of credit left'));
    remainingUsd = 50;
    await clock.windUntil(
      eventually(async () => (await pageOf(rig)).includes('All is well')),
      60_000,
    );
  });

  test.for([
    ['wrong model', () => [{ type: 'thread_runtime_latched', modelId: 'another' }]],
    ['turn failed', () => [{ type: 'error', content: 'Boom' }]],
    ['no local call', ({ call }) => call('read', { wrong: 1 })],
  ])('is a row of turns that end in "%s", until one works', async ([cause, script], { rig, standIn }) => {
    await rig.serveHere();
    standIn.script = script;
    for (const words of ['One', 'Two', 'Three']) await rig.ask(words, { tools });
    await eventually(async () => (await pageOf(rig)).includes(`were billed and failed: ${cause}.`), 5);
    expect(await pageOf(rig)).toContain(`<span class="failed">${cause}</span>`);
    standIn.script = () => 'OK';
    await rig.ask('Four');
    expect(await pageOf(rig)).toMatch(/All is well.*The cookies were last seen to work at/s);
  });

  test('is one for an expired cookie, though the sign-in has taken over', async ({ rig, standIn }) => {
    await rig.signIn();
    standIn.session = 'another';
    await rig.serveQuickly();
    await rig.ask('Hi');
    expect((await rig.json(['status'])).faults).toMatchObject([
      { detail: expect.stringMatching(/expired.*sign-in route/) },
    ]);
  });
});
