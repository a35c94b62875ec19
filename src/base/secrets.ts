import { unescape as percentDecode } from 'node:querystring';

const MOST_SECRETS = 2000;
const QUOTE_CHARS = 600;
const ECHO_CHARS = 32;
const SECRET_ECHO_CHARS = 12;

/** Every credential that this process has handled lately, in the spellings in which a server might echo it. */
const secrets = new Set<string>();

export function rememberSecret(secret: string): void {
  const wellFormed = secret.toWellFormed();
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
  return (
    words
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim()
      .toWellFormed() || undefined
  );
}

/** Masks every stretch of at least `width` characters that also stands in `source`. */
function withoutEcho(text: string, source: string, width: number, mask: string): string {
  const candidates = possibleEchoes(text, source, width);
  let result = '';
  let hiddenUntil = -1;
  for (let at = 0; at < text.length; at++) {
    if (at + width <= text.length && candidates.includes(text.slice(at, at + width))) {
      if (at > hiddenUntil) result += mask;
      hiddenUntil = at + width;
    }
    if (at >= hiddenUntil) result += text[at];
  }
  return result;
}

/**
 * Shrinks a source of megabytes to the parts that `text` may echo. An echo covers a whole half-width block of the
 * source, so only those blocks are looked up.
 */
function possibleEchoes(text: string, source: string, width: number): string {
  const half = Math.floor(width / 2);
  const pieces = new Set(Array.from({ length: text.length }, (_, at) => text.slice(at, at + half)));
  const parts = new Set<string>();
  for (let at = 0; at < source.length; at += half)
    if (pieces.has(source.slice(at, at + half))) parts.add(source.slice(Math.max(0, at - width), at + 2 * width));
  return [...parts].join('\0');
}
