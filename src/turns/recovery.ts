import { type Clock, pause } from '../base/clock.js';
import { backoffMs } from '../base/retry.js';
import { MINUTE, SECOND } from '../base/time.js';
import { isLockedOut } from '../hyperagent/failures.js';
import { errorOf, type Observation } from './thread-watch.js';

export const POLL_MS = 4 * SECOND;
/** How long a message that may not have been accepted has to show in its thread. */
const ARRIVAL_MS = 10 * SECOND;
/** One failed poll must not end a paid turn, so the thread has to be unreadable this many times in a row. */
const UNREADABLE_POLLS = 6;
/** How long polling goes on past its deadline, for an answer that is almost final or a thread that was not seen yet. */
const GRACE_MS = 2 * MINUTE;

interface Polling {
  clock: Clock;
  poll(): Promise<Observation>;
  signal?: AbortSignal;
}

interface AnswerPolling extends Polling {
  deadline: number;
  /** How long to wait while Hyperagent does not say that the turn runs. */
  maxWaitMs: number;
  /** Whether to keep polling while the credentials don't work. */
  waitsForCredentials: boolean;
}

/**
 * Returns a function to call after each poll. It says whether that began after `until`, and after any grace period,
 * which counts from the first such poll.
 */
export function deadlineCheck(clock: Clock): (until: number, seen: Observation) => boolean {
  const startedAt = clock.awake();
  let overdueSince: number | undefined;
  return (until, { state, askedAt }) => {
    overdueSince = askedAt < until ? undefined : (overdueSince ?? askedAt);
    // A turn that was overdue when we took it over, as after a reboot, may only be waiting for the network.
    const deservesGrace = state === 'settling' || (state === 'offline' && until < startedAt - SECOND);
    return overdueSince !== undefined && askedAt >= overdueSince + (deservesGrace ? GRACE_MS : 0);
  };
}

/**
 * Waits for a message to show in its thread, and returns the last observation if it does not. Until `offlineUntil`, time
 * without a network does not count against it.
 */
export async function awaitArrival(wait: Polling, offlineUntil?: number): Promise<Observation | 'arrived'> {
  const { clock, poll, signal } = wait;
  const hasTimedOut = deadlineCheck(clock);
  const startedAt = clock.awake();
  for (; ; await pause(clock, SECOND, signal)) {
    const seen = await poll();
    if (!['absent', 'missing', 'offline', 'unreadable'].includes(seen.state)) return 'arrived';
    const waitsForNetwork = offlineUntil !== undefined && seen.state === 'offline' && !hasTimedOut(offlineUntil, seen);
    if (seen.askedAt >= startedAt + ARRIVAL_MS && !waitsForNetwork) return seen;
  }
}

/** Polls the thread until the turn is final or the time is up, and returns the last observation. */
export async function awaitAnswer(wait: AnswerPolling): Promise<Observation> {
  const { clock, poll, deadline, maxWaitMs, waitsForCredentials, signal } = wait;
  const hasTimedOut = deadlineCheck(clock);
  let lastRunningAt = clock.awake();
  let missingSince: number | undefined;
  let unreadablePolls = 0;
  for (let attempt = 0; ; attempt++) {
    const seen = await poll();
    if (seen.state === 'running') lastRunningAt = clock.awake();
    const error = errorOf(seen);
    // A bot check often passes by itself.
    const lacksCredentials = isLockedOut(error) && error.code !== 'bot_check';
    const isUnreadable = seen.state === 'unreadable' || (lacksCredentials && !waitsForCredentials);
    unreadablePolls = isUnreadable ? unreadablePolls + 1 : 0;
    missingSince = seen.state === 'missing' ? (missingSince ?? clock.awake()) : undefined;
    const giveUpAt = Math.min(lastRunningAt + maxWaitMs, (missingSince ?? Number.POSITIVE_INFINITY) + ARRIVAL_MS);
    const until = seen.state === 'running' ? deadline : Math.min(deadline, giveUpAt);
    if (seen.state === 'final' || unreadablePolls >= UNREADABLE_POLLS || hasTimedOut(until, seen)) return seen;
    const wanted = seen.state === 'settling' ? Math.min(seen.ms, POLL_MS) : backoffMs(attempt, 250, POLL_MS);
    await pause(clock, Math.min(wanted, until > clock.awake() ? until - clock.awake() : SECOND), signal);
  }
}
