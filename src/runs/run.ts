import type { Effort } from '../base/models.js';
import type { Caps } from '../turns/budget.js';

export const RUN_STATES = ['running', 'completed', 'failed', 'cancelled'] as const;
export type RunState = (typeof RUN_STATES)[number];

export interface RunRequest {
  model: string;
  prompt: string;
  threadId?: string;
  /** Empty to clear the thread's. */
  systemPrompt?: string;
  effort?: Effort;
  webSearch?: true;
}

export interface StoredRequest extends RunRequest {
  /** From the settings of the process that started the run. They hold in whichever process executes it. */
  caps?: Caps;
}

export interface Run {
  id: string;
  kind: 'chat' | 'run';
  /** That of the process that started it. Only a process with the same may take the run. */
  credential_set: string;
  /** The Hyperagent user who is to be billed. */
  account: string | null;
  model: string;
  effort: Effort;
  client: string;
  state: RunState;
  /** The process that executes the run, until its turn is over or interrupted. */
  worker: string | null;
  thread_id: string | null;
  created_thread: number;
  /** Whether it has a turn in the books. */
  sent: number;
  created_at: number;
  /** Null while it is queued. Until then `deadline - created_at` is the length of its timeout. */
  started_at: number | null;
  deadline: number;
  finished_at: number | null;
  /** The answer was read from the thread, since its stream did not bring it. */
  recovered: number;
  /** Hyperagent did not confirm the end of the recovered answer, so it may be incomplete. */
  unconfirmed: number;
  /** The error's message, as JSON. */
  error: string;
}

export interface RunSummary {
  run_id: string;
  state: RunState;
  thread_id: string | null;
  model: string;
  created_at: string;
  finished_at: string | null;
  recovered?: true;
  end_confirmed?: false;
  error: string | null;
}

export function recoveryOf({ recovered, unconfirmed }: Run): Pick<RunSummary, 'recovered' | 'end_confirmed'> {
  return { ...(recovered > 0 && { recovered: true }), ...(unconfirmed > 0 && { end_confirmed: false }) };
}

export function summaryOf(run: Run): RunSummary {
  return {
    run_id: run.id,
    state: run.state,
    thread_id: run.thread_id,
    model: run.model,
    created_at: new Date(run.created_at).toISOString(),
    finished_at: run.finished_at ? new Date(run.finished_at).toISOString() : null,
    ...recoveryOf(run),
    error: JSON.parse(run.error),
  };
}
