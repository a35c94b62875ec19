import { z } from 'zod';
import { BridgeError, hasCode } from '../../base/errors.js';
import type { ModelAtEffort } from '../../base/models.js';
import { effortSettings } from '../../base/models.js';
import type { HttpReply } from '../../base/network.js';
import { SECOND, sleep } from '../../base/time.js';
import { afterSending, apiChanged, asConnectionError, isTransient, LOOK_FIRST, withRetries } from '../failures.js';
import {
  findTurn,
  MESSAGE_WINDOW,
  markOf,
  messageDigest,
  messageSchema,
  type ThreadMessage,
} from '../thread-messages.js';
import { uploadAll, uploadSlotSchema } from '../uploads.js';
import type { StoredTurn, Trace } from '../upstream.js';
import {
  type Mark,
  type ReportedUsage,
  type Thread,
  type TurnEvent,
  type TurnRequest,
  type Upstream,
  withSystemPrompt,
} from '../upstream.js';
import { CHAT_OPTIONS } from './chat-body.js';
import { FrameReader } from './frame-reader.js';
import type { Call, SessionClient } from './session-client.js';

/** One client cuts the field here, so a longer system prompt goes in the message. */
const SYSTEM_PROMPT_CHARS = 32_000;

const createdSchema = z.object({ id: z.string().regex(/^[\w-]+$/) });
const messagesSchema = z.object({ messages: z.array(messageSchema) });
const tokenCount = z.int().nonnegative();
const usageSchema = z.object({
  calculating: z.boolean().catch(false),
  lastCapture: z.object({ input_tokens: tokenCount, output_tokens: tokenCount }).optional().catch(undefined),
  totals: z.object({ total_cost_usd: z.number() }).optional().catch(undefined),
});

const creditSchema = z.object({
  creditData: z.object({
    creditBlocks: z.array(z.object({ remainingUsd: z.number(), expiryDate: z.string().catch('') })),
  }),
});

const pathOf = (thread: Thread, action = ''): string => `/api/threads/${thread.id}${action}`;

/** The web app's own API, signed with the user's cookies. */
export class SessionUpstream implements Upstream {
  constructor(readonly client: SessionClient) {}

