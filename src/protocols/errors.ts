import { type BridgeError, type ErrorCode, sentences } from '../base/errors.js';
import { retriesOnWords } from '../clients/caller.js';
import type { Caller } from '../clients/habits.js';
import { defuse, defuseRetryWords } from '../clients/retry-words.js';

export const FAILED_DEPENDENCY = 424;

const STATUS: Partial<Record<ErrorCode, number>> = {
  bad_request: 400,
  context_length_exceeded: 400,
  previous_response_not_found: 400,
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
  no_local_call: 422,
  bad_json_output: 422,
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
  const usual = STATUS[code] ?? FAILED_DEPENDENCY;
  return billed && invitesRetry(usual) ? FAILED_DEPENDENCY : usual;
}

export function messageFor(error: BridgeError, caller: Caller): string {
  if (!retriesOnWords(caller)) return error.message;
  return sentences(
    defuseRetryWords(error.reason),
    error.quote && defuse(error.quote),
    defuseRetryWords(error.nextStep),
  );
}

const OPENAI_TYPE: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  422: 'tool_call_error',
  424: 'hyperagent_error',
};

/** The error object of Chat Completions and Responses. */
export function openAiError(
  error: BridgeError,
  caller: Caller,
): { message: string; type: string; param: string | null; code: string } {
  const status = statusOf(error);
  return {
    message: messageFor(error, caller),
    type: OPENAI_TYPE[status] ?? (invitesRetry(status) ? 'api_error' : 'invalid_request_error'),
    param: error.code === 'previous_response_not_found' ? 'previous_response_id' : null,
    code: error.code === 'unknown_model' ? 'model_not_found' : error.code,
  };
}
