import { ourCommand } from './advice.js';

export type ErrorCode =
  // The caller's doing
  | 'bad_request'
  | 'bad_settings'
  | 'unknown_model'
  | 'not_found'
  | 'previous_response_not_found'
  | 'thread_unsupported'
  | 'too_large'
  | 'context_length_exceeded'
  | 'not_json'
  | 'forbidden'
  | 'unknown_caller'
  | 'too_many_turns'
  | 'budget_reached'
  | 'cancelled'
  // The account
  | 'cookies_missing'
  | 'cookies_unreadable'
  | 'session_expired'
  | 'not_signed_in'
  | 'other_account'
  | 'no_credit'
  | 'no_agent'
  // Hyperagent
  | 'bot_check'
  | 'api_changed'
  | 'unreachable'
  | 'rate_limited'
  | 'refused'
  | 'thread_gone'
  | 'thread_unconfirmed'
  | 'wrong_model'
  | 'model_retired'
  | 'awaiting_approval'
  | 'turn_failed'
  | 'stream_broke'
  | 'empty_turn'
  | 'reply_too_large'
  | 'no_local_call'
  | 'bad_json_output'
  | 'time_limit'
  // Hi
  | 'outcome_unknown'
  // This computer
  | 'shutting_down'
  | 'store_failed'
  | 'command_failed'
  | 'unexpected';

interface Details {
  /** Words that are not ours, such as Hyperagent's. They are shown to the user but never logged. */
  quote?: string;
  /** The call may have reached Hyperagent, so nobody may repeat it unasked. */
  billed?: boolean;
  /** How long the other side asked us to wait. */
  retryAfterMs?: number;
  /** The other side answered, with this status, so the network works. */
  httpStatus?: number;
}

/** The one error type: a code, the cause and the next step. */
export class BridgeError extends Error {
  readonly quote: string | undefined;
  readonly billed: boolean;
  readonly retryAfterMs: number;
  readonly httpStatus: number | undefined;

  constructor(
    readonly code: ErrorCode,
    readonly reason: string,
    readonly nextStep: string,
    { quote, billed = false, retryAfterMs = 0, httpStatus }: Details = {},
  ) {
    super(sentences(reason, quote, nextStep));
    this.quote = quote;
    this.billed = billed;
    this.retryAfterMs = retryAfterMs;
    this.httpStatus = httpStatus;
  }

  /** Wraps anything thrown. Another error's message can hold any text, so it counts as a quote. */
  static from(thrown: unknown): BridgeError {
    if (thrown instanceof BridgeError) return thrown;
    const { name, code, message } = Object(thrown) as Partial<NodeJS.ErrnoException>;
    return new BridgeError(
      'unexpected',
      `hyperagent-svc met an unexpected fault (${code ?? name}).`,
      `Run ${ourCommand('doctor')}, and report it if that finds nothing.`,
      { quote: message },
    );
  }

  withBilled(billed: boolean): BridgeError {
    return new BridgeError(this.code, this.reason, this.nextStep, { ...this, billed });
  }

  withReason(reason: string): BridgeError {
    return new BridgeError(this.code, reason, this.nextStep, this);
  }

  withNextStep(nextStep: string): BridgeError {
    return new BridgeError(this.code, this.reason, nextStep, this);
  }
}

export function clientGone(): BridgeError {
  return new BridgeError('cancelled', 'The client went away.', '');
}

export function shuttingDown(): BridgeError {
  return new BridgeError('shutting_down', 'The service is stopping.', 'Call again once it is back.');
}

export function sentences(reason: string, quote: string | undefined, nextStep: string): string {
  return [reason, quote && `“${quote}”`, nextStep].filter(Boolean).join(' ');
}

export function hasCode(thrown: unknown, ...codes: ErrorCode[]): thrown is BridgeError {
  return thrown instanceof BridgeError && codes.includes(thrown.code);
}

/** The system's short name for a fault, such as ENOENT. It never holds a path, a URL or a secret. */
export function systemCode(thrown: unknown): string {
  const { code, name, cause } = Object(thrown) as Partial<NodeJS.ErrnoException>;
  if (typeof code === 'string') return code;
  return cause ? systemCode(cause) : String(name);
}

/** Whether the call works, for where the cause of a failure does not matter. */
export function succeeds(call: Promise<unknown>): Promise<boolean> {
  return call.then(
    () => true,
    () => false,
  );
}

/** Returns `fallback` if the work throws. */
export function tryOr<T, Fallback>(fallback: Fallback, work: () => T): T | Fallback {
  try {
    return work();
  } catch {
    return fallback;
  }
}
