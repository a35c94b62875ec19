export const MIB = 1024 * 1024;

/** Every limit that users can meet. docs/limits.md lists them. */
export const LIMITS = {
  cookieFileBytes: MIB,
  requestBytes: 64 * MIB,
  nesting: 128,
  messages: 100_000,
  /** Tools, and one message's parts or calls. */
  listItems: 2000,
  imageBytes: 20 * MIB,
  images: 500,
  stopSequences: 16,
  replyChars: 16 * MIB,
  completionsAtOnce: 64,
  /** Room for a turn of 30 minutes and its repair. */
  completionMinutes: 65,
  idleThreads: 100,
  runsAtOnce: 32,
  unfinishedRuns: 1000,
  runSeconds: 1800,
  endpoints: 100,
  logFileBytes: 5 * MIB,
} as const;
