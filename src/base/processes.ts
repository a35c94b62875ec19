import { systemCode } from './errors.js';
import { pollFor } from './time.js';

/** Returns whether there is such a process. */
export function signalProcess(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (systemCode(error) === 'ESRCH') return false;
    throw error;
  }
}

/** Asks a process to end, and kills it after `waitMs`. Returns whether it is gone. */
export async function endProcess(
  livePid: () => number | undefined,
  isGone: () => boolean,
  waitMs: number,
): Promise<boolean> {
  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    const pid = livePid();
    if (pid) signalProcess(pid, signal);
    if (await pollFor(waitMs, isGone)) return true;
  }
  return false;
}

/** Gives the name of the first signal that asks this process to stop. */
export function stopSignal(): Promise<string> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
}
