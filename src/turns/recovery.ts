import { type Clock, pause } from '../base/clock.js';
import { MINUTE, SECOND } from '../base/time.js';
import type { StoredTurn } from '../hyperagent/upstream.js';
import type { Sighting } from './thread-watch.js';

/** A stream that says nothing for this long may be dead without our knowing. */
const SILENCE_MS = 120 * SECOND;
/** How long a message that may not have been taken has to show in its thread. */
const ARRIVAL_MS = 10 * SECOND;
const LOOK_EVERY_MS = 4 * SECOND;
/** Past its time, how long a wait goes on for an answer that is settling, or for a network that is waking up. */
const OVERTIME_MS = 2 * MINUTE;

export interface Wait {
  clock: Clock;
  look(): Promise<Sighting>;
  /** The thread is always looked at once more after this. */
  until: number;
}

/** Whether a wait goes on though its time is up. Time that ran out long ago ran out while the computer slept or was off. */
function overtimeRule({ clock, until }: Pick<Wait, 'clock' | 'until'>): (sighting: Sighting) => boolean {
  let noticedAt: number | undefined;
  return (sighting) => {
    noticedAt ??= clock.now();
    const wasAsleep = noticedAt - until > 15 * SECOND;
    return (sighting === 'settling' || (sighting === 'offline' && wasAsleep)) && clock.now() < noticedAt + OVERTIME_MS;
  };
}

/** Waits for a message to show in its thread. `waitsOffline` is for a fault that may have been the network's. */
export async function awaitArrival(
  { clock, look, until }: Wait,
  waitsOffline: boolean,
  signal: AbortSignal,
): Promise<boolean> {
  const isOvertime = overtimeRule({ clock, until });
  for (const end = clock.now() + ARRIVAL_MS; ; await pause(clock, SECOND, signal)) {
    const sighting = await look();
    if (sighting !== 'absent' && sighting !== 'offline') return sighting !== 'unreadable';
    const mayWait = waitsOffline && sighting === 'offline' && (clock.now() < until || isOvertime(sighting));
    if (clock.now() >= end && !mayWait) return false;
  }
}

/** Waits for the answer to a turn whose stream is gone. */
export async function awaitAnswer({ clock, look, until }: Wait, signal: AbortSignal): Promise<StoredTurn | undefined> {
  const isOvertime = overtimeRule({ clock, until });
  let readAt = clock.now();
  for (let wait = 500; ; wait = Math.min(1.5 * wait, LOOK_EVERY_MS)) {
    const sighting = await look();
    if (typeof sighting === 'object') return sighting;
    const now = clock.now();
    if (sighting !== 'unreadable') readAt = now;
    if (now - readAt >= ARRIVAL_MS || (now >= until && !isOvertime(sighting))) return undefined;
    await pause(clock, now < until ? Math.min(wait, until - now) : SECOND, signal);
  }
}

/**
 * Watches over a stream that is open: looks at the thread while it is silent, and when the time is up.
 * `result` is the stored answer, or undefined at the end of the time.
 */
export function watchOverStream(
  { clock, look, until }: Wait,
  heardAt: () => number,
): { result: Promise<StoredTurn | undefined>; stop(): void } {
  const isOvertime = overtimeRule({ clock, until });
  let cancel: (() => void) | undefined;
  const result = new Promise<StoredTurn | undefined>((resolve, reject) => {
    const check = async (): Promise<void> => {
      const isDue = clock.now() >= Math.min(until, heardAt() + SILENCE_MS);
      const sighting = isDue ? await look() : undefined;
      if (typeof sighting === 'object') resolve(sighting);
      else if (sighting && clock.now() >= until && !isOvertime(sighting)) resolve(undefined);
      else if (cancel) schedule();
    };
    // Short steps, because a timer does not count the time that the computer sleeps.
    const schedule = (): void => {
      const left = until - clock.now();
      cancel = clock.after(left > 0 ? Math.min(left, LOOK_EVERY_MS) : SECOND, () => void check().catch(reject));
    };
    schedule();
  });
  const stop = (): void => {
    cancel?.();
    cancel = undefined;
  };
  return { result, stop };
}
