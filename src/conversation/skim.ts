/** The start and the end of a long text, with `gap` between them. */
export function edgesOf(text: string, edgeChars: number, gap = '\n'): string {
  return text.length > 2 * edgeChars ? text.slice(0, edgeChars) + gap + text.slice(-edgeChars) : text;
}

/** The rules for English, and for each other language whose script the text has. */
export function languagesIn<Rules>(text: string, rules: Record<'english' | 'russian' | 'chinese', Rules>): Rules[] {
  const found = [rules.english];
  if (/\p{sc=Cyrillic}/u.test(text)) found.push(rules.russian);
  if (/\p{sc=Han}/u.test(text)) found.push(rules.chinese);
  return found;
}
