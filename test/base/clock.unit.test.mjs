import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Alarm, SystemClock } from '../../src/base/clock.js';

const HOUR = 3_600_000;
let stalledMs;

beforeEach(() => {
  vi.useFakeTimers();
  const monotonic = performance.now.bind(performance);
  stalledMs = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => monotonic() + stalledMs);
});
afterEach(() => vi.restoreAllMocks() && vi.useRealTimers());

test.each([
  ['a sleep on Linux, or a clock that is set forward', HOUR, 0],
  ['a sleep on macOS, or a suspended process', HOUR, HOUR],
  ['a clock that is set back', -HOUR, 0],
])('%s is told once, rings an alarm, and counts for no timer', (_, jumpMs, monotonicMs) => {
  const clock = new SystemClock();
  const [start, heard] = [clock.awake(), []];
  clock.onJump((ms) => heard.push(ms));
  clock.after(10_000, () => heard.push('timer'));
  new Alarm(clock, () => heard.push('alarm')).within(60_000);
  vi.advanceTimersByTime(2000);

  vi.setSystemTime(Date.now() + jumpMs);
  stalledMs += monotonicMs;
  vi.advanceTimersByTime(7000);
  expect(heard.splice(0)).toEqual([expect.closeTo(jumpMs, -4), 'alarm']);
  expect(clock.awake() - start).toBeLessThanOrEqual(9000);
  vi.advanceTimersByTime(3000);
  expect(heard).toEqual(['timer']);
});
