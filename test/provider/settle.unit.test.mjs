// The fate of a request's record and thread, for each way in which it can end.
import { expect, test } from 'vitest';
import { BridgeError } from '../../src/base/errors.js';
import { mustInterrupt, settle } from '../../src/provider/settle.js';

// `interruption` is what the interrupt gives, in the rows where there has to be one.
test.each([
  ['it is answered', undefined, {}, 'answered', 'idle'],
  ['its thread has more than the client got', undefined, { isSpoiled: true }, 'answered', 'retired'],
  ['it is read from a thread that has moved on', undefined, { thread: 'borrowed' }, 'answered', 'untouched'],
  ['its message is refused', 'rate_limited', { message: 'none' }, 'dropped', 'restored'],
  ["a new thread's message is refused", 'no_credit', { message: 'none', thread: 'new' }, 'dropped', 'retired'],
  ['the service stops before it is sent', 'shutting_down', { message: 'none' }, 'dropped', 'restored'],
  ['the service stops in mid-turn', 'shutting_down', {}, 'untouched', 'untouched'],
  ['the cookies expire in mid-turn', 'session_expired', {}, 'awaited', 'orphaned'],
  ['they expire over a borrowed thread', 'session_expired', { thread: 'borrowed' }, 'awaited', 'untouched'],
  ['its client leaves', 'cancelled', { interruption: 'over' }, 'dropped', 'idle'],
  ['its client leaves, and the turn goes on', 'cancelled', { interruption: 'refused' }, 'awaited', 'orphaned'],
  ['its client leaves, and the turn may have stopped', 'cancelled', { interruption: 'unsure' }, 'dropped', 'stopping'],
  ["its client leaves, and the browser's turn runs", 'cancelled', { interruption: 'foreign' }, 'dropped', 'retired'],
  ['its client leaves as it is sent', 'cancelled', { message: 'unsure', interruption: 'over' }, 'dropped', 'retired'],
  ['its turn fails', 'turn_failed', { interruption: 'over' }, 'failed', 'idle'],
  ['a second turn in a row fails', 'turn_failed', { followsCut: true, interruption: 'over' }, 'failed', 'retired'],
  ['its repair fails', 'no_local_call', { interruption: 'over' }, 'failed', 'idle'],
  ['its repair is refused', 'no_credit', { wasRepairRefused: true, interruption: 'over' }, 'failed', 'idle'],
  ['its repair finds no thread', 'thread_gone', { wasRepairRefused: true, interruption: 'over' }, 'failed', 'retired'],
  ['its stream breaks for good', 'stream_broke', { interruption: 'over' }, 'failed', 'retired'],
  ['it times out, and the turn goes on', 'time_limit', { interruption: 'refused' }, 'failed', 'stopping'],
  ['it cannot be read from a borrowed thread', 'stream_broke', { thread: 'borrowed' }, 'failed', 'untouched'],
])('when %s', (_, code, facts, record, thread) => {
  const ending = { error: code && new BridgeError(code, '', ''), message: 'accepted', thread: 'reused', ...facts };
  expect(mustInterrupt(ending)).toBe('interruption' in facts);
  expect(settle(ending)).toEqual({ record, thread });
});
