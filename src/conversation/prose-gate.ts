/** Longer than any marker up to the end of its tag. */
const MARKER_CHARS = 48;
const MAYBE_MARKER = /<\/?[a-z\d-]*$/;

/** Lets a reply's prose through as it comes, and closes at the first marker that carries the tag. */
export class ProseGate {
  /** How many characters have passed. */
  passed = 0;
  #waiting = '';
  #closed = false;
  readonly #marker: RegExp;

  constructor(tag: string) {
    this.#marker = new RegExp(`</?[a-z-]{1,16}-${tag}`);
  }

  feed(piece: string): string {
    if (this.#closed) return '';
    const text = this.#waiting + piece;
    let end = text.length;
    if (text.includes('<')) {
      const marker = text.search(this.#marker);
      this.#closed = marker !== -1;
      end = this.#closed ? marker : end - (MAYBE_MARKER.exec(text.slice(-MARKER_CHARS))?.[0].length ?? 0);
    }
    this.#waiting = text.slice(end);
    this.passed += end;
    return text.slice(0, end);
  }

  close(): void {
    this.#closed = true;
  }
}
