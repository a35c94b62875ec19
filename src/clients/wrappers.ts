/** A tag that opens a line. One in mid-line is more likely HTML that the user talks about. */
const OPENER = /^[ \t]*<([a-z][\w-]{1,40})(?: [^<>\n]{0,2000})?>|<(system-reminder)>/gim;
/** Tags that hold a file or a selection, as opposed to a remark of the client's. */
const CONTENT_TAG = /file|attach|context$|document|selection|folder|content|paste|snippet|code/i;
const MOST_UNCLOSED = 20;

export interface Unwrapped {
  words: string;
  hasContent: boolean;
}

/** Leaves what the user typed: the text in one of `wordTags` if there is any, else the text outside all tags. */
export function unwrap(text: string, wordTags: ReadonlySet<string>): Unwrapped {
  if (!text.includes('<')) return { words: text.trim(), hasContent: false };
  const outside: string[] = [];
  const wrapped: string[] = [];
  let from = 0;
  let unclosed = 0;
  let hasContent = false;
  for (const match of text.matchAll(OPENER)) {
    if (match.index < from) continue;
    const tag = (match[1] ?? match[2]) as string;
    const start = match.index + match[0].length;
    const close = text.indexOf(`</${tag}>`, start);
    // Each of these costs a search of the rest.
    if (close === -1 && ++unclosed > MOST_UNCLOSED) break;
    if (close === -1) continue;
    outside.push(text.slice(from, match.index));
    const inside = text.slice(start, close);
    if (wordTags.has(tag)) wrapped.push(inside);
    else
      hasContent ||=
        tag !== 'environment_context' &&
        (CONTENT_TAG.test(tag) || /Called the Read tool|Contents of/.test(inside.slice(0, 100)));
    from = close + tag.length + 3;
  }
  outside.push(text.slice(from));
  if (!wrapped.length) return { words: outside.join('\n').trim(), hasContent };
  const inner = unwrap(wrapped.join('\n'), new Set());
  return { words: inner.words, hasContent: hasContent || inner.hasContent };
}
