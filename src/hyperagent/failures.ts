import { ourCommand, shellQuoted } from '../base/advice.js';
import { BridgeError, hasCode, systemCode } from '../base/errors.js';
import { isObject, parseJson } from '../base/json.js';
import { LIMITS, MIB } from '../base/limits.js';
import { MODEL_ID, type Model } from '../base/models.js';
import { neverConnected } from '../base/network.js';
import { backoffMs, retry } from '../base/retry.js';
import { safeQuote } from '../base/secrets.js';
import { SECOND } from '../base/time.js';

export interface FailedReply {
  status: number;
  contentType: string;
  text: string;
  location?: string;
  retryAfterMs?: number;
}

export const NOT_RESENT = 'The message may have been billed, so it was not sent again. Send it again if you want to.';

/** The only answers to a billed call which show that its message was not taken. */
export function showsNotAccepted(reply: FailedReply): boolean {
  return [401, 402, 403, 404, 429].includes(reply.status) || leadsToLogin(reply);
}

function leadsToLogin({ status, location = '' }: FailedReply): boolean {
  return (
    status >= 300 &&
    status < 400 &&
    /\b(?:log-?[io]n|sign[-_]?in|auth(?:orize)?)\b/i.test(location.replace(/\?.*/s, ''))
  );
}

/** A fault that may pass by itself. */
export function isTransient(thrown: unknown): boolean {
  return hasCode(thrown, 'unreachable', 'rate_limited');
}

export function apiChanged(what: string, quote?: string): BridgeError {
  return new BridgeError(
    'api_changed',
    `Hyperagent's reply no longer fits the API that hyperagent-svc knows: ${what}.`,
    `Upgrade hyperagent-svc, or report the output of ${ourCommand('doctor --live')}.`,
    { quote },
  );
}

/** Our own errors pass. Anything else is a fault of the connection, and is `billed` if the call may have arrived. */
export function asConnectionError(thrown: unknown): BridgeError {
  if (thrown instanceof BridgeError) return thrown;
  return new BridgeError(
    'unreachable',
    `The connection to Hyperagent failed (${systemCode(thrown)}).`,
    'Check the network and HTTPS_PROXY.',
    { billed: !neverConnected(thrown) },
  );
}

/** How Hyperagent reports an over-long prompt is not known. These are the wordings of the models' own providers. */
const OVERFLOW =
  /\b(?:prompt|input|context|conversation|messages?|request|history) (?:is |are |was )?too (?:long|large|big)|context[_ ](?:length|window|limit)[_ ](?:is |was )?(?:exceeded|full|reached)|maximum (?:context|prompt) length|exceed.{0,40}context (?:window|limit|length|size)|input (?:token count|length).{0,40}exceed/i;
/** A turn that fails with its context this full is taken to have failed for that. */
const FULL_CONTEXT = 0.9;

export function contextOverflow(quote: string | undefined): BridgeError | undefined {
  const reason = 'Hyperagent says that the conversation exceeds the context window.';
  if (!OVERFLOW.test(quote ?? '')) return undefined;
  return new BridgeError('context_length_exceeded', reason, 'Compact or shorten it.', { quote });
}

/** Names a failure as an overflow if the context of `tokens` was all but full, whatever Hyperagent's words. */
export function judgedBySize(error: BridgeError, tokens: number, model: Model): BridgeError {
  if (!hasCode(error, 'turn_failed', 'refused') || tokens < FULL_CONTEXT * model.contextTokens) return error;
  const reason = `The turn failed with about ${tokens} of ${model.contextTokens} tokens in use, so the conversation most likely exceeds the context window.`;
  return new BridgeError('context_length_exceeded', reason, 'Compact or shorten it.', error);
}

/** Our credentials don't get us in, or not to this thread. The user can mend that. */
export function isLockedOut(thrown: unknown): thrown is BridgeError {
  const ofCookies = ['cookies_missing', 'cookies_unreadable', 'session_expired', 'other_account'] as const;
  return hasCode(thrown, ...ofCookies, 'not_signed_in', 'bot_check');
}

function noCredit(quote: string | undefined): BridgeError {
  const reason = 'The Hyperagent account has no credit, or its payment failed.';
  return new BridgeError('no_credit', reason, 'Check its billing at hyperagent.com.', { quote });
}

/** The failure that an error's `text` names by its code, unless that word may be an echo of the message `sent`. */
export function namedFailure(text: string, quote: string | undefined, sent = ''): BridgeError | undefined {
  const names = (code: string): boolean => text.includes(code) && !sent.includes(code);
  if (names('payment_failed')) return noCredit(quote);
  return names('model_unknown') ? new BridgeError('model_retired', 'Hyperagent has no such model.', '') : undefined;
}

/** Adds the model, and the command that mends it, to a `model_retired` error. */
export function modelRetired({ alias, modelId }: Model, { billed }: BridgeError): BridgeError {
  return new BridgeError(
    'model_retired',
    `Hyperagent does not know the model ${modelId}, which may have been retired.`,
    `Point ${alias} at another with ${ourCommand(`models add ${alias} --id MODEL_ID`)}; its --help names some ids.`,
    { billed },
  );
}

