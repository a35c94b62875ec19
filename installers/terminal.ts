import { BridgeError } from '../src/base/errors.js';
import { LIMITS } from '../src/base/limits.js';
import { readUpTo } from '../src/base/streams.js';

/** A paste arrives in a burst, so a pause after a line's end means that it is over. */
const PASTE_PAUSE_MS = 400;
const CTRL_C = '\x03';
const CTRL_D = '\x04';
const ESCAPE = '\x1b';

export type Say = (line: string) => void;

export function say(line: string): void {
  process.stdout.write(`${line}\n`);
}

/** For what a script that reads stdout should not get. */
export function remark(line: string): void {
  process.stderr.write(`${line}\n`);
}

/** Only the text goes to stdout, so that it can be piped into a file. */
export function saySnippet({ where, text }: { where: string; text: string }): void {
  if (process.stderr.isTTY) remark(`${where}\n`);
  say(text.trimEnd());
}

export function sayJson(value: unknown): void {
  say(printable(JSON.stringify(value, null, 2)));
}

/** Writes whatever could control a terminal, or reorder its text, as an escape. That is valid in a JSON string too. */
export function printable(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function sayTable(rows: string[][]): void {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  for (const row of rows)
    say(
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    );
}

export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY);
}

export function cancelled(): BridgeError {
  return new BridgeError('cancelled', 'Cancelled.', '');
}

/** A secret from a pipe, or from a paste that is not echoed. Reading stops just past the size of a cookie file. */
export async function readSecret(prompt: string): Promise<Buffer> {
  return process.stdin.isTTY ? Buffer.from(await readPaste(prompt)) : readUpTo(process.stdin, LIMITS.cookieFileBytes);
}

/** In raw mode the terminal leaves Backspace to us. */
function withErasures(typed: string): string {
  const kept: string[] = [];
  for (const char of typed) {
    if (char === '\x7f' || char === '\b') kept.pop();
    else kept.push(char);
  }
  return kept.join('');
}

/** Raw mode keeps TABs and line breaks, and has no limit on a line's length. */
function readPaste(prompt: string): Promise<string> {
  const { stdin, stderr } = process;
  const pasteStart = `${ESCAPE}[200~`;
  const pasteEnd = `${ESCAPE}[201~`;
  stdin.setRawMode(true).setEncoding('utf8').resume();
  stderr.write(`${ESCAPE}[?2004h${prompt}`);
  return new Promise((resolve, reject) => {
    let typed = '';
    let timer: NodeJS.Timeout | undefined;
    const finish = (): void => {
      stdin.off('data', take).setRawMode(false).pause();
      stderr.write(`${ESCAPE}[?2004l\n`);
      const text = typed.replaceAll(pasteStart, '').replaceAll(pasteEnd, '').replaceAll(CTRL_D, '');
      if (typed.includes(CTRL_C)) reject(cancelled());
      else resolve(withErasures(text).replace(/\r\n?/g, '\n'));
    };
    const take = (piece: string): void => {
      typed += piece;
      clearTimeout(timer);
      const isMidPaste = typed.lastIndexOf(pasteStart) > typed.lastIndexOf(pasteEnd);
      if (piece.includes(CTRL_C) || piece.includes(CTRL_D)) finish();
      else if (!isMidPaste && /[\r\n]$/.test(piece)) timer = setTimeout(finish, PASTE_PAUSE_MS);
    };
    stdin.on('data', take);
  });
}
