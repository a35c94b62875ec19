import type { BridgeError } from '../../base/errors.js';
import { claudeCode } from '../../clients/claude-code.js';
import type { Caller } from '../../clients/habits.js';
import { FAILED_DEPENDENCY, invitesRetry, messageFor, statusOf } from '../errors.js';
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
  return { type: 'error', error: { type, message: cue + messageFor(error, caller), code: error.code } };
}

/** Claude Code sends a request again after a 400, 401, 404 or 422, so what was billed gets a 402 or a 424. */
export function refuse(error: BridgeError, caller: Caller): Refusal {
  const usual = statusOf(error);
  // After a 401 or 403 it says "Please run /login", which is Anthropic's login and can't mend Hyperagent's.
  const misleads = caller.client === claudeCode && (usual === 401 || usual === 403) && error.code !== 'unknown_caller';
  const status = misleads || (error.billed && usual !== 402) ? FAILED_DEPENDENCY : usual;
  return {
    status,
    body: errorBody(error, caller, invitesRetry(status) ? (TYPE[status] ?? 'api_error') : TYPE[status]),
  };
}
