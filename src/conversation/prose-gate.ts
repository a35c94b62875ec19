import type { Tool } from './conversation.js';
import { CALL_START } from './foreign-call.js';
import { TOOL_PREFIX } from './markers.js';

/** Longer than any marker up to the end of its tag. */
const MARKER_CHARS = 48;
const MAYBE_MARKER = /<\/?[\w:-]*$/;
/** How far after its start a call in other markup names its tool. */
const REACH_CHARS = 200;
const LINE_STARTS = ['```', '~~~', TOOL_PREFIX, 'action:', 'tool:', 'name:', 'call:'];

/**
 * Lets a reply's prose through as it comes. It closes at the first marker that carries the tag,
 * and where a call in other markup seems to start.
 */
export class ProseGate {
  #waiting = '';
  #isAtLineStart = true;
  #closed = false;

  constructor(
    private readonly tag: string,
    private readonly tools: Tool[],
  ) {}

  feed(piece: string): string {
    if (this.#closed) return '';
    const text = this.#waiting + piece;
    const marker = this.#markerIn(text);
    const prose = text.slice(0, marker);
    const partial = marker === undefined && text.includes('<') ? MAYBE_MARKER.exec(text.slice(-MARKER_CHARS)) : null;
    const end = Math.min(
      prose.length - (partial?.[0].length ?? 0),
      this.tools.length ? this.#callStartIn(prose) : Infinity,
    );
    this.#closed ||= marker !== undefined;
    this.#waiting = text.slice(end);
    if (end) this.#isAtLineStart = text[end - 1] === '\n';
    return text.slice(0, end);
  }

  /** A search for the tag itself spares each turn the making of a pattern. */
  #markerIn(text: string): number | undefined {
    for (let at = text.indexOf(this.tag); at !== -1; at = text.indexOf(this.tag, at + 1)) {
      const head = /<\/?[a-z-]{1,16}-$/.exec(text.slice(Math.max(0, at - 20), at));
      if (head) return at - head[0].length;
    }
    return undefined;
  }

  /** A possible start is held until enough has followed to tell. */
  #callStartIn(text: string): number {
    // The character in front keeps `^` from matching in mid-line.
    const lined = (this.#isAtLineStart ? '\n' : ' ,') + text;
    const shift = lined.length - text.length;
    for (const { index } of lined.matchAll(CALL_START)) {
      const reach = lined.slice(index, index + REACH_CHARS);
      this.#closed = reach.includes(TOOL_PREFIX) && this.tools.some(({ name }) => reach.includes(TOOL_PREFIX + name));
      if (this.#closed || reach.length < REACH_CHARS) return index - shift;
    }
    const lineStart = lined.lastIndexOf('\n') + 1;
    const line = lined.length - lineStart < 40 ? lined.slice(lineStart).trimStart().toLowerCase() : undefined;
    const mayBecomeStart = lineStart > 0 && line !== undefined && LINE_STARTS.some((start) => start.startsWith(line));
    return mayBecomeStart ? lineStart - shift : text.length - (/\{\s*$/.exec(text.slice(-20))?.[0].length ?? 0);
  }
}
