import { z } from 'zod';
import { SYSTEM_CLOCK } from '../../base/clock.js';
import { BridgeError, hasCode } from '../../base/errors.js';
import { SECOND, sleep } from '../../base/time.js';
import { NOT_RESENT } from '../failures.js';
import {
  findTranscript,
  findTurn,
  messageDigest,
  messageSchema,
  NO_REPLY,
  readTurn,
  watermarkOf,
} from '../thread-messages.js';
import { uploadAll, uploadSlotSchema } from '../uploads.js';
import {
  type Interruption,
  type Locator,
  type ReportedUsage,
  type StoredTurn,
  type Thread,
  type Transcript,
  type TurnRequest,
  type Upstream,
  type UpstreamEvent,
  type Watermark,
  withSystemPrompt,
} from '../upstream.js';
import { agentFor, listAgents } from './agents.js';
import type { OfficialClient } from './official-client.js';

/** `isRunning` can still be false just after a message, so a thread that ends in one is given this long to start. */
const STARTING_MS = 5 * SECOND;
/** The history can be megabytes, so a read takes as few of the latest messages as will do. */
const WINDOWS = [1, 2, 6, 24, 200];

const createdSchema = z.object({ threadId: z.string().min(1) });
const viewSchema = z.object({
  messages: z.array(messageSchema),
  isRunning: z.boolean(),
  awaitingApproval: z.unknown().optional(),
});
type View = z.output<typeof viewSchema>;

/** Hyperagent's official MCP server. It has no stream, usage, cancel or delete. */
export class OfficialUpstream implements Upstream {
  constructor(readonly client: OfficialClient) {}

  async *turn(request: TurnRequest): AsyncGenerator<UpstreamEvent[], void> {
    const { model, signal } = request;
    const known: Thread | undefined = request.thread && { id: request.thread.id, route: 'official' };
    const chosenAgent = this.client.signIn.require().agents[model.alias];
    const agent = known ? undefined : agentFor(model, await listAgents(this.client, signal), chosenAgent);
    const { fields, missing } = await uploadAll(this.client.network, request, (file) =>
      this.client.callOnce('create_attachment_upload', file, uploadSlotSchema, signal),
    );
    const watermark = known ? await this.#watermarkAtRest(known, signal) : [];
    const payload = { message: withSystemPrompt(request.systemPrompt, request.compose(missing)), ...fields };
    const locator = { digests: [messageDigest(payload.message)], watermark };

    yield [{ type: 'sending', route: 'official', thread: known, locator, missing }];
    if (signal.aborted) throw BridgeError.from(signal.reason).withBilled(false);
    if (known) await this.client.send('send_message', { threadId: known.id, ...payload }, z.unknown());
    const thread = known ?? (await this.#create({ agentId: agent?.id, namingHint: request.label, ...payload }));
    yield [{ type: 'thread', thread }, { type: 'accepted' }, { type: 'unstreamed' }];
  }

  /** The answer is the turn's last text. What comes before is the agent's talk between its steps. */
  async storedTurn(thread: Thread, locator: Locator): Promise<StoredTurn | undefined> {
    const markedId = Array.isArray(locator.watermark) ? locator.watermark.at(-1) : undefined;
    const hasLater = Boolean(locator.later?.length);
    for (const limit of WINDOWS) {
      const { messages, isRunning } = await this.#view(thread, limit);
      if (isRunning && !hasLater) return { ...NO_REPLY, status: 'running' };
      const isWhole = messages.length < limit;
      const marked = messages.findLastIndex(({ id }) => id === markedId);
      const fresh = messages.slice(markedId ? marked + 1 : 0);
      // The message that made a thread is its first, however the service has stored it.
      const opensThread = !markedId && isWhole && messages[0]?.role === 'user';
      const turn = opensThread ? readTurn(messages.slice(1)) : findTurn(fresh, { ...locator, watermark: [] });
      const reachesMark = isWhole || (markedId !== undefined && marked !== -1);
      if (!reachesMark && (!turn || hasLater) && limit !== WINDOWS.at(-1)) continue;
      if (!turn) return undefined;
      const status = turn.status === 'over' ? 'over' : 'idle';
      // Somebody else's message can be stored while our turn is still between its steps.
      const mayBeCut = turn.endsIn !== 'text' || (status === 'over' && !hasLater);
      return { ...turn, texts: turn.texts.slice(-1), status, mayBeCut };
    }
    return undefined;
  }

  async transcript(thread: Thread, locator: Locator): Promise<Transcript | undefined> {
    return findTranscript((await this.#view(thread, Math.max(...WINDOWS))).messages, locator);
  }

  async usage(): Promise<ReportedUsage> {
    return {};
  }

  async isTakenOver(): Promise<boolean> {
    return false;
  }

  /** Nothing can be done, and the next message waits until the thread is at rest. */
  async interrupt(): Promise<Interruption> {
    return { result: 'over' };
  }

  async #create(args: { agentId?: string; namingHint: string; message: string }): Promise<Thread> {
    try {
      return { id: (await this.client.send('create_thread', args, createdSchema)).threadId, route: 'official' };
    } catch (error) {
      if (!hasCode(error, 'stream_broke', 'api_changed') || !error.billed) throw error;
      const nextStep = `If a thread was made, its name in Hyperagent comes from ${args.namingHint}. ${NOT_RESENT}`;
      throw new BridgeError('turn_failed', error.reason, nextStep, { quote: error.quote, billed: true });
    }
  }

  /** A busy thread would queue our message, and the running turn's answer could then pass for ours. */
  async #watermarkAtRest(thread: Thread, signal: AbortSignal): Promise<Watermark> {
    for (let lastActive = SYSTEM_CLOCK.awake(); ; await sleep(SECOND, signal)) {
      const { isRunning, messages } = await this.#view(thread, 1, signal);
      if (isRunning) lastActive = SYSTEM_CLOCK.awake();
      else if (messages.at(-1)?.role !== 'user' || SYSTEM_CLOCK.awake() - lastActive > STARTING_MS)
        return watermarkOf(messages);
    }
  }

  async #view(thread: Thread, messageLimit: number, signal?: AbortSignal): Promise<View> {
    const view = await this.client.read('get_thread', { threadId: thread.id, messageLimit }, viewSchema, signal);
    if (!view.awaitingApproval) return view;
    throw new BridgeError(
      'awaiting_approval',
      `The thread ${thread.id} awaits your approval of an action.`,
      'Approve or decline it at hyperagent.com, where the answer will appear.',
    );
  }
}
