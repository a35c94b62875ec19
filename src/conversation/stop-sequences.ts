/** Ends a stream of text before the first stop sequence to be complete, wherever its pieces are cut. */
export class StopCutter {
  stoppedBy: string | undefined;
  #waiting = '';
  readonly #longest: number;

  constructor(private readonly sequences: string[]) {
    this.#longest = Math.max(0, ...sequences.map((sequence) => sequence.length));
  }

  feed(piece: string): string {
    if (!this.#longest) return piece;
    if (this.stoppedBy) return '';
    const text = this.#waiting + piece;
    const [first] = this.sequences
      .map((sequence) => ({ start: text.indexOf(sequence), length: sequence.length, sequence }))
      .filter(({ start }) => start !== -1)
      .sort((a, b) => a.start + a.length - (b.start + b.length) || a.start - b.start);
    this.stoppedBy = first?.sequence;
    let end = first?.start ?? Math.max(0, text.length - this.#longest + 1);
    const splitsPair = !first && (text.codePointAt(end - 1) ?? 0) > 0xffff;
    if (splitsPair) end--;
    this.#waiting = first ? '' : text.slice(end);
    return text.slice(0, end);
  }

  /** Returns what was held back as the possible start of a sequence. */
  end(): string {
    const rest = this.#waiting;
    this.#waiting = '';
    return rest;
  }
}
