import { DatabaseSync } from '@photostructure/sqlite';
import fc from 'fast-check';
import { expect } from 'vitest';
import { Notifier } from '../../src/base/notifier.js';
import { Store } from '../../src/store/store.js';
import { eventually } from '../support/rig.mjs';
import { SEEDED, test } from '../support/test.mjs';

function storeIn(rig) {
  const store = new Store(`${rig.stateDir}/state.db`, new Notifier(rig.path('bell')), { warn() {} });
  rig.onClose(() => store.close());
  return store;
}

test('a read makes no database, and a deferred write is committed though no other follows', async ({ rig }) => {
  const store = storeIn(rig);
  expect([store.fact('a'), store.exists()]).toEqual([undefined, false]);
  store.defer(() => store.setFact('a', 1));
  await eventually(() => store.fact('a') === 1, 5);
});

test('a deferred write outlasts the closing of the store', async ({ rig }) => {
  const store = storeIn(rig);
  store.defer(() => store.setFact('a', 1));
  await store.close();
  const database = new DatabaseSync(store.file);
  expect(database.prepare(`SELECT value FROM facts WHERE key = 'a'`).get().value).toBe('1');
  database.close();
});

test('writes of every kind land once and in order, past locks and past writes that throw', async ({ rig }) => {
  const store = storeIn(rig);
  const step = fc.constantFrom('write', 'writeEventually', 'defer', 'defer', 'throw', 'defer and throw', 'lock');
  const property = fc.asyncProperty(fc.array(step, { maxLength: 12 }), async (steps) => {
    await store.write(() => store.setFact('list', []));
    const append = (number) => () => store.setFact('list', [...store.fact('list'), number]);
    const expected = [];
    const failures = [];
    let unlock;
    for (const [number, kind] of steps.entries()) {
      const broken = () => append(number)() ?? JSON.parse('');
      if (kind === 'lock') unlock ??= rig.lockDatabase();
      else if (kind === 'throw') failures.push(store.write(broken).catch(Boolean));
      else if (kind === 'defer and throw') store.defer(broken);
      else expected.push(number) && store[kind](append(number));
    }
    unlock?.();
    expect(await store.write(() => store.fact('list'))).toEqual(expected);
    expect(await Promise.all(failures)).toEqual(failures.map(() => true));
  });
  await fc.assert(property, { ...SEEDED, numRuns: 50 });
});
