import { BridgeError } from '../base/errors.js';
import type { Thread } from '../hyperagent/upstream.js';
import { type Ledger, type ThreadRow, threadOf } from '../provider/ledger.js';
import type { Store } from '../store/store.js';

/** What we know of the threads that MCP tools use. They belong to the user, and are never deleted. */
export class UserThreads {
  constructor(
    private readonly store: Store,
    private readonly ledger: Ledger,
  ) {}

  /** `model` is known only for a thread that we made. */
  find(id: string): { thread: Thread; model?: string } {
    const row = this.store.get<ThreadRow & { model: string | null }>('SELECT * FROM user_threads WHERE id = ?', id);
    return row ? { thread: threadOf(row), model: row.model ?? undefined } : { thread: { id } };
  }

  remember({ id, route, sessionId }: Thread, model?: string): void {
    this.store.run(
      `INSERT INTO user_threads VALUES (?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET route = excluded.route, session_id = coalesce(excluded.session_id, session_id)`,
      id,
      route ?? null,
      sessionId ?? null,
      model ?? null,
    );
  }

  refuseIfUnfit(id: string, model: string): void {
    if (this.ledger.has(id)) {
      const reason = `The thread ${id} is the provider's own, and will soon be deleted.`;
      throw new BridgeError('bad_request', reason, 'Leave out thread_id to start a thread that is kept.');
    }
    const original = this.find(id).model;
    if (!original || original === model) return;
    const nextStep = `Go on with ${original}, or leave out thread_id to start a new thread.`;
    throw new BridgeError('wrong_model', `The thread ${id} was started with ${original}.`, nextStep);
  }
}
