import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceParser } from 'eventsource-parser';
import { z } from 'zod';
import type { BridgeError } from '../../base/errors.js';
import { isObject, type JsonObject, parseJson } from '../../base/json.js';
import { LIMITS } from '../../base/limits.js';
import { isSameModel, type Model } from '../../base/models.js';
import { safeQuote } from '../../base/secrets.js';
import { WellFormedStream } from '../../base/well-formed.js';
import { contextOverflow, errorWords, namedFailure, replyTooLarge, turnFailed, wrongModel } from '../failures.js';
import { SEARCH_TOOL } from '../thread-messages.js';
import type { Thread, UpstreamEvent } from '../upstream.js';

const questionsSchema = z.object({
  questions: z.array(
    z.object({
      question: z.string(),
      options: z.array(z.object({ label: z.string().optional(), value: z.unknown().optional() })).catch([]),
    }),
  ),
});

/** Turns the bytes of a chat stream into turn events. Neighbouring pieces of text in one read become one event. */
export class FrameReader {
  done = false;
  /** Kept, not thrown, so that the events before it in the same read still count. */
  failure: BridgeError | undefined;
  #sawUntypedFrame = false;
  /** With search on, a tool that has started with no name. Unless a search shows, it was another. */
  #unnamedTool: 'seen' | 'explained' | undefined;

  #events: UpstreamEvent[] = [];
  #chars = 0;
  readonly #mended = { text: new WellFormedStream(), reasoning: new WellFormedStream() };
  readonly #decoder = new StringDecoder('utf8');
  readonly #parser: EventSourceParser = createParser({
    maxBufferSize: 2 * LIMITS.replyChars,
    onError: ({ type }) => {
      if (type === 'max-buffer-size-exceeded') this.failure ??= replyTooLarge();
    },
    onEvent: ({ data }) => {
      if (!data.includes('\n')) this.#readLine(data);
      else for (const line of data.split('\n')) this.#readLine(line);
    },
  });

  constructor(
    private readonly thread: Thread,
    private readonly model: Model,
    private readonly sent: string,
    private readonly canSearch: boolean,
    private readonly onFrame?: (frame: JsonObject) => void,
  ) {}

  /** The stream brought no text, and frames that may have been text in a form that we don't know. */
  get isUnreadable(): boolean {
    return this.#sawUntypedFrame && !this.#chars;
  }

  feed(bytes: Buffer): UpstreamEvent[] {
    this.#events = [];
    this.#parser.feed(this.#decoder.write(bytes));
    return this.#events;
  }

  /** Reads a last frame that lacks its empty line. */
  end(): UpstreamEvent[] {
    return this.feed(Buffer.from('\n\n'));
  }

  #readLine(line: string): void {
    if (this.done || this.failure || !line) return;
    const frame = line.trimEnd() === '[DONE]' ? { type: 'done' } : parseJson(line);
    // Other clients skip a line that is no frame, such as a ping, so it must not cost a paid turn here.
    if (isObject(frame)) this.#readFrame(frame);
  }

  #readFrame(frame: JsonObject): void {
    const { type } = frame;
    this.onFrame?.(frame);
    if (type === 'text' || type === 'thinking') {
      const kind = type === 'text' ? 'text' : 'reasoning';
      if (typeof frame.content === 'string') this.#addText(kind, this.#mended[kind].feed(frame.content));
    } else if (type === 'tool_input_ready' && frame.toolName === 'mcp__t__AskQuestion') {
      this.#addQuestions(frame.toolInput);
    } else if (type === 'tool_start' || type === 'tool_input_ready') {
      this.#addTool(frame);
    } else if (type === 'session_start' && typeof frame.sessionId === 'string') {
      if (frame.sessionId === this.thread.sessionId) return;
      this.#events.push({ type: 'thread', thread: { ...this.thread, sessionId: frame.sessionId } });
    } else if (type === 'thread_runtime_latched') {
      this.#checkModel(frame.modelId);
    } else if (type === 'error' || type === 'stream_error') {
      this.#fail(frame);
    } else if (type === 'done') {
      this.#addText('text', this.#mended.text.end());
      if (this.#unnamedTool === 'seen') this.#events.push({ type: 'remote_tool' });
      this.done = true;
    } else if (typeof type !== 'string') {
      this.#sawUntypedFrame = true;
    }
  }

  /** Counts these characters towards the reply's limit, and fails the turn if they pass it. */
  #admits(chars: number): boolean {
    this.#chars += chars;
    if (this.#chars <= LIMITS.replyChars) return true;
    this.failure = replyTooLarge();
    return false;
  }

  #addText(type: 'text' | 'reasoning', text: string): void {
    if (!this.#admits(text.length)) return;
    const last = this.#events[this.#events.length - 1];
    if (last?.type === type) last.text += text;
    else if (text) this.#events.push({ type, text });
  }

  /** A `tool_start` may name no tool. The frame with the tool's input then tells which it is. */
  #addTool({ type, toolName, toolInput, content }: JsonObject): void {
    const mayBeSearch = toolName ? SEARCH_TOOL.test(String(toolName)) : type === 'tool_start';
    const { query } = Object(toolInput);
    if (toolName || /search/i.test(String(content))) this.#unnamedTool = 'explained';
    else if (this.canSearch) this.#unnamedTool ??= 'seen';
    if (!this.canSearch || !mayBeSearch) this.#events.push({ type: 'remote_tool' });
    else if (type === 'tool_input_ready' && /Search$/.test(String(toolName))) {
      const shown = typeof query === 'string' ? query.toWellFormed() : '';
      if (this.#admits(shown.length + 1)) this.#events.push({ type: 'search', query: shown });
    }
  }

  #addQuestions(input: unknown): void {
    const asked = questionsSchema.safeParse(input).data?.questions.map(({ question, options }) => {
      return [question, ...options.map(({ label, value }) => `- ${label ?? value}`)].join('\n');
    });
    const text = asked?.join('\n\n') || `The agent asks: ${JSON.stringify(input)}`;
    if (this.#admits(text.length)) this.#events.push({ type: 'question', text: text.toWellFormed() });
  }

  #checkModel(running: unknown): void {
    if (typeof running !== 'string' || !running) return;
    const modelId = safeQuote(running.slice(0, 100)) ?? '';
    this.#events.push({ type: 'model', modelId });
    // Not the masked id: a cookie may hold the model's name, as a saved preference.
    if (!isSameModel(this.model.modelId, running.slice(0, 100))) this.failure = wrongModel(this.model, modelId);
  }

  #fail(frame: JsonObject): void {
    const quote = safeQuote(errorWords(frame), this.sent);
    this.failure = namedFailure(JSON.stringify(frame), quote, this.sent) ?? contextOverflow(quote) ?? turnFailed(quote);
  }
}
