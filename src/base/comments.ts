/** A rewritten file's text, with those of the user's comments that it has lost put back at its end. */
export function withComments(text: string, comments: string[]): string {
  const lost = comments.filter((comment) => !text.includes(comment));
  return lost.length ? `${text.trimEnd()}\n${lost.join('\n')}\n` : text;
}
