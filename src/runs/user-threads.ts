import { BridgeError } from '../base/errors.js';
import type { Effort, ModelAtEffort } from '../base/models.js';
import type { Route, Thread } from '../hyperagent/upstream.js';
import type { Store } from '../store/store.js';

interface Row {
  route: Route;
  session_id: string | null;
  model: string | null;
  effort: Effort | null;
}

/** What we know of the threads that MCP tools use. They belong to the user, and are never deleted. */
export class UserThreads {
  constructor(
    private readonly store: Store,
    private readonly isProviders: (id: string) => boolean,
  ) {}

  /** `model` and `effort` are known only for a thread that we made. */
  find(id: string): { thread: Thread; model?: string; effort?: Effort } {
    const row = this.store.get<Row>('SELECT * FROM user_threads WHERE id = ?', id);
    if (!row) return { thread: { id } };
    const thread = { id, route: row.route, sessionId: row.session_id ?? undefined };
    return row.model ? { thread, model: row.model, effort: row.effort ?? undefined } : { thread };
  }

  /** Call it inside `store.write`. */
  remember({ id, route, sessionId }: Thread, model?: ModelAtEffort): void {
    if (!route) return;
    const sql = `INSERT INTO user_threads VALUES (?, ?, ?, ?, ?)
      ON CONFLICT DO UPDATE SET route = excluded.route, session_id = coalesce(excluded.session_id, session_id)`;
    this.store.run(sql, id, route, sessionId, model?.alias, model?.effort);
  }

  checkUsable(id: string, model: string): void {
    if (this.isProviders(id)) {
      const reason = `The thread ${id} is the provider's own, and will soon be deleted.`;
      throw new BridgeError('bad_request', reason, 'Leave out thread_id to start a thread that is kept.');
    }
    const original = this.find(id).model;
    if (!original || original === model) return;
    const nextStep = `Go on with ${original}, or leave out thread_id to start a new thread.`;
    throw new BridgeError('wrong_model', `The thread ${id} was started with ${original}.`, nextStep);
  }
}
