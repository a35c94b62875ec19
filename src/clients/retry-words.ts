/** OpenCode 1 sends a request again, whatever its status, if any of these is in the error's body. */
const RETRY_WORDS = new RegExp(
  [
    '429|50[0234]|524',
    'rate.(?:limit|increased)|too many requests|overloaded|unavailable|exhausted|at capacity',
    '(?:internal|server|returned|network|connection).error|terminated|fetch failed|failed to fetch',
    'upstream connect|connection (?:refused|lost|was closed)|socket hang up|reset before',
    'getaddrinfo|enotfound|eai_again|econnrefused|econnreset|etimedout|time.?out|timed out|try again|try your request',
  ].join('|'),
  'gi',
);

/** A zero-width non-joiner between letters and digits: it reads the same, and matches no pattern. */
export function defuse(text: string): string {
  return text.replace(/[A-Za-z\d](?=[A-Za-z\d])/g, '$&\u200C');
}

export function defuseRetryWords(text: string): string {
  return text.replace(RETRY_WORDS, defuse);
}
