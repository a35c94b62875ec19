import { randomBytes } from 'node:crypto';
import { ourCommand } from '../../src/base/advice.js';
import type { ModelAtEffort } from '../../src/base/models.js';
import { pollFor, SECOND } from '../../src/base/time.js';
import type { Bridge } from '../../src/bridge.js';
import { callerOf } from '../../src/clients/caller.js';
import { readIntent } from '../../src/clients/intent.js';
import { readBase64 } from '../../src/conversation/attachments.js';
import type { AnswerEvent, Conversation, Message, Part, Tool } from '../../src/conversation/conversation.js';
import { sourcesIn } from '../../src/conversation/search.js';
import { estimateText } from '../../src/conversation/tokens.js';
import type { Route, Thread } from '../../src/hyperagent/upstream.js';
import { type WholeAnswer, wholeAnswerOf } from '../../src/protocols/protocol.js';
import type { Provider } from '../../src/provider/provider.js';
import type { Subscription } from '../../src/provider/subscription.js';
import { type Check, fail, ok, warn } from '../../src/status/check.js';
import type { TurnView } from '../../src/turns/usage-report.js';
import { pdfSaying } from './pdf.js';

export const REPORT = 'Report the output of this command with --json.';
/** The official route has no interrupt to try. */
export const TURNS_ON: Record<Route, number> = { session: 7, official: 3 };

const CLIENT = 'doctor';
const GET_NUMBER = { name: 'get_number', description: 'Gives the number of the day.', parameters: { type: 'object' } };
const REPORT_WORD = {
  name: 'report_word',
  description: 'Reports a word that was found.',
  parameters: { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] },
};

type Demands = Partial<Pick<Conversation, 'choice' | 'search' | 'mustSearch'>>;

const randomWord = (prefix: string): string => prefix + randomBytes(3).toString('hex');

/** One conversation with one model, in which each turn settles as many questions as it can. */
export class LiveConversation {
  readonly name: string;
  readonly checks: Check[] = [];
  readonly #messages: Message[] = [];
  #tools: Tool[] = [GET_NUMBER];

  constructor(
    private readonly bridge: Bridge,
    private readonly provider: Provider,
    private readonly model: ModelAtEffort,
    private readonly route: Route,
    /** The frames that have come so far, by their type and any tool's name. */
    private readonly frames: string[],
  ) {
    this.name = `live ${route} ${model.alias}`;
  }

  async run(): Promise<void> {
    await this.#toolLoop();
    await this.#newToolAndPdf();
    if (this.route === 'official') return;
    await this.#interrupt();
    await this.#books();
    await this.#switches();
    await this.#search();
    await this.#stopFromOutside();
  }

