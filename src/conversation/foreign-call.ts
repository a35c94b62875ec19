import { isWithinEdits } from '../base/spelling.js';
import type { Tool } from './conversation.js';
import { splitFences } from './fences.js';
import { TOOL_PREFIX } from './markers.js';

// A model sometimes writes a call in the markup that it was trained on. Such a call is never run as written.

const NAME = String.raw`(?:functions\.)?${TOOL_PREFIX}([\w.:-]{1,256})`;
const CALL_TAGS = 'invoke|tool[_-]?(?:call|use|code|name)|function|use_mcp_tool|call|tool|minimax|local[_-]';

/** Forms that are a call wherever they stand outside a code fence. */
const IN_MARKUP = new RegExp(
  [
    String.raw`<[|｜]?(?:\w{1,12}[:|｜])?(?:${CALL_TAGS})[^<>]{0,80}?["'= ]${NAME}`,
    String.raw`<[|｜]?(?:\w{1,12}[:|｜])?(?:${CALL_TAGS}|channel)[^<>]{0,40}>[^<>]{0,200}?(?:<[^<>]{1,40}>[^<>]{0,40}?){0,3}?${NAME}`,
    `<${NAME}[ />]`,
    String.raw`\[TOOL_(?:CALLS?|REQUEST)\][^<>]{0,60}?${NAME}`,
  ].join('|'),
  'gi',
);

/** Forms that are a call only at the end of a reply, since an explanation may show them too. */
const AS_DATA = new RegExp(
  [
    String.raw`["']?\b(?:name|tool|tool_?name|function|action|recipient(?:_name)?|to)["']?[ \t]*[:=][ \t]*["']?${NAME}`,
    String.raw`["']${NAME}["'][ \t]*:[ \t]*\{`,
    String.raw`^[ \t]*(?:\[|print\(|await |call:? ?|\[?calling(?: tool)?:? )?${NAME}(?:[ \t]*[({]|[ \t]*\n[ \t]*\{| with )`,
  ].join('|'),
  'gim',
);

/** Where such a call may begin. */
export const CALL_START = new RegExp(
  String.raw`<[|｜]|<(?:\w{1,12}:)?(?:${CALL_TAGS})|\{\s*["']|^[ \t]*(?:[{[]|${'```'}|~~~|${TOOL_PREFIX}|(?:action|tool|name|call):)`,
  'gim',
);

/** The first offered tool that `text` names as a call. `atEnd` asks for one that the text ends in. */
export function foreignCallIn(
  text: string,
  tools: Tool[],
  tag: string,
  where: 'anywhere' | 'atEnd',
): string | undefined {
  if (!text.includes(TOOL_PREFIX)) return undefined;
  const offered = new Set(tools.map(({ name }) => name));
  const namesIn = (part: string, form: RegExp): { name: string; at: number }[] =>
    [...part.matchAll(form)].flatMap((match) => {
      const name =
        match
          .slice(1)
          .find(Boolean)
          ?.replace(/[.:]\d*$/, '') ?? '';
      return offered.has(name) ? { name, at: match.index } : [];
    });
  const own = withoutQuotations(text, tag);
  const [inMarkup] = namesIn(splitFences(own).prose.replace(/`[^`\n]*`/g, ''), IN_MARKUP);
  if (inMarkup) return inMarkup.name;
  const last = [...namesIn(own, IN_MARKUP), ...namesIn(own, AS_DATA)].sort((a, b) => a.at - b.at).at(-1);
  return last && (where === 'anywhere' || runsToTheEnd(own.slice(last.at))) ? last.name : undefined;
}

/** Whether no sentence of prose comes after the call. */
function runsToTheEnd(tail: string): boolean {
  const end = tail.trimEnd();
  if (/(?:[>})\]]|```|~~~);?$/.test(end.slice(-5))) return true;
  // Cut off, or written as YAML: a key or an open bracket is on its last line.
  return (
    /^\s+\S|^[^\s:]+(?: input)?:|[{[]\s*["']/i.test(end.slice(end.lastIndexOf('\n') + 1).slice(0, 500)) &&
    !/[.!?。]$/.test(end)
  );
}

/** A block in our form whose tag is far from ours is a quotation, from a web page say. */
function withoutQuotations(text: string, tag: string): string {
  let kept = '';
  let from = 0;
  for (const { 1: other = '', index } of text.matchAll(/<local-call-([a-z\d]{1,40})>/g)) {
    if (index < from || other === 'tag' || isWithinEdits(other, tag, 2)) continue;
    const closer = `</local-call-${other}>`;
    const close = text.indexOf(closer, index);
    kept += `${text.slice(from, index)}A quotation.`;
    if (close === -1) return kept;
    from = close + closer.length;
  }
  return kept + text.slice(from);
}
