import { markFiles } from '../mark-files.js';
import type { Reply } from './reply.js';

const CAPTION_CHARS = 80;

/** What a program prints, as opposed to code or a command for the user to run. */
const MADE_UP_OUTPUT =
  /^\s*(?:[✓✔]|PASS |ok\s+\S+\s+\d|Tests?:? +\d|=+ \d+ passed|\d+ (?:passed|passing|files? changed)|added \d+ packages|Successfully |On branch |BUILD SUCCESS|Finished .+ in \d|total \d+$|\[\S+ [\da-f]{7}\] )|^\$ .+\n(?![$#\n]|```)/m;
const INTRODUCES_EXAMPLE =
  /\b(?:should|will|would|like|example|e\.g)\b|'ll|пример|должн|увидите|будет|例如|类似|应该|会/;
/** Nothing but names, as from `ls`. */
const LISTING = /^(?=[\s\S]*FILE)(?:\S+\n){2,}\S+$/;
const TICKED = /^[\s>*-]*(?:[✅✔✓☑]|\[x\])|[✅✔✓☑]\uFE0F?\s*$/imu;

/** The output of a test run or the like, or a list of ticked tasks. */
export function showsWorkDone({ prose, code, text }: Reply): boolean {
  const showsOutput = (MADE_UP_OUTPUT.test(code) || MADE_UP_OUTPUT.test(prose)) && !INTRODUCES_EXAMPLE.test(text);
  return showsOutput || (TICKED.test(prose) && !/[❌✗✘]/u.test(prose));
}

/** A listing or a table from a terminal, with at most a caption. */
export function isBareOutput({ whole, prose, code, text, languages }: Reply): boolean {
  if (LISTING.test(text.trim())) return true;
  const caption = prose.trim();
  const advises = languages.some(({ advice }) => advice.test(text.replace(/^(?:here's what|вот)/, '')));
  if (caption.length >= CAPTION_CHARS || advises || INTRODUCES_EXAMPLE.test(text)) return false;
  const isSourceCode =
    !/^(?:[^`]*\n)?```(?:text|console|output)?\n/.test(whole) || /[;{]$|=>|^\s*(?:def|import) /m.test(code);
  const hasColumns = /\S {2,}\S/.test(code);
  return !isSourceCode && (LISTING.test(markFiles(code).trim()) || hasColumns || (!caption && code.includes(' ')));
}
