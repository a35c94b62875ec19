import fs from 'node:fs';
import { type Logger, pino } from 'pino';
import { BridgeError } from './errors.js';
import { LIMITS } from './limits.js';

export type Log = Logger;

const JOURNAL_PRIORITY: Record<string, number> = { debug: 7, info: 6, warn: 4, error: 3 };

/** One readable line for each entry, on stderr or in a file of bounded size. */
export function createLog(level: 'debug' | 'info' | 'warn' | 'silent', file?: string): Log {
  const toJournal = !file && isJournal();
  const write = (json: string): void => {
    const { level, msg, ...fields } = JSON.parse(json);
    const details = Object.entries(fields).map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
    const prefix = toJournal ? `<${JOURNAL_PRIORITY[level]}>` : `${new Date().toISOString()} ${level.padEnd(5)} `;
    const line = `${prefix}${String(msg).replace(/\p{Cc}/gu, ' ')}${details.join('')}\n`;
    if (file) appendBounded(file, line);
    else process.stderr.write(line);
  };
  return pino({ level, base: null, timestamp: false, formatters: { level: (name) => ({ level: name }) } }, { write });
}

/** Leaves out the error's quote, which may echo a prompt. */
export function logFailure(log: Log, what: string, thrown: unknown): void {
  const { code, reason, nextStep } = BridgeError.from(thrown);
  const place = code === 'unexpected' && thrown instanceof Error ? firstFrame(thrown) : undefined;
  log.warn({ code, place }, `${what}: ${reason} ${nextStep}`);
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
