import fs from 'node:fs';
import { SYSTEM_CLOCK } from './clock.js';
import { BridgeError } from './errors.js';
import { LIMITS } from './limits.js';

/** Each level with its priority in the journal. */
const PRIORITY = { debug: 7, info: 6, warn: 4 } as const;
type Level = keyof typeof PRIORITY;

export type Log = Record<Level, (message: string, fields?: object) => void>;

/** One readable line for each entry, on stderr or in a file of bounded size. */
export function createLog(lowest: Level | 'silent', file?: string): Log {
  const toJournal = !file && isJournal();
  const writerFor =
    (level: Level): Log[Level] =>
    (message, fields = {}) => {
      if (lowest === 'silent' || PRIORITY[level] > PRIORITY[lowest]) return;
      const given = Object.entries(fields).filter(([, value]) => value !== undefined);
      const details = given.map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
      const prefix = toJournal
        ? `<${PRIORITY[level]}>`
        : `${new Date(SYSTEM_CLOCK.now()).toISOString()} ${level.padEnd(5)} `;
      const line = `${prefix}${message.replace(/\p{Cc}/gu, ' ')}${details.join('')}\n`;
      if (file) appendBounded(file, line);
      else process.stderr.write(line);
    };
  return { debug: writerFor('debug'), info: writerFor('info'), warn: writerFor('warn') };
}

/** Leaves out the error's quote, which may echo a prompt. */
export function logFailure(log: Log, what: string, thrown: unknown): void {
  const { code, reason, nextStep } = BridgeError.from(thrown);
  const place = code === 'unexpected' && thrown instanceof Error ? firstFrame(thrown) : undefined;
  log.warn(`${what}: ${reason} ${nextStep}`, { code, place });
}

function firstFrame({ stack = '', message }: Error): string | undefined {
  return /^\s+at (.*)/m.exec(stack.replace(message, ''))?.[1];
}

/** Children inherit JOURNAL_STREAM, so it counts only if it names our own stderr. */
function isJournal(): boolean {
  const { dev, ino } = fs.fstatSync(2);
  return process.env.JOURNAL_STREAM === `${dev}:${ino}`;
}

/** Copies and truncates, since the process's stderr is open on the same file. */
function appendBounded(file: string, line: string): void {
  try {
    fs.appendFileSync(file, line, { mode: 0o600 });
    if (fs.statSync(file).size <= LIMITS.logFileBytes) return;
    fs.copyFileSync(file, `${file}.1`);
    fs.truncateSync(file);
  } catch {
    // A full disk must not fail a paid turn.
  }
}
