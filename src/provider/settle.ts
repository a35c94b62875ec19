// How a request ended, and what follows from that. docs/architecture.md draws the same.
import type { BridgeError, ErrorCode } from '../base/errors.js';
import { isLockedOut } from '../hyperagent/failures.js';
import type { Interruption } from '../hyperagent/upstream.js';

export interface Ending {
  /** Left out if the answer is complete. */
  error?: BridgeError;
  /** Of its last message that may have been billed. */
  message: 'none' | 'unsure' | 'accepted';
  /** `borrowed`: the thread has moved on or is another's, and we have only read from it. */
  thread: 'new' | 'reused' | 'borrowed';
  /** The thread holds something that the client's history will not, such as the rest of a reply past a stop sequence. */
  isSpoiled?: boolean;
  /** The thread's turn before this request's did not reach its client either. */
  followsCut?: boolean;
  /** The first reply came whole, and its repair was not accepted. */
  wasRepairRefused?: boolean;
  /** Left out unless `mustInterrupt`. */
  interruption?: Interruption['result'];
}

/**
 * `idle`: its conversation can go on. `restored`: as it was before the request. `orphaned`: its turn may still run, and
 * any request may take it over, as after a crash. `retired`: to be deleted. `stopping`: to be interrupted first.
 */
export type ThreadFate = 'idle' | 'restored' | 'orphaned' | 'retired' | 'stopping' | 'untouched';

export interface Fate {
  /** `awaited`: a retry reads the answer from the thread. `untouched`: the next process sees to that. */
  record: 'answered' | 'failed' | 'dropped' | 'awaited' | 'untouched';
  thread: ThreadFate;
}

/** After these we know all that the thread has seen. */
const LEAVE_THREAD_SOUND: ErrorCode[] = ['cancelled', 'no_local_call', 'bad_json_output'];

/** The turn may be going well, and the user can get us back in. */
const isOutOfReach = ({ error, message }: Ending): boolean => message === 'accepted' && isLockedOut(error);

/** Whether the remote turn has to be stopped before the request is settled. */
export function mustInterrupt(ending: Ending): boolean {
  const { error, message, thread } = ending;
  if (!error || message === 'none' || thread === 'borrowed') return false;
  return error.code !== 'shutting_down' && !isOutOfReach(ending);
}

export function settle(ending: Ending): Fate {
  const fate = settleOwn(ending);
  return ending.thread === 'borrowed' ? { ...fate, thread: 'untouched' } : fate;
}

function settleOwn(ending: Ending): Fate {
  const { error, message, thread, isSpoiled, interruption } = ending;
  if (!error) return { record: 'answered', thread: isSpoiled ? 'retired' : 'idle' };
  if (message === 'none') return { record: 'dropped', thread: thread === 'reused' ? 'restored' : 'retired' };
  if (error.code === 'shutting_down') return { record: 'untouched', thread: 'untouched' };
  const isCancelled = error.code === 'cancelled';
  if (isOutOfReach(ending) || (isCancelled && interruption === 'refused'))
    return { record: 'awaited', thread: 'orphaned' };

  const record = isCancelled ? 'dropped' : 'failed';
  if (interruption !== 'over' && interruption !== 'foreign') return { record, thread: 'stopping' };
  const isSound = interruption === 'over' && message === 'accepted' && leavesThreadSound(error.code, ending);
  return { record, thread: isSound ? 'idle' : 'retired' };
}

function leavesThreadSound(code: ErrorCode, { followsCut, wasRepairRefused }: Ending): boolean {
  // A thread that fails twice in a row may be broken for good.
  if (code === 'turn_failed') return !followsCut;
  return LEAVE_THREAD_SOUND.includes(code) || (wasRepairRefused === true && code !== 'thread_gone');
}
