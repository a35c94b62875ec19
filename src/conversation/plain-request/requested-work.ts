import type { Ask } from '../conversation.js';
import { EARLIER_WORK } from '../earlier-work.js';
import { markFiles } from '../mark-files.js';
import { edgesOf, languagesIn } from '../skim.js';
import type { Work } from '../tool-abilities.js';
import { chinese } from './chinese.js';
import { english } from './english.js';
import type { Language } from './language.js';
import { russian } from './russian.js';

/** A request stands at the start or the end of a long paste. */
const EDGE_CHARS = 1500;
const CLAUSE_CHARS = 400;

/** The kinds of local work that a message plainly asks for. A miss is cheaper than a needless repair. */
export function requestedWork({ words, hasContent, hasPast }: Pick<Ask, 'words' | 'hasContent' | 'hasPast'>): Work[] {
  const stretches = words.split(/```|~~~/);
  // What follows a colon at the end of a line was most likely pasted.
  const [typed = '', ...pasted] = stretches
    .filter((_, at) => at % 2 === 0)
    .join(' “…” ')
    .split(/(?<=[:：])[ \t]*\r?\n/, 2);
  const edges = edgesOf(typed, EDGE_CHARS, '\n… ');
  const text = markFiles(edges.replace(/^>.*$/gm, ''));
  if (hasPast && EARLIER_WORK.test(text)) return [];
  const works = languagesIn(text, { english, russian, chinese }).flatMap((language) => workIn(text, language));
  const bringsContent = hasContent || stretches.length > 1 || pasted.length > 0 || typed.split('\n', 4).length > 3;
  return bringsContent ? works.filter((work) => work !== 'read') : works;
}

function workIn(text: string, language: Language): Work[] {
  if (language.talkOnly.test(text)) return [];
  const found: Work[] = [];
  let fileIsKnown = false;
  for (const sentence of text.split(/(?<=[.!?;])\s+|(?<=[。！？；\n])/)) {
    // The rest of such a sentence describes the text, as in "write a script to open a.txt and delete it".
    let wantsText = false;
    for (const raw of sentence.split(language.clauseBreak)) {
      const clause = withoutLeadIn(raw.trim().slice(0, CLAUSE_CHARS), language);
      const work = workInClause(clause, language, fileIsKnown);
      if (!work && language.notRequest.test(clause)) break;
      if (work === 'text') wantsText = true;
      else if (work && (!wantsText || language.savesIt.test(clause))) found.push(work);
      fileIsKnown ||= clause.includes('FILE');
    }
    fileIsKnown ||= sentence.includes('FILE');
  }
  return language.noChanges.test(text) ? found.filter((work) => work !== 'write') : found;
}

function withoutLeadIn(clause: string, language: Language): string {
  const rest = clause.replace(/^(?:[-*>"'(“«\s]|\d+[.)])+/, '').replace(language.leadIn, '');
  return rest === clause ? rest : withoutLeadIn(rest, language);
}

function workInClause(clause: string, language: Language, fileIsKnown: boolean): Work | 'text' | undefined {
  if (language.asksDirectory.test(clause)) return 'directory';
  if (language.asksContents.test(clause)) return 'read';
  const work = language.readVerb.test(clause) ? 'read' : language.writeVerb.test(clause) ? 'write' : undefined;
  if (!work) return undefined;
  if (language.wantsText.test(clause)) return language.destination.test(clause) ? work : 'text';
  return language.file.test(clause) || (fileIsKnown && language.refersBack.test(clause)) ? work : undefined;
}
