import { unescape as percentDecode } from 'node:querystring';

const MOST_SECRETS = 2000;
const QUOTE_CHARS = 600;
const ECHO_CHARS = 32;
const SECRET_ECHO_CHARS = 12;

/** Every credential that this process has handled lately, in the spellings in which a server might echo it. */
const secrets = new Set<string>();

export function rememberSecret(secret: string): void {
  const wellFormed = Buffer.from(secret).toString();
  const spellings = [
    secret,
    percentDecode(secret),
    encodeURIComponent(wellFormed),
    JSON.stringify(secret).slice(1, -1),
  ];
  for (const spelling of spellings.filter(Boolean)) {
    secrets.delete(spelling);
    secrets.add(spelling);
  }
  for (const oldest of secrets) {
    if (secrets.size <= MOST_SECRETS) break;
    secrets.delete(oldest);
  }
}

export function redact(text: string): string {
  const longestFirst = [...secrets].sort((a, b) => b.length - a.length);
  return longestFirst.reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text);
}

/** A server's words, fit to show: one short line with no piece of a credential or of the message `sent`. */
export function safeQuote(text: string, sent = ''): string | undefined {
  // A credential that the first cut halves is caught as an echo.
  const start = redact(text.slice(0, 20 * QUOTE_CHARS)).slice(0, QUOTE_CHARS);
  let words = withoutEcho(start, [...secrets].join('\0'), SECRET_ECHO_CHARS, '[hidden]');
  if (sent.length >= ECHO_CHARS / 2) {
    const spellings = `${sent}\0${JSON.stringify(sent)}`;
    words = withoutEcho(words, spellings, Math.min(ECHO_CHARS, sent.length), '[your message]');
  }
  return words.replace(/[\s\p{Cc}]+/gu, ' ').trim() || undefined;
}

/** Masks every stretch of at least `width` characters that also stands in `source`. */
function withoutEcho(text: string, source: string, width: number, mask: string): string {
  const echoed = sharedStretches(text, source, width);
  let result = '';
  let hiddenUntil = -1;
  for (let at = 0; at < text.length; at++) {
    if (echoed.has(text.slice(at, at + width))) {
      if (at > hiddenUntil) result += mask;
      hiddenUntil = at + width;
    }
    if (at >= hiddenUntil) result += text[at];
  }
  return result;
}

/** One pass over the source, which may be megabytes long. */
function sharedStretches(text: string, source: string, width: number): Set<string> {
  const wanted = new Map<number, string[]>();
  forEachStretch(text, width, (hash, at) =>
    wanted.set(hash, [...(wanted.get(hash) ?? []), text.slice(at, at + width)]),
  );
  const shared = new Set<string>();
  forEachStretch(source, width, (hash, at) => {
    const found = wanted.get(hash)?.find((stretch) => source.startsWith(stretch, at));
    if (found === undefined) return;
    shared.add(found);
    wanted.set(hash, wanted.get(hash)?.filter((stretch) => stretch !== found) ?? []);
  });
  return shared;
}

/** Gives a rolling hash of each stretch, cut to 30 bits so that V8 keeps it a small integer. */
function forEachStretch(text: string, width: number, visit: (hash: number, at: number) => void): void {
  const BASE = 1_000_003;
  let [hash, weightOfOldest] = [0, 1];
  for (let at = 0; at < text.length; at++) {
    hash = (Math.imul(hash, BASE) + text.charCodeAt(at)) | 0;
    if (at < width) weightOfOldest = Math.imul(weightOfOldest, BASE);
    else hash = (hash - Math.imul(text.charCodeAt(at - width), weightOfOldest)) | 0;
    if (at >= width - 1) visit(hash >>> 2, at - width + 1);
  }
}