  async *turn(request: TurnRequest): AsyncGenerator<TurnEvent[], void> {
    const { model, signal } = request;
    const base = request.thread ?? (await this.#create(request));
    const thread: Thread = { ...base, route: 'session', account: base.account ?? request.account };
    if (!request.thread) yield [{ type: 'thread', thread }];
    if (!request.thread || request.thread.isBlank) await this.#configure(thread, model, signal);
    const inlinePrompt = await this.#setSystemPrompt(thread, request);
    const { fields, missing } = await uploadAll(this.client.network, request, (file) =>
      this.reserveUpload(file, thread.account, signal),
    );
    const content = withSystemPrompt(inlinePrompt, request.compose(missing));
    const digest = messageDigest(content);
    const trace = { digests: [digest], mark: await this.#mark(thread, request, digest) };

    yield [{ type: 'sending', route: 'session', thread, trace, missing }];
    const body = { content, sessionId: thread.sessionId ?? null, ...CHAT_OPTIONS, ...fields };
    const reply = await this.client.chat(pathOf(thread, '/chat'), body, thread.account, signal).catch((error) => {
      throw !request.thread && hasCode(error, 'thread_gone') ? apiChanged('a new thread has no chat call') : error;
    });
    if ('content' in reply) yield [{ type: 'taken' }, { type: 'text', text: reply.content }];
    else yield* this.#read(reply.stream, new FrameReader(thread, model, content));
  }

  async storedTurn(thread: Thread, trace: Trace): Promise<StoredTurn | undefined> {
    return findTurn(await this.messages(thread), trace);
  }

  async usage(thread: Thread): Promise<ReportedUsage | 'calculating'> {
    const { calculating, lastCapture, totals } = await this.#ask(thread, 'GET', '/usage', { reply: usageSchema });
    const tokens = lastCapture && { input: lastCapture.input_tokens, output: lastCapture.output_tokens };
    return calculating ? 'calculating' : { tokens, totalUsd: totals?.total_cost_usd };
  }

  /** The account's remaining credit in dollars. */
  async credit(signal?: AbortSignal): Promise<number> {
    const call = { reply: creditSchema, signal, optional: true };
    const { creditBlocks } = (await this.client.call('GET', '/api/settings/billing/usage', call)).creditData;
    const valid = creditBlocks.filter(({ expiryDate }) => !(Date.parse(expiryDate) < Date.now()));
    return valid.reduce((sum, block) => sum + block.remainingUsd, 0);
  }

  async interrupt(thread: Thread): Promise<void> {
    const call = (): Promise<unknown> => this.#ask(thread, 'POST', '/interrupt', { body: {} });
    await call().catch((error) => (isTransient(error) ? sleep(250).then(call) : Promise.reject(error)));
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

  async messages(thread: Thread, signal?: AbortSignal): Promise<ThreadMessage[]> {
    return (await this.#ask(thread, 'GET', `/messages?limit=${MESSAGE_WINDOW}`, { reply: messagesSchema, signal }))
      .messages;
  }

  reserveUpload(body: object, account?: string, signal?: AbortSignal): Promise<z.output<typeof uploadSlotSchema>> {
    return this.client.call('POST', '/api/uploads', { body, reply: uploadSlotSchema, account, signal, optional: true });
  }

  /** A call about a thread, signed only by its own account. */
  #ask<T>(thread: Thread, method: string, action: string, call: Call<T> = {}): Promise<T> {
    return this.client.call(method, pathOf(thread, action), { optional: true, account: thread.account, ...call });
  }

  async *#read(stream: HttpReply['body'], reader: FrameReader): AsyncGenerator<TurnEvent[], void> {
    try {
      yield [{ type: 'taken' }];
      for await (const bytes of stream.iterator({ destroyOnReturn: false })) {
        yield reader.feed(bytes);
        if (reader.done || reader.failure) break;
      }
      if (!reader.done && !reader.failure) yield reader.end();
      if (reader.failure) throw reader.failure;
      if (!reader.done) throw new BridgeError('stream_broke', "Hyperagent's reply broke off.", LOOK_FIRST);
      if (reader.seenTypes.has('untyped') && reader.seenTypes.size === 1) throw apiChanged('its frames have no type');
    } catch (error) {
      throw afterSending(asConnectionError(error));
    } finally {
      closeStream(stream, reader.done);
      for (const type of ['session_start', 'thread_runtime_latched']) {
        if (reader.done) this.client.observer.onAssumption?.(`frame ${type}`, reader.seenTypes.has(type));
      }
    }
  }

  /** The call takes no signal: cutting it short would leave a thread whose id nobody knows. */
  async #create({ model, account: wanted, signal }: TurnRequest): Promise<Thread> {
    const account = wanted ?? (await this.client.userId(signal));
    signal.throwIfAborted();
    const body = { source: 'hyperagent-svc', modelId: model.modelId };
    const { id } = await this.client.call('POST', '/api/threads', {
      body,
      reply: createdSchema,
      account,
      makesThread: true,
    });
    return { id, account };
  }

  /** Only one client is known to send each of the extra fields, so a refusal is met by leaving them out in turn. */
  async #configure(thread: Thread, model: ModelAtEffort, signal: AbortSignal): Promise<void> {
    const [runtime, integrations] = [{ runtimeId: model.runtimeId }, { integrationMode: 'disabled' }];
    const extras = [{ ...runtime, ...integrations }, runtime, integrations, {}];
    for (const extra of extras) {
      const body = { modelId: model.modelId, ...effortSettings(model), executionMode: 'auto', ...extra };
      try {
        await this.#ask(thread, 'PATCH', '', { body, signal, optional: false });
        for (const field of ['runtimeId', 'integrationMode'])
          this.client.observer.onAssumption?.(`field ${field}`, field in extra);
        return;
      } catch (error) {
        if (hasCode(error, 'thread_gone')) throw apiChanged('a new thread cannot be configured');
        if (!hasCode(error, 'refused') || extra === extras.at(-1)) throw error;
      }
    }
  }

  /** Gives the system prompt back if it has to go in the message. */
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

  async #mark(thread: Thread, request: TurnRequest, digest: string): Promise<Mark | null> {
    if (!request.thread || request.thread.isBlank) return [];
    if (!request.mayRepeat(digest)) return 'newest';
    return withRetries(() => this.messages(thread, request.signal), request.signal).then(markOf, () => null);
  }
}

/** After a complete turn the stream is read to its end, so that its connection can serve the next call. */
function closeStream(stream: HttpReply['body'], complete: boolean): void {
  stream.on('error', () => {});
  if (stream.closed) return;
  const timer = setTimeout(() => stream.destroy(), complete ? 5 * SECOND : 0).unref();
  stream.once('close', () => clearTimeout(timer)).resume();
}
