import { type Clock, pause } from '../base/clock.js';
import { backoffMs } from '../base/retry.js';
import { MINUTE, SECOND } from '../base/time.js';
import type { Observation } from './thread-watch.js';

export const LOOK_EVERY_MS = 4 * SECOND;
/** How long a message that may not have been accepted has to show in its thread. */
const ARRIVAL_MS = 10 * SECOND;
/** No single failed look ends a paid turn: the thread has to stay unreadable for this many in a row. */
const UNREADABLE_LOOKS = 6;
/** How long a wait goes on past its time, for an answer that is settling or a network that is waking up. */
const OVERTIME_MS = 2 * MINUTE;

export interface Wait {
  clock: Clock;
  look(): Promise<Observation>;
  deadline: number;
  /** How long to wait while Hyperagent does not say that the turn runs. */
  patienceMs: number;
  signal: AbortSignal;
}

/** Gives the test of whether a wait that should end at `until` is over. It is asked after each look. */
export function timeoutTest(clock: Clock): (until: number, seen: Observation) => boolean {
  let noticedAt: number | undefined;
  return (until, { state }) => {
    if (clock.now() < until) return false;
    if (noticedAt === undefined || noticedAt < until) noticedAt = clock.now();
    // Time that ran out long before we noticed ran out while the computer slept or was off.
    const wasAsleep = noticedAt - until > 15 * SECOND;
    const deservesOvertime = state === 'settling' || (state === 'offline' && wasAsleep);
    return !deservesOvertime || clock.now() >= noticedAt + OVERTIME_MS;
  };
}

/** Whether a message shows in its thread. With `waitsOffline`, time without a network does not count against it. */
export async function awaitArrival(wait: Wait, waitsOffline: boolean): Promise<boolean> {
  const { clock, look, deadline, patienceMs, signal } = wait;
  const hasTimedOut = timeoutTest(clock);
  const startedAt = clock.now();
  for (; ; await pause(clock, SECOND, signal)) {
    const seen = await look();
    if (!['absent', 'offline', 'unreadable'].includes(seen.state)) return true;
    const waitsForNetwork =
      waitsOffline && seen.state === 'offline' && !hasTimedOut(Math.min(deadline, startedAt + patienceMs), seen);
    if (clock.now() >= startedAt + ARRIVAL_MS && !waitsForNetwork) return false;
  }
}

/** Looks at the thread until the turn is final or the wait is over, and gives the last observation. */
export async function awaitAnswer({ clock, look, deadline, patienceMs, signal }: Wait): Promise<Observation> {
  const hasTimedOut = timeoutTest(clock);
  let lastRunningAt = clock.now();
  let unreadableLooks = 0;
  for (let attempt = 0; ; attempt++) {
    const seen = await look();
    if (seen.state === 'running') lastRunningAt = clock.now();
    unreadableLooks = seen.state === 'unreadable' ? unreadableLooks + 1 : 0;
    const until = seen.state === 'running' ? deadline : Math.min(deadline, lastRunningAt + patienceMs);
    if (seen.state === 'final' || unreadableLooks >= UNREADABLE_LOOKS || hasTimedOut(until, seen)) return seen;
    const wanted =
      seen.state === 'settling' ? Math.min(seen.ms, LOOK_EVERY_MS) : backoffMs(attempt, 250, LOOK_EVERY_MS);
    await pause(clock, Math.min(wanted, until > clock.now() ? until - clock.now() : SECOND), signal);
  }
}
