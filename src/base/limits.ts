export const MIB = 1024 * 1024;

/** docs/limits.md lists those that users can meet. */
export const LIMITS = {
  cookieFileBytes: MIB,
  requestBytes: 64 * MIB,
  bodyBytesAtOnce: 224 * MIB,
  smallRequestBytes: 2 * MIB,
  nesting: 128,
  jsonValues: 500_000,
  messages: 100_000,
  /** Tools, and one message's parts or calls. */
  listItems: 2000,
  attachmentBytes: 20 * MIB,
  attachments: 500,
  stopSequences: 16,
  replyChars: 16 * MIB,
  callsInReply: 1000,
  completionsAtOnce: 64,
  /** Answers that wait for a retry or stand under an idempotency key. */
  keptAnswers: 2000,
  keptAnswerChars: 64 * MIB,
  /** The last replies of threads, by which a part that a client sends back is known. */
  lastReplyChars: 4 * MIB,
  keysOfRequest: 100,
  /** What `previous_response_id` and `item_reference` can reach. */
  storedResponses: 5000,
  storedResponseChars: 32 * MIB,
  /** Room for a turn of 30 minutes and its repair. */
  completionMinutes: 65,
  idleThreads: 100,
  runsAtOnce: 32,
  unfinishedRuns: 1000,
  runSeconds: 1800,
  endpoints: 100,
  logFileBytes: 5 * MIB,
} as const;
