import type { WhyNew } from './books.js';

/** Each cause in a few words, and what a user can do to pay for it less often. */
export const WHY_NEW: Record<WhyNew, { label: string; advice?: string }> = {
  first_message: { label: 'first message' },
  reuse_off: { label: 'reuse is off', advice: 'Set HYPERAGENT_THREAD_IDLE_SECONDS above 0.' },
  thread_expired: { label: 'the thread had expired', advice: 'Raise HYPERAGENT_THREAD_IDLE_SECONDS.' },
  thread_busy: { label: 'the thread was busy', advice: 'Ask a side question between turns.' },
  thread_gone: { label: 'the thread was gone', advice: "Don't delete the bridge's threads in Hyperagent." },
  turn_failed: { label: 'the turn before failed' },
  model_changed: { label: 'the model changed', advice: 'Choose the model before a conversation starts.' },
  effort_changed: { label: 'the effort changed', advice: 'Choose the effort before a conversation starts.' },
  system_changed: { label: 'the system prompt changed', advice: 'Keep what changes, such as the time, out of it.' },
  history_changed: { label: 'the history changed', advice: 'Correct with a new message, in place of an undo or edit.' },
  regenerated: { label: 'a reply was regenerated', advice: 'Say what to do differently in a new message.' },
  subagent: { label: 'a subagent was forked', advice: "Start subagents without the parent's history." },
  tag_in_message: { label: 'its tag was quoted' },
  credentials_changed: { label: 'other credentials' },
  no_matching_thread: { label: 'no thread matched' },
};