export function wrongModel({ alias }: Model, running: string): BridgeError {
  const id = MODEL_ID.test(running) ? shellQuoted(running) : 'MODEL_ID';
  return new BridgeError(
    'wrong_model',
    `The thread runs on another model than ${alias}, so its turn was interrupted. It runs on`,
    `Ask for that model or start a new thread. If ${alias} should be that model, run ${ourCommand(`models add ${alias} --id ${id}`)}.`,
    { quote: running },
  );
}

export function turnFailed(quote?: string): BridgeError {
  return new BridgeError('turn_failed', 'Hyperagent says that the turn failed.', NOT_RESENT, { quote });
}

export function threadGone(): BridgeError {
  return new BridgeError('thread_gone', 'Hyperagent has no such thread.', 'Check the id, or start a new thread.');
}

export function replyTooLarge(): BridgeError {
  const reason = `The reply grew past ${LIMITS.replyChars / MIB} Mi characters, and was stopped.`;
  return new BridgeError('reply_too_large', reason, 'Ask for less at a time.');
}

function botCheck(): BridgeError {
  return new BridgeError(
    'bot_check',
    'Hyperagent answered with a web page, most likely a bot check. This bridge does not pose as a browser.',
    `Run ${ourCommand('login')} to use the official route.`,
  );
}

/** The text of an error body or frame, wherever it is. */
export function errorWords(value: unknown): string {
  if (typeof value === 'string') return value;
  if (!isObject(value)) return '';
  const inner = isObject(value.error) ? value.error.message : value.error;
  return [value.content, value.message, inner].find((text) => text && typeof text === 'string')?.toString() ?? '';
}

function isWebPage({ contentType, text }: FailedReply): boolean {
  return contentType.includes('html') || /^\s*<(?:!doctype|html)/i.test(text);
}

/** What a failed reply means on either route. `signedOut` words the route's own 401. */
export function explainFailure(reply: FailedReply, signedOut: () => BridgeError, sent?: string): BridgeError {
  const { status, text } = reply;
  if (isWebPage(reply) && (status === 403 || status === 429 || status === 200)) return botCheck();
  const quote = isWebPage(reply) ? undefined : safeQuote(errorWords(parseJson(text)) || text, sent);
  const named = status === 402 ? noCredit(quote) : namedFailure(text, quote, sent);
  if (named) return named;
  if (status === 401 || status === 403 || leadsToLogin(reply)) return signedOut();
  if (status < 300) return apiChanged('its body is not what was expected');
  if (status < 400) return apiChanged(`it redirects (HTTP ${status}), and no redirect is followed`);
  if (status === 404 || status === 405 || status === 410) return apiChanged(`a call is gone (HTTP ${status})`, quote);
  if (status === 408 || status === 429 || status >= 500) {
    const code = status === 429 ? 'rate_limited' : 'unreachable';
    const details = { quote, retryAfterMs: reply.retryAfterMs, httpStatus: status, billed: status !== 429 };
    return new BridgeError(code, `Hyperagent answered HTTP ${status}.`, 'Wait a little, then resend.', details);
  }
  const nextStep = `If it happens again, run ${ourCommand('doctor --live')}.`;
  return (
    contextOverflow(quote) ??
    new BridgeError('refused', `Hyperagent refused a call (HTTP ${status}).`, nextStep, { quote })
  );
}

/** Marks a failure that came after a message had left. */
export function afterSending(thrown: unknown): BridgeError {
  const error = BridgeError.from(thrown);
  if (!isTransient(error)) return error.withBilled(true);
  return new BridgeError('stream_broke', error.reason, NOT_RESENT, { ...error, billed: true });
}

function threadUnconfirmed({ reason, quote }: BridgeError): BridgeError {
  return new BridgeError(
    'thread_unconfirmed',
    `No thread could be started. ${reason}`,
    'Nothing was billed. Send it again.',
    { quote },
  );
}

const RETRIES = 3;
const LONGEST_WAIT_MS = 10 * SECOND;

/** Retries a free call, whose errors are never `billed`. One that makes a thread is retried only if it had no effect. */
export async function withRetries<T>(call: () => Promise<T>, signal?: AbortSignal, makesThread = false): Promise<T> {
  const mayHaveMadeThread = (error: BridgeError): boolean => makesThread && isTransient(error) && error.billed;
  const delayMs = (error: BridgeError, attempt: number): number | undefined => {
    const wait = Math.max(error.retryAfterMs, backoffMs(attempt, 400, LONGEST_WAIT_MS) * (0.75 + Math.random() / 2));
    const mayRetry = isTransient(error) && !mayHaveMadeThread(error) && attempt < RETRIES;
    return mayRetry && wait <= LONGEST_WAIT_MS ? wait : undefined;
  };
  return retry(call, { delayMs, signal }).catch((thrown) => {
    const error = BridgeError.from(thrown);
    throw mayHaveMadeThread(error) ? threadUnconfirmed(error) : error.withBilled(false);
  });
}
