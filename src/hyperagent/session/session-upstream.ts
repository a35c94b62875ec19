import { z } from 'zod';
import { SYSTEM_CLOCK } from '../../base/clock.js';
import { BridgeError, hasCode, succeeds } from '../../base/errors.js';
import { type JsonObject, parseJson } from '../../base/json.js';
import { effortSettings, type ModelAtEffort } from '../../base/models.js';
import type { HttpReply } from '../../base/network.js';
import { SECOND, sleep } from '../../base/time.js';
import {
  afterSending,
  apiChanged,
  asConnectionError,
  isLockedOut,
  isTransient,
  modelRetired,
  NOT_RESENT,
  withRetries,
} from '../failures.js';
import {
  findTranscript,
  findTurn,
  MESSAGE_WINDOW,
  messageDigest,
  messageSchema,
  NO_REPLY,
  type ThreadMessage,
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
import { chatOptions, NO_LEARNING, toolSettings } from './chat-body.js';
import { FrameReader } from './frame-reader.js';
import {
  createdSchema,
  creditSchema,
  hasFailedSchema,
  statusSchema,
  type ThreadStatus,
  usageSchema,
} from './replies.js';
import type { CallOptions, SessionClient } from './session-client.js';

/** One client cuts the field here, so a longer system prompt goes in the message. */
const SYSTEM_PROMPT_CHARS = 32_000;
/** How long a turn that we have interrupted may take to stop. */
const STOPPING_MS = 10 * SECOND;

const messagesSchema = z.object({ messages: z.array(messageSchema) });

const pathOf = (thread: Thread, action = ''): string => `/api/threads/${thread.id}${action}`;

/** The web app's own API, signed with the user's cookies. */
export class SessionUpstream implements Upstream {
  constructor(readonly client: SessionClient) {}

  async *turn(request: TurnRequest): AsyncGenerator<UpstreamEvent[], void> {
    try {
      yield* this.#send(request);
    } catch (error) {
      if (hasCode(error, 'model_retired')) throw modelRetired(request.model, error);
      throw !request.thread && hasCode(error, 'thread_gone') ? apiChanged('a new thread cannot be found') : error;
    }
  }

  /** The status is read before and after the messages, so that "over" holds for the very text that was read. */
  async storedTurn(thread: Thread, locator: Locator): Promise<StoredTurn | undefined> {
    const before = locator.later?.length ? undefined : await this.status(thread);
    const messages = await this.messages(thread);
    const turn = findTurn(messages, locator);
    if (before?.hasQueue) return { ...(turn ?? NO_REPLY), status: 'queued' };
    // Hyperagent tells only whether the newest turn failed. A later message of our own shows that this one did not.
    if (turn?.status === 'over') return { ...turn, mayBeCut: !locator.later?.length };
    if (!turn && (before ? !before.isRunning : !messages.length)) return { ...NO_REPLY, status: 'missing' };
    if (!turn || !before) return turn;
    if (before.isRunning) return { ...turn, status: turn.wasQueued ? 'queued' : 'running' };
    const [after, hasFailed] = await Promise.all([this.status(thread), this.hasFailed(thread)]);
    if (!after || hasFailed === undefined || !after.completedAt) return turn;
    if (after.isRunning || after.completedAt !== before.completedAt) return { ...turn, status: 'queued' };
    return { ...turn, status: hasFailed ? 'failed' : 'over' };
  }

  async transcript(thread: Thread, locator: Locator): Promise<Transcript | undefined> {
    const limit = MESSAGE_WINDOW + 4 * (locator.later?.length ?? 0);
    return findTranscript(await withRetries(() => this.messages(thread, undefined, limit)), locator);
  }

  /** Undefined if Hyperagent does not tell. */
  status(thread: Thread, signal?: AbortSignal): Promise<ThreadStatus | undefined> {
    return this.#tryToRead(thread, '/status', statusSchema, signal);
  }

  /** Whether the thread's last turn failed. It counts only once that turn is over. */
  hasFailed(thread: Thread): Promise<boolean | undefined> {
    return this.#tryToRead(thread, '', hasFailedSchema);
  }

  usage(thread: Thread): Promise<ReportedUsage | 'calculating'> {
    return this.#ask(thread, 'GET', '/usage', { reply: usageSchema });
  }

  /** The account's remaining credit in dollars. Undefined if it has never had any, and so pays in another way. */
  async credit(signal?: AbortSignal): Promise<number | undefined> {
    const call = { reply: creditSchema, signal, optional: true };
    const { creditBlocks } = (await this.client.call('GET', '/api/settings/billing/usage', call)).creditData;
    const valid = creditBlocks.filter(({ expiryDate }) => !(Date.parse(expiryDate) < SYSTEM_CLOCK.now()));
    return creditBlocks.length ? valid.reduce((sum, block) => sum + block.remainingUsd, 0) : undefined;
  }

  async isTakenOver(thread: Thread, locator: Locator): Promise<boolean> {
    const turn = findTurn(await this.messages(thread), locator);
    // Our message is not stored while it waits behind another.
    return Boolean(turn ? turn.isFollowed || turn.wasQueued : (await this.status(thread))?.hasQueue);
  }

  /** A refusal is no failure if the turn is known to be over. */
  async interrupt(thread: Thread): Promise<Interruption> {
    let mayHaveWorked = false;
    const once = (): Promise<unknown> =>
      this.#ask(thread, 'POST', '/interrupt', { body: {} }).catch((error) => {
        mayHaveWorked ||= hasCode(error, 'unreachable');
        throw error;
      });
    const error = await withRetries(once).then(() => undefined, BridgeError.from);
    if (!error || (!isTransient(error) && (await this.status(thread))?.isRunning === false)) return { result: 'over' };
    return { result: mayHaveWorked ? 'unsure' : 'refused', error };
  }

  /** A 404 to DELETE may mean that the call doesn't exist, so only a 404 to both shows that the thread is gone. */
  async discard(thread: Thread): Promise<void> {
    try {
      await this.#ask(thread, 'DELETE', '');
    } catch (refusal) {
      if (isTransient(refusal)) throw refusal;
      await this.archive(thread).catch((error) => hasCode(error, 'thread_gone') || Promise.reject(error));
    }
  }

  async archive(thread: Thread): Promise<void> {
    await this.#ask(thread, 'PATCH', '', { body: { isArchived: true } });
  }

  async messages(thread: Thread, signal?: AbortSignal, limit = MESSAGE_WINDOW): Promise<ThreadMessage[]> {
    return (await this.#ask(thread, 'GET', `/messages?limit=${limit}`, { reply: messagesSchema, signal })).messages;
  }

  reserveUpload(body: object, account?: string, signal?: AbortSignal): Promise<z.output<typeof uploadSlotSchema>> {
    return this.client.call('POST', '/api/uploads', { body, reply: uploadSlotSchema, account, signal, optional: true });
  }

  /** A call about a thread, signed only by its own account. */
  #ask<T>(thread: Thread, method: string, action: string, call: CallOptions<T> = {}): Promise<T> {
    return this.client.call(method, pathOf(thread, action), { optional: true, account: thread.account, ...call });
  }

  #tryToRead<T>(thread: Thread, action: string, reply: z.ZodType<T>, signal?: AbortSignal): Promise<T | undefined> {
    return this.#ask(thread, 'GET', action, { reply, signal }).catch(() => undefined);
  }

  async *#send(request: TurnRequest): AsyncGenerator<UpstreamEvent[], void> {
    const { model, canSearch = false, signal } = request;
    const base = request.thread ?? (await this.#create(request));
    const thread: Thread = { ...base, route: 'session', account: base.account ?? request.account };
    const isBlank = !request.thread || request.thread.isBlank;
    if (!request.thread) yield [{ type: 'thread', thread }];
    const configured = isBlank && this.#configure(thread, model, signal);
    const switched =
      request.isPrivate && (isBlank || request.switchesSearch) && this.#setSwitches(thread, canSearch, !!isBlank);
    await configured;
    // A turn waits for the switches only where an old one could keep its search from working.
    if (canSearch && !isBlank) await switched;
    const { fields, missing } = await uploadAll(this.client.network, request, (file) =>
      this.reserveUpload(file, thread.account, signal),
    );
    const isAtRest = isBlank || (await this.#waitUntilAtRest(thread, request));
    const content = withSystemPrompt(await this.#setSystemPrompt(thread, request), request.compose(missing));
    const digest = messageDigest(content);
    const watermark = isBlank ? [] : await this.#watermark(thread, request, digest, isAtRest);

    yield [{ type: 'sending', route: 'session', thread, locator: { digests: [digest], watermark }, missing }];
    const body = { content, sessionId: thread.sessionId ?? null, ...chatOptions(canSearch), ...fields };
    const reply = await this.client.chat(pathOf(thread, '/chat'), body, thread.account, signal);
    const { onReply } = this.client.observer;
    const onFrame = onReply && ((frame: JsonObject) => onReply(`frame ${frame.type}`, frame));
    const sent = withSystemPrompt(request.systemPrompt, content);
    if ('content' in reply) yield [{ type: 'accepted' }, { type: 'text', text: reply.content.toWellFormed() }];
    else yield* this.#read(reply.stream, new FrameReader(thread, model, sent, canSearch, onFrame));
  }

  async *#read(stream: HttpReply['body'], reader: FrameReader): AsyncGenerator<UpstreamEvent[], void> {
    try {
      yield [{ type: 'accepted' }];
      for await (const bytes of stream.iterator({ destroyOnReturn: false })) {
        yield reader.feed(bytes);
        if (reader.done || reader.failure) break;
      }
      if (!reader.done && !reader.failure) yield reader.end();
      if (reader.failure) throw reader.failure;
      if (!reader.done) throw new BridgeError('stream_broke', "Hyperagent's reply broke off.", NOT_RESENT);
      if (reader.isUnreadable) throw apiChanged('its frames have no type');
    } catch (error) {
      throw afterSending(asConnectionError(error));
    } finally {
      closeStream(stream, reader.done);
    }
  }

  /** The call takes no signal: cutting it short would leave a thread whose id nobody knows. */
  async #create({ model, account: wanted, signal }: TurnRequest): Promise<Thread> {
    const account = wanted ?? (await this.client.userId(signal));
    signal.throwIfAborted();
    const create = (body: object): Promise<{ id: string }> =>
      this.client.call('POST', '/api/threads', { body, reply: createdSchema, account, makesThread: true });
    // Some clients send no fields here. The model is set again when the thread is configured.
    const { id } = await create({ source: 'hyperagent-svc', modelId: model.modelId }).catch((error) =>
      hasCode(error, 'refused') ? create({}) : Promise.reject(error),
    );
    return { id, account };
  }

  /** We are not sure that Hyperagent takes each of the extra fields. If it refuses them together, each is tried alone. */
  async #configure(thread: Thread, model: ModelAtEffort, signal: AbortSignal): Promise<void> {
    const required = { modelId: model.modelId, ...effortSettings(model), executionMode: 'auto' };
    // Fast mode doubles the price.
    const extras = { runtimeId: model.runtimeId, integrationMode: 'disabled', fastMode: false };
    const accepts = async (fields: object): Promise<boolean> => {
      const patch = (): Promise<unknown> =>
        this.#ask(thread, 'PATCH', '', { body: { ...required, ...fields }, signal });
      const refusal = await withRetries(patch, signal).then(() => undefined, BridgeError.from);
      if (refusal?.code === 'unreachable' && !refusal.httpStatus) throw refusal;
      for (const field of Object.keys(fields)) {
        if (!refusal || fields !== extras) this.client.observer.onAssumption?.(`field ${field}`, !refusal);
      }
      return !refusal;
    };
    if (await accepts(extras)) return;
    await this.#ask(thread, 'PATCH', '', { body: required, signal, optional: false });
    for (const [field, value] of Object.entries(extras)) await accepts({ [field]: value });
  }

  /** We only suppose that Hyperagent takes these fields, so they go apart from those that a turn needs. It never rejects. */
  async #setSwitches(thread: Thread, canSearch: boolean, isNew: boolean): Promise<void> {
    const patch = (body: object): Promise<unknown> => this.#ask(thread, 'PATCH', '', { body, isProbe: true });
    const fields = { ...toolSettings(canSearch), ...(isNew && NO_LEARNING) };
    const refusal = await patch(fields).then(() => undefined, BridgeError.from);
    if (!isNew || hasCode(refusal, 'thread_gone') || isLockedOut(refusal)) return;
    for (const [field, value] of Object.entries(fields)) {
      const held = !refusal || (await succeeds(patch({ [field]: value })));
      this.client.observer.onAssumption?.(`field ${field}`, held);
    }
  }

  /** Whether the thread reports each of its switches as off. Undefined if it can't be read. */
  async switchesKept(thread: Thread): Promise<Record<string, boolean> | undefined> {
    const stored = await this.#tryToRead(thread, '', z.record(z.string(), z.unknown()));
    const tools = typeof stored?.toolSettings === 'string' ? parseJson(stored.toolSettings) : stored?.toolSettings;
    const learning = Object.keys(NO_LEARNING).map((field) => [field, stored?.[field] === false]);
    return stored && { toolSettings: Object(tools).browser === false, ...Object.fromEntries(learning) };
  }

  /** Returns the system prompt if it has to go in the message. */
  async #setSystemPrompt(thread: Thread, { systemPrompt, signal }: TurnRequest): Promise<string | undefined> {
    if (systemPrompt === undefined || systemPrompt.length > SYSTEM_PROMPT_CHARS) return systemPrompt;
    try {
      await this.#ask(thread, 'PATCH', '', { body: { systemPrompt }, signal, optional: false });
      return undefined;
    } catch (error) {
      if (isTransient(error) || hasCode(error, 'refused', 'api_changed')) return systemPrompt;
      throw error;
    }
  }

  /**
   * A busy thread would queue our message, and the running turn's answer could then pass for ours.
   * Returns whether the thread is known to be at rest.
   */
  async #waitUntilAtRest(thread: Thread, request: TurnRequest): Promise<boolean> {
    const { isPrivate, previousDigest, readCostSoFar, signal } = request;
    if (isPrivate && previousDigest) return true;
    await readCostSoFar?.(thread);
    const giveUpAt = isPrivate ? SYSTEM_CLOCK.awake() + STOPPING_MS : Number.POSITIVE_INFINITY;
    for (let wasBusy = false; SYSTEM_CLOCK.awake() < giveUpAt; await sleep(isPrivate ? 200 : SECOND, signal)) {
      const status = await this.status(thread, signal);
      if (status?.isRunning || status?.hasQueue) wasBusy = true;
      // The turn that we waited for has added to the cost, and another may begin while that is read again.
      else return wasBusy && readCostSoFar ? this.#waitUntilAtRest(thread, request) : status !== undefined;
    }
    return false;
  }

  async #watermark(thread: Thread, request: TurnRequest, digest: string, isAtRest: boolean): Promise<Watermark | null> {
    const { isPrivate, previousDigest, signal } = request;
    if (isPrivate && previousDigest && previousDigest !== digest) return { after: previousDigest };
    const messages = await withRetries(() => this.messages(thread, signal), signal).catch(() => undefined);
    if (!messages) return null;
    const last = messages.at(-1);
    const endsInOthersMessage = !isPrivate && last?.role === 'user' && messageDigest(last.content) !== previousDigest;
    return endsInOthersMessage && !isAtRest ? null : watermarkOf(messages);
  }
}

/** After a complete turn the stream is read to its end, so that its connection can serve the next call. */
function closeStream(stream: HttpReply['body'], complete: boolean): void {
  stream.on('error', () => {});
  if (stream.closed) return;
  const timer = setTimeout(() => stream.destroy(), complete ? 5 * SECOND : 0).unref();
  stream.once('close', () => clearTimeout(timer)).resume();
}
