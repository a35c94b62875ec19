import { systemCode } from '../base/errors.js';
import { parseJson } from '../base/json.js';
import { MIB } from '../base/limits.js';
import { type Network, neverConnected, readText } from '../base/network.js';
import { safeQuote } from '../base/secrets.js';
import { retryAfterMs, withDeadline } from '../base/time.js';

export interface Payload {
  headers: Record<string, string>;
  body: string;
  timeoutMs: number;
  /** Whether the body of a 2xx reply means success, where the status alone doesn't. */
  isSuccess?(reply: string): boolean;
  /** The receiver is not idempotent, so a post that it may have acted on must not be repeated. */
  isUnsafeToRetry?: boolean;
}

export interface PostFailure {
  /** It never holds the reply's text, which could echo the secret. */
  cause: string;
  /** OpenClaw's own reason, with any echo of a secret or of the event masked. */
  quote?: string;
  status?: number;
  retryAfterMs: number;
  mayRetry: boolean;
  /** OpenClaw has no default agent. */
  needsAgentId?: boolean;
}

/** Posts once. Returns undefined if the receiver took it. */
export async function post(
  network: Network,
  url: string,
  payload: Payload,
  parent?: AbortSignal,
): Promise<PostFailure | undefined> {
  const { headers, body, isSuccess, isUnsafeToRetry } = payload;
  try {
    return await withDeadline(payload.timeoutMs, parent, async (signal) => {
      const request = { method: 'POST', headers: { 'content-type': 'application/json', ...headers }, body, signal };
      const reply = await network.request(new URL(url), request);
      const status = reply.statusCode;
      if (!isSuccess) reply.body.on('error', () => {}).destroy();
      const text = isSuccess && (await readText(reply, MIB));
      if (status < 300 && (text === undefined || isSuccess?.(text))) return undefined;
      const wasRejected = status >= 300 && status < 500 && status !== 408;
      const needsAgentId = status >= 400 && /agent_?id|default agent/i.test(text ?? '');
      return {
        cause: `HTTP ${status}${needsAgentId ? ', which asks for the id of an agent' : explainStatus(status)}`,
        quote: safeQuote(String(Object(parseJson(text ?? '')).error ?? ''), body),
        needsAgentId,
        status,
        retryAfterMs: retryAfterMs(reply.headers['retry-after']),
        mayRetry: !isUnsafeToRetry || wasRejected,
      };
    });
  } catch (error) {
    return {
      cause: `no answer (${systemCode(error)})`,
      retryAfterMs: 0,
      mayRetry: !isUnsafeToRetry || neverConnected(error),
    };
  }
}

export function describeFailure({ cause, quote }: PostFailure): string {
  return quote ? `${cause}, “${quote}”` : cause;
}

function explainStatus(status: number): string {
  if (status < 300) return ' that does not confirm the event';
  return status < 400 ? ', a redirect, which is not followed' : '';
}

/** These statuses reject one event, and say nothing of whether the endpoint works. */
export function isPayloadError(status: number): boolean {
  return [400, 413, 422].includes(status);
}
