import type { BridgeError, ErrorCode } from '../base/errors.js';
import type { ModelAtEffort } from '../base/models.js';
import type { TokenCounts } from '../conversation/conversation.js';

export type Route = 'session' | 'official';

export const AGENT_DECIDES_ON_SEARCH =
  "On the sign-in route the agent's own settings decide whether it can search the web.";

/** After one of these on the cookie route, new threads take the sign-in if there is one. */
export const CLOSES_SESSION_ROUTE: ErrorCode[] = [
  'cookies_missing',
  'cookies_unreadable',
  'session_expired',
  'bot_check',
  'api_changed',
];

/** Takes note of how a call ended. A `check` is a free call that only tries the credentials. */
export interface Outcomes {
  worked(call: 'turn' | 'check'): void;
  failed(call: 'turn' | 'check', error: unknown): void;
}

export interface RouteChooser {
  /** The route that a new thread would take. */
  route(): Route;
  beginCall(route: Route): Outcomes;
}

/** All that is needed to send to a thread again. Callers store it. */
export interface Thread {
  id: string;
  /** Unknown for a thread that was made in the browser, until its first turn here. */
  route?: Route;
  sessionId?: string;
  /** The user whose thread it is. With this set, no call about it is signed with another user's cookies. */
  account?: string;
  /** We made it and it has had no message, so it may still lack its model and effort. */
  isBlank?: boolean;
}

export interface Attachment {
  filename: string;
  mimeType: string;
  base64: string;
}

/**
 * The end of a thread just before our message, which tells that message from an earlier one with the same text: an id or
 * digest for each of its latest messages. In a private thread, the digest of our previous message will do if it differs.
 */
export type Watermark = string[] | { after: string };

/** All that is needed to find our message in its thread again. It holds no text. */
export interface Locator {
  /** Of the message, in each form in which it may have gone. */
  digests: string[];
  /** Null if no stored answer could be told from somebody else's. */
  watermark: Watermark | null;
  /** The digests of the messages that we have sent to the thread since. */
  later?: string[];
}

export interface TurnRequest {
  model: ModelAtEffort;
  /** Left out to start a new thread. */
  thread?: Thread;
  /** The only user who may be billed on the cookie route. */
  account?: string;
  /** Our own id for the turn, by which a person can find a thread whose id was lost. */
  label: string;
  systemPrompt?: string;
  attachments?: Attachment[];
  /** Web search is on for this turn, where the route lets us choose. */
  canSearch?: boolean;
  /** The thread's last turn had it the other way. */
  switchesSearch?: boolean;
  /** The message, given the names of the attachments that could not be uploaded. */
  compose(missing: ReadonlySet<string>): string;
  /** The provider made the thread, so nobody else writes to it. */
  isPrivate: boolean;
  /** The digest of our previous message to the thread. In a private thread, give it only if its turn ended normally. */
  previousDigest?: string;
  /** For a shared thread. It is called before the message, and again after a wait for somebody else's turn. */
  readCostSoFar?(thread: Thread): Promise<void>;
  signal: AbortSignal;
}

export interface Sending {
  type: 'sending';
  route: Route;
  /** The official route makes a thread by its first message. */
  thread: Thread | undefined;
  locator: Locator;
  missing: ReadonlySet<string>;
}

export type UpstreamEvent =
  /** The thread, as soon as it has an id and whenever more is known of it. */
  | { type: 'thread'; thread: Thread }
  /** The message leaves once this event has been handled. */
  | Sending
  | { type: 'accepted' }
  /** The route has no stream, so the answer has to be read from the thread. */
  | { type: 'unstreamed' }
  /** The id of the model that really runs. */
  | { type: 'model'; modelId: string }
  | { type: 'text' | 'reasoning'; text: string }
  /** The agent asks the user something, which ends its turn. */
  | { type: 'question'; text: string }
  | { type: 'search'; query: string }
  /** Any tool of Hyperagent's but a search that was asked for. */
  | { type: 'remote_tool' };

/** What a thread holds of the turn that our message began. */
export interface StoredTurn {
  /**
   * `queued`: the turn that runs may be somebody else's. `idle`: the thread is at rest, as it also is between two steps
   * on the official route. `missing`: it is at rest without our message. `unknown`: Hyperagent does not say.
   */
  status: 'queued' | 'running' | 'idle' | 'over' | 'failed' | 'missing' | 'unknown';
  /** The assistant's messages, oldest first. */
  texts: string[];
  usedTools: boolean;
  /** One of them is known not to be a search. */
  usedOtherTools?: boolean;
  /** What the turn's last message is. */
  endsIn: 'text' | 'other' | 'nothing';
  /** The turn no longer runs, but it may have ended before its answer did. */
  mayBeCut?: boolean;
  /** Somebody else has written to the thread since. */
  isFollowed?: boolean;
  /** Somebody else's message got in just before ours. */
  wasQueued?: boolean;
}

/** Our message as its thread holds it, and the assistant's messages that answer it. */
export interface Transcript {
  sent: string;
  said: string[];
}

export interface ReportedUsage {
  /** Of the thread's latest model call, which may belong to the turn before. */
  tokens?: TokenCounts;
  /** For the whole thread so far. */
  totalUsd?: number;
}

/**
 * `over`: the turn no longer runs. `refused`: it does. `unsure`: a call that failed may have stopped it. `foreign`: no call
 * was made, since the turn that runs may be somebody else's.
 */
export type Interruption = { result: 'over' | 'foreign' } | { result: 'refused' | 'unsure'; error: BridgeError };

export interface Upstream {
  /**
   * Sends one message, once, when the thread is at rest. Events come a network read at a time. It returns when the stream
   * is complete; otherwise it throws, and the error's `billed` tells whether the message may have been accepted.
   */
  turn(request: TurnRequest): AsyncGenerator<UpstreamEvent[], void>;
  /** Undefined while the message is not in the thread, and may still come. */
  storedTurn(thread: Thread, locator: Locator): Promise<StoredTurn | undefined>;
  /** For a person to read, however old the turn is. Undefined if the message is not found. */
  transcript(thread: Thread, locator: Locator): Promise<Transcript | undefined>;
  usage(thread: Thread): Promise<ReportedUsage | 'calculating'>;
  /** Whether somebody else has begun a turn in the thread since we sent its last message, or got in before that. */
  isTakenOver(thread: Thread, locator: Locator): Promise<boolean>;
  /** It never rejects. */
  interrupt(thread: Thread): Promise<Interruption>;
}

/** How `doctor --live` learns what the real API is like. No name holds an id. */
export interface ApiObserver {
  onAssumption?(name: string, held: boolean): void;
  /** Gets each reply and frame as it came. */
  onReply?(name: string, value: unknown): void;
}

/** For a route or a size where the thread's own field cannot carry the system prompt. */
export function withSystemPrompt(systemPrompt: string | undefined, message: string): string {
  if (!systemPrompt) return message;
  return `Instructions for this conversation:\n\n${systemPrompt}\n\nThe message:\n\n${message}`;
}
