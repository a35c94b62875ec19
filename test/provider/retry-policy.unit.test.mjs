// The table in docs/retries.md, on the one function that decides it.
import { expect, test } from 'vitest';
import { decide } from '../../src/provider/retry-policy.js';

const NOW = 1e9;
const MINUTE = 60_000;

function candidate(state, { age = 0, keys = [], fingerprint = 'equal', holder = 'self', listeners = 0 } = {}) {
  const endedAt = state === 'running' && holder !== 'none' ? null : NOW - age;
  return { record: { id: `${state} ${holder}`, fingerprint, keys, state, endedAt }, holder, listeners };
}

const actionOf = (request, ...candidates) => decide({ fingerprints: ['equal'], ...request }, candidates, NOW).action;

// Each row has what a request gets in the same process, and after a restart.
test.each([
  ['nobody listens to its turn', {}, 'running', {}, 'join', 'recover'],
  ['its answer was not delivered', {}, 'answered', { age: 10 * MINUTE - 1 }, 'join', 'recover'],
  ['its answer waited for 10 minutes', {}, 'answered', { age: 10 * MINUTE }, 'send', 'send'],
  ['its answer was delivered', {}, 'delivered', { keys: ['k'] }, 'send', 'send'],
  ['it has just failed', {}, 'failed', { age: 14_999 }, 'fail', 'fail'],
  ['it failed 15 s ago', {}, 'failed', { age: 15_000 }, 'send', 'send'],
  ['another request runs', {}, 'running', { fingerprint: 'other' }, 'send', 'send'],
  [
    'it goes on from a running one',
    { fingerprints: ['equal', 'first'] },
    'running',
    { fingerprint: 'first' },
    'join',
    'recover',
  ],
  ['its key was delivered', { key: 'k' }, 'delivered', { keys: ['k'], age: 10 * MINUTE - 1 }, 'join', 'recover'],
  ['its key is 10 minutes old', { key: 'k' }, 'delivered', { keys: ['k'], age: 10 * MINUTE }, 'send', 'send'],
  ['its key failed', { key: 'k' }, 'failed', { keys: ['k'], age: 9 * MINUTE }, 'fail', 'fail'],
  ['another key has just failed', { key: 'new' }, 'failed', { keys: ['k'] }, 'fail', 'fail'],
  ['another key failed 15 s ago', { key: 'new' }, 'failed', { keys: ['k'], age: 15_000 }, 'send', 'send'],
  ['another key was delivered', { key: 'new' }, 'delivered', { keys: ['k'] }, 'send', 'send'],
  [
    'its key came with another request',
    { key: 'k' },
    'delivered',
    { keys: ['k'], fingerprint: 'other' },
    'refuse',
    'refuse',
  ],
  [
    'it is keyed and ends in the start of an answer',
    { key: 'k', fingerprints: ['equal', 'first'] },
    'delivered',
    { keys: ['k'] },
    'join',
    'recover',
  ],
])('when %s', (_, request, state, fields, inProcess, afterRestart) => {
  expect(actionOf(request, candidate(state, fields))).toBe(inProcess);
  expect(actionOf(request, candidate(state, { ...fields, holder: 'none' }))).toBe(afterRestart);
});

test('a turn that somebody listens to is shared only under its key', () => {
  const heard = candidate('running', { keys: ['k'], listeners: 1 });
  expect([actionOf({}, heard), actionOf({ key: 'new' }, heard), actionOf({ key: 'k' }, heard)]).toEqual([
    'send',
    'send',
    'join',
  ]);
});

test("another process's running turn is waited for, and its finished one is read from the thread", () => {
  expect(actionOf({}, candidate('running', { holder: 'other' }))).toBe('wait');
  expect(actionOf({}, candidate('answered', { holder: 'other' }))).toBe('recover');
});

test("a dead process's turn is given up after 10 minutes", () => {
  expect(actionOf({}, candidate('running', { holder: 'none', age: 10 * MINUTE }))).toBe('send');
});

test("a paid answer goes before another sample's failure", () => {
  expect(actionOf({}, candidate('failed'), candidate('answered'))).toBe('join');
});
