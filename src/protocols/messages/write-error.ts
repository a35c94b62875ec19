import type { BridgeError } from '../../base/errors.js';
import type { Caller } from '../../clients/habits.js';
import { invitesRetry, isOurFailure, messageFor, statusOf } from '../errors.js';
import type { Refusal } from '../protocol.js';

const TYPE: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
};

export function errorBody(
  error: BridgeError,
  caller: Caller,
  type = 'invalid_request_error',
): { type: 'error'; error: object } {
  // Claude Code compacts on these words.
  const cue = error.code === 'context_length_exceeded' ? 'prompt is too long: ' : '';
  // On these details the SDK's tool runner goes on with whole histories.
  const details =
    error.code === 'thread_unsupported'
      ? { error_code: 'thread_unsupported_request', unsupported: ['thread'] }
      : undefined;
  return { type: 'error', error: { type, message: cue + messageFor(error, caller), code: error.code, details } };
}

export function refuse(error: BridgeError, caller: Caller): Refusal {
  const usual = statusOf(error);
  // After a 401 or 403 Claude Code says "Please run /login", which is Anthropic's login and can't mend Hyperagent's.
  const isLogin = (usual === 401 || usual === 403) && error.code !== 'unknown_caller';
  const isFinal = isLogin || isOurFailure(error) || (error.billed && usual !== 402);
  const status = (isFinal && caller.client?.finalStatus) || usual;
  return {
    status,
    body: errorBody(error, caller, invitesRetry(status) ? (TYPE[status] ?? 'api_error') : TYPE[status]),
  };
}