  async #toolLoop(): Promise<void> {
    const word = randomWord('word');
    const number = String(1000 + randomBytes(2).readUInt16BE());
    this.#say(
      `The code word is ${word}. Call get_number. Once you have its result, reply with the code word and the number.`,
    );
    await this.#ask({ choice: 'required' });
    this.#pass('tool call', 'valid');
    if (this.route === 'session') await this.#startingSize();
    this.#messages.push({ role: 'result', name: GET_NUMBER.name, position: 0, parts: [number] });
    const { text } = await this.#ask();
    if (text.includes(number)) this.#pass('follow-up', "used the tool's result");
    else this.#report(fail, 'follow-up', "The reply lacks the tool's result.");
    const turnOffReuse = `Turn reuse off: set HYPERAGENT_THREAD_IDLE_SECONDS=0, and run ${ourCommand('install')}.`;
    if (text.includes(word)) this.#pass('recall', 'remembered its first turn');
    else this.#report(fail, 'recall', 'The thread forgot its first turn.', turnOffReuse);
  }

  async #newToolAndPdf(): Promise<void> {
    const word = randomWord('pdf');
    this.#tools = [GET_NUMBER, REPORT_WORD];
    const pdf = readBase64('application/pdf', pdfSaying(word).toString('base64'), 'check.pdf');
    this.#say('Which word is in this PDF? Call report_word with it, or with "none" if you cannot read the PDF.', pdf);
    const { text, calls } = await this.#ask();
    const wasCalled = calls.some(({ name }) => name === REPORT_WORD.name);
    if (wasCalled) this.#pass('new tool', 'called a tool that was added in mid-thread');
    else this.#report(warn, 'new tool', 'It did not call a tool that was added in mid-thread.');
    if ((text + JSON.stringify(calls)).includes(word)) this.#pass('PDF', 'read its text');
    else this.#report(warn, 'PDF', 'The model did not read an attached PDF.', 'Paste the text of a PDF instead.');
    for (const [position, { name }] of calls.entries())
      this.#messages.push({ role: 'result', name, position, parts: ['Noted.'] });
  }

  /** Reads the thread while a long answer grows, and then goes on as after Esc. */
  async #interrupt(): Promise<void> {
    const { session } = this.bridge.upstream;
    const word = randomWord('stop');
    this.#say(
      `The second code word is ${word}. Make up a fish name and write it first. Then count from 1 to 400 in words, one to a line.`,
    );
    const subscription = await this.#send();
    const { answer } = subscription;
    while (answer.text.length < 40 && (await subscription.next()));
    const thread: Thread = { id: (await pollFor(SECOND, () => this.#lastTurn()?.thread_id ?? undefined)) ?? '' };
    const [status, stored] = await Promise.all([session.status(thread), session.messages(thread).catch(() => [])]);
    const wasRunning = answer.state === 'running';
    const [firstWord = ''] = /\p{L}{3,}/u.exec(answer.text) ?? [];
    subscription.close(false);
    if (!wasRunning) this.#report(warn, 'status', 'The turn was over before it could be watched or interrupted.');
    else if (status?.isRunning) this.#pass('status', 'said that the turn ran');
    else this.#report(warn, 'status', 'The status did not say that the turn ran.');
    const shows = stored.at(-1)?.role === 'assistant' ? 'shows' : 'does not show';
    if (wasRunning) this.#pass('growing answer', `messages ${shows} an answer while it grows`);

    this.#say(
      'Stop counting. Reply with the second code word, and with the first line of the reply that was cut off if you can see it.',
    );
    const { text } = await this.#ask();
    const remembered = `remembered the interrupted message, and ${text.includes(firstWord) ? 'the' : 'no'} start of its answer`;
    if (!this.#lastTurn()?.reused)
      this.#report(warn, 'interrupt', 'The turn could not be interrupted, so the conversation took a new thread.');
    else if (text.includes(word)) this.#pass('interrupt', remembered);
    else this.#report(fail, 'interrupt', 'The thread forgot the message whose turn was interrupted.');
    if (!status) return;
    const isOver = await pollFor(3 * SECOND, async () => (await session.status(thread))?.isRunning !== true);
    if (isOver) this.#pass('status after', 'said that the turn was over');
    else this.#report(fail, 'status after', 'The status says that a finished turn still runs.');
  }

  async #books(): Promise<void> {
    const turns = (): TurnView[] =>
      this.bridge.usage.turns(2, 100).filter(({ thread_id }) => thread_id === this.#lastTurn()?.thread_id);
    const counted = await pollFor(8 * SECOND, () => turns().find(({ tokens_estimated }) => !tokens_estimated));
    if (typeof counted?.cache_read_tokens === 'number') this.#pass('cache counts', 'reported');
    else
      this.#report(warn, 'cache counts', counted ? 'The token counts have no cache fields.' : 'No token counts came.');
    const modelId = turns().find(({ model_id }) => model_id)?.model_id;
    if (modelId) this.#pass('model', `${this.model.modelId} ran as ${modelId}`);
    else this.#report(warn, 'model', 'Hyperagent did not say which model ran.');
  }

  async #startingSize(): Promise<void> {
    const turn = await pollFor(3 * SECOND, () => this.#lastTurn()?.tokens_estimated === false && this.#lastTurn());
    if (!turn) return;
    const [ours] = await this.bridge.upstream.session.messages(this.#thread()).catch(() => []);
    const share = ours ? `, of which about ${estimateText(ours.content)} are ours` : '';
    this.#pass('new thread', `starts with ${turn.input_tokens} tokens${share}`);
  }

  async #switches(): Promise<void> {
    const kept = await this.bridge.upstream.session.switchesKept(this.#thread());
    const others = Object.entries(kept ?? {}).flatMap(([field, isOff]) => (isOff ? [] : field));
    if (kept && !others.length) this.#pass('switches', "the thread's own tools and its learning are off");
    else this.#report(warn, 'switches', `The thread does not show as off: ${others.join(', ') || 'any of them'}.`);
  }

  async #search(): Promise<void> {
    this.#say('Which version of Node.js is the latest? Answer in one line.');
    const before = this.frames.length;
    const { text, searches } = await this.#ask({ search: {}, mustSearch: true });
    const frames = `The frames were: ${this.#framesSince(before)}.`;
    if (searches.length) this.#pass('search', `searched, and linked ${sourcesIn(text).length} sources. ${frames}`);
    else this.#report(warn, 'search', `The stream showed no search. ${frames}`);
  }

  /** As the Stop button in the browser would: the provider is not told, and goes on reading. */
  async #stopFromOutside(): Promise<void> {
    const { session } = this.bridge.upstream;
    this.#say('Now count from 1 to 400 in words, one to a line.');
    const subscription = await this.#send();
    const { answer } = subscription;
    while (!answer.text && (await subscription.next()));
    const before = this.frames.length;
    const wasStopped = answer.state === 'running' && (await session.interrupt(this.#thread())).result === 'over';
    await pollFor(10 * SECOND, () => answer.state !== 'running');
    const [status, hasFailed] = await Promise.all([session.status(this.#thread()), session.hasFailed(this.#thread())]);
    const seen = `The frames were: ${this.#framesSince(before)}. Running: ${status?.isRunning}. Failed: ${hasFailed}.`;
    if (!wasStopped) this.#report(warn, 'outside stop', 'The turn could not be stopped while it ran.');
    else if (answer.state === 'failed') this.#pass('outside stop', `is known as a failure. ${seen}`);
    else this.#report(warn, 'outside stop', `A stopped turn is not told from a whole one. ${seen}`);
    subscription.close(true);
  }

  #framesSince(count: number): string {
    return [...new Set(this.frames.slice(count))].join(', ') || 'none';
  }

  #thread(): Thread {
    return { id: this.#lastTurn()?.thread_id ?? '' };
  }

  #pass(topic: string, detail: string): void {
    this.checks.push(ok(`${this.name} ${topic}`, detail));
  }

  #report(grade: typeof fail, topic: string, detail: string, fix = REPORT): void {
    this.checks.push(grade(`${this.name} ${topic}`, detail, fix));
  }

  #lastTurn(): TurnView | undefined {
    return this.bridge.usage.turns(2, 100).find(({ client }) => client === CLIENT);
  }

  #say(...parts: Part[]): void {
    this.#messages.push({ role: 'user', parts });
  }

  async #send(demands: Demands = {}): Promise<Subscription> {
    const conversation: Conversation = {
      messages: [...this.#messages],
      tools: this.#tools,
      choice: 'auto',
      parallelCalls: false,
      stopSequences: [],
      ...demands,
    };
    // With no words of the user's, no guess about them can cost a repair.
    const intent = readIntent([], callerOf({ 'user-agent': 'hyperagent-svc' }));
    return (await this.provider.answer({ model: this.model, conversation, intent, client: CLIENT })).subscription;
  }

  async #ask(demands?: Demands): Promise<WholeAnswer> {
    const subscription = await this.#send(demands);
    const events: AnswerEvent[] = [];
    for (let batch = await subscription.next(); batch; batch = await subscription.next()) events.push(...batch);
    subscription.close(true);
    const answer = wholeAnswerOf(events);
    this.#messages.push({ role: 'assistant', text: answer.text, calls: answer.calls });
    return answer;
  }
}
