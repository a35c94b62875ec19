import { describe, expect } from 'vitest';
import { eventually, latch } from '../support/rig.mjs';
import { FACTS } from '../support/stand-in.mjs';
import { test } from '../support/test.mjs';

describe.concurrent("a thread's own switches", () => {
  const fields = Object.keys(FACTS).filter((fact) => /^enable|^toolSettings/.test(fact));

  test.for(fields)('are set though Hyperagent refuses %s', async (refused, { rig, standIn }) => {
    standIn.facts[refused] = false;
    await rig.serveHere();
    await rig.ask('Hi');
    const [{ thread }] = standIn.turns;
    await eventually(() => fields.every((field) => field === refused || field in thread));
    expect(thread).toMatchObject({ effort: 'max', integrationMode: 'disabled', fastMode: false });
  });

  test('keep no turn waiting', async ({ rig, standIn }) => {
    const held = latch();
    standIn.override = ({ body }) => 'toolSettings' in body && held;
    await rig.serveHere();
    expect((await rig.ask('Hi')).text).toBe('OK');
    held.release();
  });
});
