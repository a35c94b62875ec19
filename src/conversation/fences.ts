// Markdown's code fences, read a line at a time.

export interface Fence {
  marks: string;
  indent: number;
}

/** A fence may open inside a list item, as in "- ```js". */
const OPENER = /^([ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +)?)(`{3,}|~{3,})/;
const CLOSER = /^([ \t]*)(`{3,}|~{3,})\s*$/;

/** The fence that is open after `line`, given the one that was open before it. */
export function fenceAfter(line: string, open: Fence | undefined): Fence | undefined {
  const [head = '', lead = '', marks] = (open ? CLOSER : OPENER).exec(line) ?? [];
  if (!marks) return open;
  if (open) return marks.startsWith(open.marks) && lead.length < open.indent + 4 ? undefined : open;
  // Backticks further on make it inline code.
  return marks[0] === '`' && line.includes('`', head.length) ? undefined : { marks, indent: lead.length };
}

/** The text outside all fences, and what each fence holds. */
export function splitFences(text: string): { prose: string; blocks: string[] } {
  if (!text.includes('```') && !text.includes('~~~')) return { prose: text, blocks: [] };
  const prose: string[] = [];
  const blocks: string[][] = [];
  let fence: Fence | undefined;
  for (const line of text.split('\n')) {
    const before = fence;
    fence = fenceAfter(line, fence);
    if (fence && !before) blocks.push([]);
    else if (fence) blocks.at(-1)?.push(line);
    else if (!before) prose.push(line);
  }
  return { prose: prose.join('\n'), blocks: blocks.map((lines) => lines.join('\n')) };
}
