import { parseJson } from '../../base/json.js';
import { type CookieRow, readPairs } from './rows.js';

// DevTools can copy a request as a cURL command, for bash or cmd, or as a call of fetch.

const REQUEST_START =
  /^[ \t]*(?:[$>%] |`)?(?:curl(?:\.exe)?[ \t]+[-'"^$h]|(?:(?:const|let|var) \w+ = )?(?:await )?fetch\(["'])/gm;
const URL_WORD = /^https?:\/\//i;
const BASH_PIECE = /\$'((?:[^'\\]|\\.)*)'|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\\r?\n|\\(.)|(\s)\s*|([^\s'"\\$]+|.)/gs;
const CMD_PIECE = /"((?:[^"\\]|\\.|"")*)"|(\s)\s*|([^\s"]+|.)/gs;
/** Flags whose value is not the request's URL, though it may look like one. */
const TAKES_VALUE = /^(?:-[HbeAdxuX]|--(?:header|cookie|referer|user-agent|proxy|request|data[\w-]*))$/;

/** The cookies of each copied request, for the host in its URL. Undefined if the text has no such request. */
export function readCopiedRequests(text: string): CookieRow[] | undefined {
  const starts = [...text.matchAll(REQUEST_START)].slice(0, 1000).map(({ index }) => index);
  if (!starts.length) return undefined;
  let row = 1;
  let counted = 0;
  return starts.flatMap((start, at) => {
    row += text.slice(counted, start).split('\n').length - 1;
    counted = start;
    const request = text.slice(start, starts[at + 1]).replace(/^[ \t]*`([^`]*)`/, '$1');
    const { url, cookies } = /^[^(\n]*fetch\(/.test(request) ? readFetch(request) : readCurl(request);
    const host = URL.parse(url)?.hostname ?? 'no host';
    return cookies.flatMap((pairs) => readPairs(pairs, row, host));
  });
}

interface Request {
  url: string;
  cookies: string[];
}

function readFetch(call: string): Request {
  const [, json, single] = /["']?\bcookie["']?\s*:\s*(?:("(?:[^"\\\n]|\\.)*")|'([^'\n]*)')/i.exec(call) ?? [];
  const cookie = json ? parseJson(json) : single;
  return { url: /fetch\(["']([^"']*)/.exec(call)?.[1] ?? '', cookies: typeof cookie === 'string' ? [cookie] : [] };
}

function readCurl(command: string): Request {
  const words = /\^"|\^\r?\n|^\s*curl\.exe/.test(command) ? cmdWords(command) : bashWords(command);
  const cookies = words.flatMap((word, at) => {
    const flag = words[at - 1] ?? '';
    if (flag === '-b' || flag === '--cookie') return word;
    const header = flag === '-H' || flag === '--header' ? `-H${word}` : word;
    return /^(?:(?:-H|--header=)cookie:|-b|--cookie=)\s*(.+=.*)/is.exec(header)?.[1] ?? [];
  });
  return {
    url: words.find((word, at) => URL_WORD.test(word) && !TAKES_VALUE.test(words[at - 1] ?? '')) ?? '',
    cookies,
  };
}

/** Puts a command's pieces together as words. `read` gives a piece's text, or undefined for a gap between words. */
function wordsOf(command: string, piece: RegExp, read: (match: RegExpExecArray) => string | undefined): string[] {
  const words = [''];
  for (const match of command.matchAll(piece)) {
    const text = read(match);
    if (text !== undefined) words[words.length - 1] += text;
    else if (words.at(-1)) words.push('');
  }
  return words;
}

function bashWords(command: string): string[] {
  return wordsOf(command, BASH_PIECE, ([, ansi, single, double, escaped, gap, plain]) => {
    if (gap) return undefined;
    return (
      ansi?.replace(/\\(?:u(\w{4})|x(\w\w)|([0-7]{3})|(.))/gs, ansiEscape) ??
      double?.replace(/\\([$`"\\])/g, '$1') ??
      single ??
      escaped ??
      plain ??
      ''
    );
  });
}

function ansiEscape(_whole: string, wide?: string, hex?: string, octal?: string, char = ''): string {
  const code = octal ? Number.parseInt(octal, 8) : Number.parseInt(wide ?? hex ?? '', 16);
  return Number.isNaN(code) ? ({ n: '\n', r: '\r', t: '\t' }[char] ?? char) : String.fromCharCode(code);
}

/** cmd takes out each caret, and then curl reads the quotes. An older form writes a percent sign as `"%"`. */
function cmdWords(command: string): string[] {
  const uncareted = command.replace(/\^\r?\n/g, ' ').replace(/\^(.)/g, '$1');
  return wordsOf(uncareted, CMD_PIECE, ([, quoted, gap, plain]) =>
    gap ? undefined : (quoted?.replace(/\\([\\"])|"(")/g, '$1$2') ?? plain),
  );
}
