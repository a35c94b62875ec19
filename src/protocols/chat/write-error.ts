import { type BridgeError, type ErrorCode, sentences } from '../../base/errors.js';

const FAILED_DEPENDENCY = 424;

const STATUS: Partial<Record<ErrorCode, number>> = {
  bad_request: 400,
  context_length_exceeded: 400,
  unknown_caller: 401,
  cookies_missing: 401,
  cookies_unreadable: 401,
  session_expired: 401,
  not_signed_in: 401,
  no_credit: 402,
  forbidden: 403,
  bot_check: 403,
  unknown_model: 404,
  not_found: 404,
  too_large: 413,
  not_json: 415,
  no_local_call: 422,
  too_many_turns: 429,
  unexpected: 500,
  unreachable: 503,
  shutting_down: 503,
};

const TYPE: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  422: 'tool_call_error',
  424: 'hyperagent_error',
};

/** OpenCode sends a request again, whatever its status, if any of these is in the error's body. */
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
function defuse(text: string): string {
  return text.replace(/[A-Za-z\d](?=[A-Za-z\d])/g, '$&\u200C');
}

/** The one place where an error becomes HTTP. What may have been billed never gets a form that clients retry. */
export function wireError(error: BridgeError): { status: number; body: object } {
  const usual = STATUS[error.code] ?? FAILED_DEPENDENCY;
  const invitesRetry = usual === 429 || usual >= 500;
  const status = invitesRetry && error.billed ? FAILED_DEPENDENCY : usual;
  const ours = (text: string): string => text.replace(RETRY_WORDS, defuse);
  const message = sentences(ours(error.reason), error.quote && defuse(error.quote), ours(error.nextStep));
  const type = TYPE[status] ?? (invitesRetry ? 'api_error' : 'invalid_request_error');
  const code = error.code === 'unknown_model' ? 'model_not_found' : error.code;
  return { status, body: { error: { message, type, param: null, code } } };
}
