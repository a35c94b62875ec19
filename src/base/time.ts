import { type Clock, pause, SYSTEM_CLOCK } from './clock.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const DAY = 24 * 60 * MINUTE;

/** Rejects with the signal's own reason. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return pause(SYSTEM_CLOCK, ms, signal);
}

/** Returns undefined once the time is up. The work itself goes on. */
export function within<T>(ms: number, work: Promise<T>, clock: Clock = SYSTEM_CLOCK): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cancelTimer = clock.after(ms, () => resolve(undefined));
    work.then(resolve, reject).finally(cancelTimer);
  });
}

/** Stops waiting when the signal fires. The work itself goes on. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(signal?.reason);
    if (signal?.aborted) stop();
    signal?.addEventListener('abort', stop);
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', stop));
  });
}

/**
 * Runs `work` with a controller of its own, which also aborts when a parent does. AbortSignal.any is of no use here: on
 * Node 20 it keeps every signal that was tied to a lasting one, and can garbage-collect a timeout.
 */
export async function withAbort<T>(
  parents: (AbortSignal | undefined)[],
  work: (controller: AbortController) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const follow = (): void => controller.abort(parents.find((parent) => parent?.aborted)?.reason);
  if (parents.some((parent) => parent?.aborted)) follow();
  for (const parent of parents) parent?.addEventListener('abort', follow);
  try {
    return await work(controller);
  } finally {
    for (const parent of parents) parent?.removeEventListener('abort', follow);
  }
}

/** Aborts the work once the time is up. */
export function withDeadline<T>(
  ms: number,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return withAbort([parent], async (controller) => {
    parent?.throwIfAborted();
    const cancelTimer = SYSTEM_CLOCK.after(ms, () =>
      controller.abort(new DOMException('No answer in time', 'TimeoutError')),
    );
    return work(controller.signal).finally(cancelTimer);
  });
}

/** Calls `check` every 100 ms until it finds something. Returns undefined if the time is up or the signal fires first. */
export async function pollFor<T>(
  ms: number,
  check: () => T | undefined | false | Promise<T | undefined | false>,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const end = SYSTEM_CLOCK.awake() + ms;
  while (!signal?.aborted) {
    const found = await check();
    if (found) return found;
    if (SYSTEM_CLOCK.awake() >= end) break;
    await sleep(Math.min(100, end - SYSTEM_CLOCK.awake()));
  }
  return undefined;
}

/** Reads a Retry-After header: seconds or a date. Zero if there is none. */
export function retryAfterMs(header: string | string[] | undefined): number {
  const text = String(header);
  return Math.max(0, /^\d+$/.test(text) ? Number(text) * SECOND : Date.parse(text) - SYSTEM_CLOCK.now() || 0);
}
