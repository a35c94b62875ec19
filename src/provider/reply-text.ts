import type { Conversation } from '../conversation/conversation.js';
import type { Accepted } from '../conversation/judge.js';
import { ProseGate } from '../conversation/prose-gate.js';
import { StopCutter } from '../conversation/stop-sequences.js';
import type { Answer } from './answer.js';

/** The text of a completion as the client gets it: the model's prose, once it may be shown, and the bridge's notices. */
export class ReplyText {
  readonly #cutter: StopCutter;
  #gate: ProseGate | undefined;
  #isOpen = false;
  /** The client has text from the turn before a repair, so a blank line has to come before this turn's. */
  #needsGap = false;
  #lateNotice = '';

  constructor(
    private readonly answer: Answer,
    private readonly conversation: Conversation,
    /** For a client that takes no reasoning after text: the last reasoning, which goes just before the first text. */
    private readonly lastReasoning?: () => string,
  ) {
    // Cut JSON would be no JSON.
    this.#cutter = new StopCutter(conversation.format ? [] : conversation.stopSequences);
  }

  get stoppedBy(): string | undefined {
    return this.#cutter.stoppedBy;
  }

  /** How much of this turn's prose has been let through. */
  get passed(): number {
    return this.#gate?.passed ?? 0;
  }

  beginTurn(tag: string, holdsProse: boolean): void {
    this.#needsGap ||= this.passed > 0;
    this.#gate = new ProseGate(tag, this.conversation.tools);
    if (holdsProse) this.holdBack();
  }

  /** Starts the answer, once Hyperagent has accepted the first message. */
  open(notice: string): void {
    if (this.#isOpen) return;
    this.#isOpen = true;
    this.answer.add({ type: 'start' });
    this.#notify(notice && `${notice}\n\n`);
  }

  startWith(received: string): void {
    this.open('');
    this.#show(received);
    this.#needsGap = true;
  }

  feed(piece: string): void {
    this.#show(this.#cutter.feed(this.#gate?.feed(piece) ?? ''));
  }

  /** Adds reasoning. If the client takes none after text, it is dropped, unless it is `vital`: then it ends the answer. */
  reason(text: string, vital = false): void {
    if (text && !(this.lastReasoning && this.answer.text)) this.answer.add({ type: 'reasoning', text });
    else if (vital) this.#lateNotice = text;
  }

  holdBack(): void {
    this.#gate?.close();
  }

  /** Adds the rest of a reply that has passed the judge. */
  finish({ prose, opening, closing }: Accepted, questions: string[]): void {
    const rest = opening ? prose : prose.slice(this.passed);
    const asked = questions.length && !this.conversation.format ? `${prose && '\n\n'}${questions.join('\n\n')}` : '';
    if (this.#needsGap && (rest || asked || opening)) this.#say('', '\n\n');
    if (opening) this.#notify(`${opening}\n\n`);
    this.#say(rest + asked);
    if (closing) this.#notify(`${this.answer.text.endsWith('\n') ? '\n' : '\n\n'}${closing}`);
    this.#notify(this.#lateNotice);
  }

  #say(text: string, gap = ''): void {
    this.#show(this.#cutter.feed(text) + this.#cutter.end());
    if (!this.answer.text.endsWith('\n')) this.#show(gap);
  }

  /** JSON output has to stay bare, so there a notice goes in the reasoning. */
  #notify(notice: string): void {
    if (!this.conversation.format) this.#show(notice);
    else this.reason(notice);
  }

  #show(text: string): void {
    if (!text) return;
    if (this.lastReasoning && !this.answer.text) this.reason(this.lastReasoning());
    this.answer.add({ type: 'text', text });
  }
}
