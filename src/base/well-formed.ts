// Half of a surrogate pair is no Unicode. Strict parsers, such as Codex's, refuse a whole message for one.

/** Mends text that comes in pieces. A pair that is split between two pieces stays a pair. */
export class WellFormedStream {
  #held = '';

  feed(piece: string): string {
    const text = this.#held + piece;
    const endsInFirstHalf = (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800;
    this.#held = endsInFirstHalf ? text.slice(-1) : '';
    return (endsInFirstHalf ? text.slice(0, -1) : text).toWellFormed();
  }

  end(): string {
    return this.#held.toWellFormed();
  }
}

/** The same for JSON text, where a half is written as an escape. */
export function wellFormedJson(json: string): string {
  if (!/\\u[dD]/.test(json)) return json;
  return json.replace(/\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|\\ud[89a-f]\w\w/gi, (found) =>
    found.length === 6 ? '\\ufffd' : found,
  );
}
