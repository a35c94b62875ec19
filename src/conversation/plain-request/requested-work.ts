import { chinese } from './chinese.js';
import { english } from './english.js';
import type { Language, Work } from './language.js';
import { markFiles } from './mark-files.js';
import { russian } from './russian.js';

/** A request stands at the start or the end of a long paste. */
const EDGE_CHARS = 1500;
const CLAUSE_CHARS = 400;

/** The commonest verbs with two neighbouring letters swapped, or one left out. */
const TYPOS = new Map(
  'create make write read edit open delete remove rename update change создай прочитай открой удали добавь покажи'
    .split(' ')
    .flatMap((verb) =>
      [...verb.slice(1)].flatMap((_, at): [string, string][] => [
        [verb.slice(0, at) + verb[at + 1] + verb[at] + verb.slice(at + 2), verb],
        [verb.length > 5 ? verb.slice(0, at + 1) + verb.slice(at + 2) : verb, verb],
      ]),
    ),
);

/** The kinds of local work that a message plainly asks for. A miss is cheaper than a needless repair. */
export function requestedWork(message: string): Work[] {
  const outsideFences = message.split('```').filter((_, at) => at % 2 === 0);
  const whole = outsideFences.join(' “…” ');
  const edges = whole.length > 2 * EDGE_CHARS ? `${whole.slice(0, EDGE_CHARS)}\n… ${whole.slice(-EDGE_CHARS)}` : whole;
  const text = markFiles(edges);
  const languages = [english, /\p{sc=Cyrillic}/u.test(text) && russian, /\p{sc=Han}/u.test(text) && chinese];
  return languages.flatMap((language) => (language ? workIn(text, language) : []));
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
  return rest === clause ? rest.replace(/^\p{L}+/u, (word) => TYPOS.get(word) ?? word) : withoutLeadIn(rest, language);
}

function workInClause(clause: string, language: Language, fileIsKnown: boolean): Work | 'text' | undefined {
  if (language.asksDirectory.test(clause)) return 'directory';
  if (language.asksContents.test(clause)) return 'read';
  const work = language.readVerb.test(clause) ? 'read' : language.writeVerb.test(clause) ? 'write' : undefined;
  if (!work) return undefined;
  if (language.wantsText.test(clause)) return language.destination.test(clause) ? work : 'text';
  return language.file.test(clause) || (fileIsKnown && language.refersBack.test(clause)) ? work : undefined;
}
