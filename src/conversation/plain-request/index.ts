// Tells a request for local work that nobody could take otherwise, such as "Create a file a.txt". A wrong guess costs a
// billed repair, and a miss costs nothing since the receipt still tells what ran. So any doubt counts as a no.
import { parseJson } from '../../base/json.js';
import type { Intent, Tool, ToolCall } from '../conversation.js';
import { splitFences } from '../fences.js';
import { canDo, type FileAction } from '../tool-abilities.js';
import { chinese } from './chinese.js';
import { english } from './english.js';
import type { Language } from './language.js';
import { mask } from './mask.js';
import { russian } from './russian.js';

const LANGUAGES = [english, russian, chinese];
/** A request stands at the start or the end of a long paste. */
const EDGE_CHARS = 1500;
const SENTENCE_END = /[.!?;](?:\s|$)|[。！？；\n]/;
const CLAUSE_BREAK = /[,:] |[，：]| (?:and|then|и|затем) |然后/;

/** The kinds of work that the user's newest message plainly asks for, and that a tool on offer can do. */
export function plainlyRequested(intent: Intent, tools: Tool[]): FileAction[] {
  if (!tools.length || intent.aside) return [];
  const possible = requestedWork(intent).filter((work) => tools.some((tool) => canDo(tool, work)));
  return possible.length && !intent.isPlanning() ? possible : [];
}

function requestedWork({ words, hasContent, calls }: Intent): FileAction[] {
  const { prose, blocks } = splitFences(words);
  // What follows a colon at the end of a line was most likely pasted.
  const [typed = '', ...pasted] = prose.split(/[:：][ \t]*\r?\n/, 2);
  const edges = typed.length > 2 * EDGE_CHARS ? `${typed.slice(0, EDGE_CHARS)}\n${typed.slice(-EDGE_CHARS)}` : typed;
  const text = mask(edges.replace(/^>.*$/gm, ''), filesIn(calls));
  if (LANGUAGES.some(({ hedges }) => matchesAny(hedges, text))) return [];
  const found = LANGUAGES.flatMap((language) => workInText(text, language));
  // A request to read needs no call if the content may be in the message.
  const bringsContent = hasContent || blocks.length > 0 || pasted.length > 0 || typed.split('\n', 4).length > 3;
  return bringsContent ? found.filter((work) => work !== 'read') : found;
}

/** A name with no extension, such as `hosts`, is known to be a file once the model has passed it as one. */
function filesIn(calls: ToolCall[]): Set<string> {
  const entries = calls.flatMap((call) => Object.entries(Object(parseJson(call.arguments))));
  return new Set(
    entries.filter(([key]) => /^file_?(?:path|name)?$/i.test(key)).map(([, name]) => String(name).toLowerCase()),
  );
}

function workInText(text: string, language: Language): FileAction[] {
  const isTalk = (sentence: string): boolean =>
    matchesAny(language.talk, sentence) || (language.wantsText.test(sentence) && !language.destination.test(text));
  const sentences = text.split(SENTENCE_END).filter((sentence) => !isTalk(withoutLeadIn(sentence, language)));
  const namesFile = language.file.test(text);
  return sentences
    .flatMap((sentence) => sentence.split(CLAUSE_BREAK))
    .flatMap((given): FileAction | [] => {
      const clause = withoutLeadIn(given, language);
      if (matchesAny(language.asksDirectory, clause)) return 'directory';
      if (namesFile && matchesAny(language.reads, clause)) return 'read';
      return namesFile && matchesAny(language.writes, clause) ? 'write' : [];
    });
}

function withoutLeadIn(text: string, language: Language): string {
  const rest = text.trim().replace(/^,/, '').replace(language.leadIn, '');
  return rest === text ? rest : withoutLeadIn(rest, language);
}

function matchesAny(patterns: RegExp[], text: string): boolean {
  return patterns.some((pattern) => pattern.test(text));
}
