import { z } from 'zod';
import { BridgeError, hasCode } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { MINUTE, SECOND, sleep } from '../../base/time.js';
import { afterSending, isTransient, LOOK_FIRST, replyTooLarge } from '../failures.js';
import { findTurn, MESSAGE_WINDOW, markOf, messageDigest, messageSchema, turnAtStartOf } from '../thread-messages.js';
import { uploadAll, uploadSlotSchema } from '../uploads.js';
import type { ReportedUsage, StoredTurn, Trace } from '../upstream.js';
import {
  type Mark,
  type Thread,
  type TurnEvent,
  type TurnRequest,
  type Upstream,
  withSystemPrompt,
} from '../upstream.js';
import { agentFor, listAgents } from './agents.js';
import type { OfficialClient } from './official-client.js';

/** How long a thread at rest may lack an answer: after a reply with no text, to our message, and to an earlier one. */
const QUIET_MS = { afterReply: 3 * SECOND, beforeReply: 3 * MINUTE, unanswered: 5 * SECOND };

const createdSchema = z.object({ threadId: z.string().min(1) });
const viewSchema = z.object({
  messages: z.array(messageSchema),
  isRunning: z.boolean(),
  awaitingApproval: z.unknown().optional(),
});
type View = z.output<typeof viewSchema>;

/** The message that made a thread is its first, however the service has stored it. */
function ourTurn({ messages }: View, trace: Trace): StoredTurn | undefined {
  const opensThread = trace.mark?.length === 0 && messages.length < MESSAGE_WINDOW && messages[0]?.role === 'user';
  return opensThread ? turnAtStartOf(messages.slice(1)) : findTurn(messages, trace);
}

/** Hyperagent's official MCP server. It has no stream, usage, cancel or delete. */
export class OfficialUpstream implements Upstream {
  constructor(readonly client: OfficialClient) {}

  async *turn(request: TurnRequest): AsyncGenerator<TurnEvent[], void> {
    const { model, signal } = request;
    const known: Thread | undefined = request.thread && { id: request.thread.id, route: 'official' };
    const chosenAgent = this.client.signIn.require().agents[model.alias];
    const agent = known ? undefined : agentFor(model, await listAgents(this.client, signal), chosenAgent);
    const mark = known ? await this.#markAtRest(known, signal) : [];
    const { fields, missing } = await uploadAll(this.client.network, request, (file) =>
      this.client.callOnce('create_attachment_upload', file, uploadSlotSchema, signal),
    );
    const payload = { message: withSystemPrompt(request.systemPrompt, request.compose(missing)), ...fields };
    const trace = { digests: [messageDigest(payload.message)], mark };

    yield [{ type: 'sending', route: 'official', thread: known, trace, missing }];
    if (signal.aborted) throw BridgeError.from(signal.reason).withBilled(false);
    if (known) await this.client.send('send_message', { threadId: known.id, ...payload }, z.unknown());
    const thread = known ?? (await this.#create({ agentId: agent?.id, namingHint: request.label, ...payload }));
    try {
      yield [{ type: 'thread', thread }, { type: 'taken' }];
      const { texts, usedTools } = yield* this.#awaitTurn(thread, trace, signal);
      const answer = texts.at(-1);
      if (usedTools) yield [{ type: 'remote_tool' }];
      if (answer && answer.length > LIMITS.replyChars) throw replyTooLarge();
      if (answer) yield [{ type: 'text', text: answer }];
    } catch (error) {
      throw afterSending(error);
    }
  }

  /** The thread was at rest before our message, so a turn that runs now is ours. Its answer is its last message. */
  async storedTurn(thread: Thread, trace: Trace): Promise<StoredTurn | undefined> {
    const view = await this.#viewAtRest(thread);
    if (!view) return turnAtStartOf([]);
    const turn = ourTurn(view, trace);
    return turn && { ...turn, texts: turn.texts.slice(-1), isOver: turn.isOver || turn.texts.length > 0 };
  }

  async usage(): Promise<ReportedUsage> {
    return {};
  }

  async interrupt(): Promise<void> {}

  async discard(): Promise<void> {}

  async #create(args: { agentId?: string; namingHint: string; message: string }): Promise<Thread> {
    try {
      return { id: (await this.client.send('create_thread', args, createdSchema)).threadId, route: 'official' };
    } catch (error) {
      if (!hasCode(error, 'stream_broke', 'api_changed') || !error.billed) throw error;
      const nextStep = `If a thread was made, its name in Hyperagent comes from ${args.namingHint}. ${LOOK_FIRST}`;
      throw new BridgeError('turn_failed', error.reason, nextStep, { quote: error.quote, billed: true });
    }
  }

  /** `isRunning` can still be false just after a message, so only a reply after our own message ends the wait. */
  async *#awaitTurn(thread: Thread, trace: Trace, signal: AbortSignal): AsyncGenerator<TurnEvent[], StoredTurn> {
    let lastActive = Date.now();
    for (let wait = 200; ; wait = Math.min(wait * 1.4, 4 * SECOND)) {
      // Polling is this route's stream: it is not silent while it goes on.
      yield [];
      await sleep(wait, signal);
      // A paid turn outlasts a fault of the network or of one poll.
      const view = await this.#viewAtRest(thread, signal).catch((error) => {
        if (!isTransient(error) && !hasCode(error, 'refused')) throw error;
      });
      if (!view) {
        lastActive = Date.now();
        continue;
      }
      const turn = ourTurn(view, trace);
      const quietMs = Date.now() - lastActive;
      const hasReplied = view.messages.at(-1)?.role === 'assistant';
      if (turn && (turn.texts.length || (hasReplied && quietMs > QUIET_MS.afterReply))) return turn;
      if (quietMs > QUIET_MS.beforeReply) {
        throw new BridgeError('turn_failed', `The thread ${thread.id} is at rest and has no answer.`, LOOK_FIRST);
      }
    }
  }

  /** A message would be queued behind a turn under way, and that turn's answer would then look like ours. */
  async #markAtRest(thread: Thread, signal: AbortSignal): Promise<Mark> {
    for (let lastActive = Date.now(); ; await sleep(SECOND, signal)) {
      const view = await this.#viewAtRest(thread, signal);
      if (!view) lastActive = Date.now();
      else if (view.messages.at(-1)?.role !== 'user' || Date.now() - lastActive > QUIET_MS.unanswered) {
        return markOf(view.messages);
      }
    }
  }

  /** Undefined while a turn runs. The history can be megabytes, so it is fetched only after a glance. */
  async #viewAtRest(thread: Thread, signal?: AbortSignal): Promise<View | undefined> {
    const glance = await this.#view(thread, 1, signal);
    const view =
      glance.isRunning || glance.awaitingApproval ? glance : await this.#view(thread, MESSAGE_WINDOW, signal);
    if (!view.awaitingApproval) return view.isRunning ? undefined : view;
    throw new BridgeError(
      'awaiting_approval',
      `The thread ${thread.id} awaits your approval of an action.`,
      'Approve or decline it at hyperagent.com, where the answer will appear.',
    );
  }

  #view(thread: Thread, messageLimit: number, signal?: AbortSignal): Promise<View> {
    return this.client.read('get_thread', { threadId: thread.id, messageLimit }, viewSchema, signal);
  }
}
