import { type BridgeError, type ErrorCode, hasCode, sentences } from '../base/errors.js';
import { retriesOnWords } from '../clients/caller.js';
import type { Caller } from '../clients/habits.js';
import { defuse, defuseRetryWords } from '../clients/retry-words.js';

/** The one status that no SDK or framework retries. LangChain JS retries 422 and 424. */
const FINAL = 400;

const STATUS: Partial<Record<ErrorCode, number>> = {
  unknown_caller: 401,
  cookies_missing: 401,
  cookies_unreadable: 401,
  session_expired: 401,
  not_signed_in: 401,
  no_credit: 402,
  budget_reached: 402,
  forbidden: 403,
  bot_check: 403,
  unknown_model: 404,
  not_found: 404,
  too_large: 413,
  not_json: 415,
  too_many_turns: 429,
  rate_limited: 429,
  unexpected: 500,
  unreachable: 503,
  thread_unconfirmed: 503,
  store_failed: 503,
  other_account: 503,
  shutting_down: 503,
};

export function invitesRetry(status: number): boolean {
  return status === 429 || status >= 500;
}

/** The status before a protocol's own rules. What may have been billed never gets one that invites a retry. */
export function statusOf({ code, billed }: BridgeError): number {
  const usual = STATUS[code] ?? FINAL;
  return billed && invitesRetry(usual) ? FINAL : usual;
}

export function messageFor(error: BridgeError, caller: Caller): string {
  if (!retriesOnWords(caller)) return error.message;
  return sentences(
    defuseRetryWords(error.reason),
    error.quote && defuse(error.quote),
    defuseRetryWords(error.nextStep),
  );
}

const CALLERS_FAULTS: ErrorCode[] = [
  'bad_request',
  'context_length_exceeded',
  'previous_response_not_found',
  'thread_unsupported',
];

/** A 400 that says nothing against the request itself. */
export function isOurFailure(error: BridgeError): boolean {
  return statusOf(error) === FINAL && !CALLERS_FAULTS.includes(error.code);
}

const OPENAI_TYPE: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
};

function openAiType(error: BridgeError): string {
  const status = statusOf(error);
  if (hasCode(error, 'no_local_call', 'bad_json_output')) return 'tool_call_error';
  if (isOurFailure(error)) return 'hyperagent_error';
  return OPENAI_TYPE[status] ?? (invitesRetry(status) ? 'api_error' : 'invalid_request_error');
}

/** The error object of Chat Completions and Responses. */
export function openAiError(
  error: BridgeError,
  caller: Caller,
): { message: string; type: string; param: string | null; code: string } {
  return {
    message: messageFor(error, caller),
    type: openAiType(error),
    param: error.code === 'previous_response_not_found' ? 'previous_response_id' : null,
    code: error.code === 'unknown_model' ? 'model_not_found' : error.code,
  };
}
