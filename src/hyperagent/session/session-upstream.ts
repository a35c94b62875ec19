import { z } from 'zod';
import { BridgeError, hasCode } from '../../base/errors.js';
import type { Model } from '../../base/models.js';
import { apiChanged, asConnectionError, type HttpReply } from '../../base/network.js';
import { SECOND, sleep } from '../../base/time.js';
import { afterSending, LOOK_FIRST, withRetries } from '../failures.js';
import { findTurn, MESSAGE_WINDOW, markOf, messageSchema, type ThreadMessage } from '../thread-messages.js';
import { uploadAll, uploadSlotSchema } from '../uploads.js';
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
import type { SessionClient } from './session-client.js';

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

const pathOf = (thread: Thread, action = ''): string => `/api/threads/${thread.id}${action}`;

/** The web app's own API, signed with the user's cookies. */
export class SessionUpstream implements Upstream {
  constructor(readonly client: SessionClient) {}

  async *turn(request: TurnRequest): AsyncGenerator<TurnEvent[], void> {
    const { model, signal } = request;
    const thread: Thread = { ...(request.thread ?? (await this.#create(model))), route: 'session' };
    if (!request.thread) {
      yield [{ type: 'thread', thread }];
      await this.#configure(thread, model, signal);
    }
    const inlinePrompt = await this.#setSystemPrompt(thread, request);
    const { fields, missing } = await uploadAll(this.client.network, request, (body) =>
      this.reserveUpload(body, signal),
    );
    const content = withSystemPrompt(inlinePrompt, request.compose(missing));

    yield [{ type: 'sending', thread, mark: await this.#mark(request) }];
    const body = { content, sessionId: thread.sessionId ?? null, ...CHAT_OPTIONS, ...fields };
    const stream = await this.client.openStream(pathOf(thread, '/chat'), body, signal).catch((error) => {
      throw !request.thread && hasCode(error, 'thread_gone') ? apiChanged('a new thread has no chat call') : error;
    });
    const reader = new FrameReader(thread, model, content);
    try {
      yield [{ type: 'taken', missing }];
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

  /** Nothing tells whether a stored message is finished, so it has to stay the same for a moment. */
  async findAnswer(thread: Thread, mark: Mark, prompt: string): Promise<string | undefined> {
    const look = async (): Promise<string | undefined> => findTurn(mark, await this.messages(thread), prompt)?.answer;
    const answer = await look();
    if (answer === undefined) return undefined;
    await sleep(2 * SECOND);
    return answer === (await look()) ? answer : undefined;
  }

  async usage(thread: Thread, signal: AbortSignal): Promise<ReportedUsage> {
    for (let wait = 50; ; wait *= 2) {
      const call = { reply: usageSchema, signal, optional: true };
      const { calculating, lastCapture, totals } = await this.client.call('GET', pathOf(thread, '/usage'), call);
      const tokens = lastCapture && { input: lastCapture.input_tokens, output: lastCapture.output_tokens };
      if (!calculating) return { tokens, totalUsd: totals?.total_cost_usd };
      await sleep(wait, signal);
    }
  }

  async interrupt(thread: Thread): Promise<void> {
    const call = (): Promise<unknown> =>
      this.client.call('POST', pathOf(thread, '/interrupt'), { body: {}, optional: true });
    await call().catch((error) => (hasCode(error, 'unreachable') ? sleep(250).then(call) : Promise.reject(error)));
  }

  /** A 404 to DELETE may mean that the call doesn't exist, so only a 404 to both shows that the thread is gone. */
  async discard(thread: Thread): Promise<void> {
    try {
      await this.client.call('DELETE', pathOf(thread), { optional: true });
    } catch (refusal) {
      if (hasCode(refusal, 'unreachable')) throw refusal;
      await this.archive(thread).catch((error) => hasCode(error, 'thread_gone') || Promise.reject(error));
    }
  }

  async archive(thread: Thread): Promise<void> {
    await this.client.call('PATCH', pathOf(thread), { body: { isArchived: true }, optional: true });
  }

  async messages(thread: Thread, signal?: AbortSignal): Promise<ThreadMessage[]> {
    const path = pathOf(thread, `/messages?limit=${MESSAGE_WINDOW}`);
    return (await this.client.call('GET', path, { reply: messagesSchema, signal, optional: true })).messages;
  }

  reserveUpload(body: object, signal?: AbortSignal): Promise<z.output<typeof uploadSlotSchema>> {
    return this.client.call('POST', '/api/uploads', { body, reply: uploadSlotSchema, signal, optional: true });
  }

  /** Takes no signal: cutting this call short would leave a thread whose id nobody knows. */
  #create({ modelId }: Model): Promise<Thread> {
    const body = { source: 'hyperagent-svc', modelId };
    return this.client.call('POST', '/api/threads', { body, reply: createdSchema });
  }

  async #configure(thread: Thread, { modelId, runtimeId, settings }: Model, signal: AbortSignal): Promise<void> {
    const patch = (extra: object): Promise<unknown> =>
      this.client.call('PATCH', pathOf(thread), {
        body: { modelId, ...settings, executionMode: 'auto', ...extra },
        signal,
      });
    try {
      await patch({ runtimeId });
    } catch (error) {
      if (hasCode(error, 'thread_gone')) throw apiChanged('a new thread cannot be configured');
      if (!hasCode(error, 'refused')) throw error;
      // Only one client is known to send the runtime.
      this.client.observer.onAssumption?.('field runtimeId', false);
      await patch({});
    }
  }

  /** Gives the system prompt back if it has to go in the message. */
  async #setSystemPrompt(thread: Thread, { systemPrompt, signal }: TurnRequest): Promise<string | undefined> {
    if (systemPrompt === undefined || systemPrompt.length > SYSTEM_PROMPT_CHARS) return systemPrompt;
    try {
      await this.client.call('PATCH', pathOf(thread), { body: { systemPrompt }, signal });
      return undefined;
    } catch (error) {
      if (hasCode(error, 'refused', 'api_changed', 'unreachable')) return systemPrompt;
      throw error;
    }
  }

  async #mark({ recoverable, thread, signal }: TurnRequest): Promise<Mark | undefined> {
    if (!recoverable) return undefined;
    return thread ? withRetries(() => this.messages(thread, signal), signal).then(markOf, () => undefined) : [];
  }
}

/** After a complete turn the stream is read to its end, so that its connection can serve the next call. */
function closeStream(stream: HttpReply['body'], complete: boolean): void {
  stream.on('error', () => {});
  if (stream.closed) return;
  const timer = setTimeout(() => stream.destroy(), complete ? 5 * SECOND : 0).unref();
  stream.once('close', () => clearTimeout(timer)).resume();
}
