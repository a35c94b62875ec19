import { ourCommand } from '../base/advice.js';
import { BridgeError, hasCode } from '../base/errors.js';
import { isObject, parseJson } from '../base/json.js';
import { LIMITS, MIB } from '../base/limits.js';
import { apiChanged } from '../base/network.js';
import { safeQuote } from '../base/secrets.js';
import { SECOND, sleep } from '../base/time.js';

export interface FailedReply {
  status: number;
  contentType: string;
  text: string;
}

export const LOOK_FIRST = 'The message may have been billed, so it was not sent again. Send it again if you want to.';

/** The only answers to a billed call which show that its message was not taken. */
export function showsNotTaken(status: number): boolean {
  return status >= 401 && status <= 404;
}

export function isCredentialFailure(thrown: unknown): thrown is BridgeError {
  return hasCode(thrown, 'cookies_missing', 'cookies_unreadable', 'session_expired', 'not_signed_in', 'bot_check');
}

export function noCredit(quote: string | undefined): BridgeError {
  const reason = 'The Hyperagent account has no credit, or its payment failed.';
  return new BridgeError('no_credit', reason, 'Check its billing at hyperagent.com.', { quote });
}

/** Not if the words may be an echo of our own message. */
export function saysPaymentFailed(text: string, sent = ''): boolean {
  return text.includes('payment_failed') && !sent.includes('payment_failed');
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
  if (status === 402 || saysPaymentFailed(text, sent)) return noCredit(quote);
  if (status === 401 || status === 403) return signedOut();
  if (status < 300) return apiChanged('its body is not what was expected');
  if (status < 400) return apiChanged(`it redirects (HTTP ${status}), and no redirect is followed`);
  if (status === 404 || status === 405 || status === 410) return apiChanged(`a call is gone (HTTP ${status})`, quote);
  if (status === 408 || status === 429 || status >= 500) {
    return new BridgeError('unreachable', `Hyperagent answered HTTP ${status}.`, 'Wait a little, then resend.', {
      quote,
    });
  }
  const nextStep = `If it happens again, run ${ourCommand('doctor --live')}.`;
  return new BridgeError('refused', `Hyperagent refused a call (HTTP ${status}).`, nextStep, { quote });
}

/** Marks a failure that came after a message had left. */
export function afterSending(thrown: unknown): BridgeError {
  const error = BridgeError.from(thrown);
  if (error.code !== 'unreachable') return error.withBilled(true);
  return new BridgeError('stream_broke', error.reason, LOOK_FIRST, { quote: error.quote, billed: true });
}

const BACKOFF_MS = [250, 750, 2000];
const LONGEST_WAIT_MS = 10 * SECOND;

/** Only for calls that are free and safe to repeat. `askedWait` gives the server's latest Retry-After. */
export async function withRetries<T>(
  call: () => Promise<T>,
  signal?: AbortSignal,
  askedWait: () => number = () => 0,
): Promise<T> {
  for (const wait of BACKOFF_MS) {
    try {
      return await call();
    } catch (error) {
      if (!hasCode(error, 'unreachable') || askedWait() > LONGEST_WAIT_MS) throw error;
      await sleep(Math.max(askedWait(), wait * (0.75 + Math.random() / 2)), signal);
    }
  }
  return call();
}
