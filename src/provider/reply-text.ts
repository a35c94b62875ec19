import type { Conversation } from '../conversation/conversation.js';
import type { Accepted } from '../conversation/judge.js';
import { ProseGate } from '../conversation/prose-gate.js';
import { StopCutter } from '../conversation/stop-sequences.js';
import type { Answer } from './answer.js';

/** The text of a completion as the client gets it: the model's prose, once it may be shown, and the bridge's notices. */
export class ReplyText {
  /** How much of this turn's prose has been let through. */
  passed = 0;
  /** The rest waits for the judge. */
  #mostToPass = Number.POSITIVE_INFINITY;
  readonly #cutter: StopCutter;
  #gate: ProseGate | undefined;
  hasStarted = false;
  /** The client has text from the turn before a repair, so a blank line has to come before this turn's. */
  #needsGap = false;
  #lateNotice = '';

  constructor(
    private readonly answer: Answer,
    private readonly conversation: Conversation,
    /** For a client that takes no reasoning after text: the last reasoning, which goes just before the first text. */
    private readonly lastReasoning?: () => string,
  ) {
    // Stop sequences are ignored for JSON output, which a cut would make invalid.
    this.#cutter = new StopCutter(conversation.format ? [] : conversation.stopSequences);
  }

  get stoppedBy(): string | undefined {
    return this.#cutter.stoppedBy;
  }

  /** `mostChars` of this turn's prose may pass before the verdict. */
  beginTurn(tag: string, mostChars: number): void {
    this.#needsGap ||= this.passed > 0;
    this.#gate = new ProseGate(tag, this.conversation.tools);
    this.passed = 0;
    this.#mostToPass = mostChars;
  }

  /** Starts the answer, once Hyperagent has accepted the first message. */
  start(notice: string, reasoning: string): void {
    this.hasStarted = true;
    this.answer.add({ type: 'start' });
    this.addReasoning(reasoning);
    this.#addNotice(notice && `${notice}\n\n`);
  }

  feed(piece: string): void {
    if (!this.#gate || this.passed >= this.#mostToPass) return;
    const prose = this.#gate.feed(piece).slice(0, this.#mostToPass - this.passed);
    this.passed += prose.length;
    this.#emit(this.#cutter.feed(prose));
  }

  /** Adds reasoning. If the client takes none after text, it is dropped, but a warning then ends the answer. */
  addReasoning(text: string, isWarning = false): void {
    if (text && !(this.lastReasoning && this.answer.text)) this.answer.add({ type: 'reasoning', text, isWarning });
    else if (isWarning) this.#lateNotice = text;
  }

  /** Lets no more of this turn's prose through, but for what the client has `received` on an earlier connection. */
  holdBack(received: string): void {
    const owed = Math.max(0, received.length - this.answer.text.length);
    this.#mostToPass = Math.min(this.#mostToPass, this.passed + owed);
  }

  /** Adds the rest of a reply that has passed the judge. */
  finish({ prose, opening, closing }: Accepted, questions: string[]): void {
    const rest = opening ? prose : prose.slice(this.passed);
    const asked = questions.length && !this.conversation.format ? `${prose && '\n\n'}${questions.join('\n\n')}` : '';
    if (this.#needsGap && (rest || asked || opening)) this.#addProse('', '\n\n');
    if (opening) this.#addNotice(`${opening}\n\n`);
    this.#addProse(rest + asked);
    if (closing) this.#addNotice(`${this.answer.text.endsWith('\n') ? '\n' : '\n\n'}${closing}`);
    this.#addNotice(this.#lateNotice);
  }

  #addProse(text: string, gap = ''): void {
    this.#emit(this.#cutter.feed(text) + this.#cutter.end());
    if (!this.answer.text.endsWith('\n')) this.#emit(gap);
  }

  /** JSON output has to stay bare, and so has the rest of a start that the client wrote. There a notice is reasoning. */
  #addNotice(notice: string): void {
    const { format, prefill } = this.conversation;
    if (format || prefill) this.addReasoning(notice, true);
    else this.#emit(notice);
  }

  #emit(text: string): void {
    if (!text) return;
    if (this.lastReasoning && !this.answer.text) this.addReasoning(this.lastReasoning());
    this.answer.add({ type: 'text', text });
  }
}
